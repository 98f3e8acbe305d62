"""The commands that ask a release about texts."""

import argparse
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from danvec.api import Explanation, load
from danvec.commands import Commands
from danvec.conf.errors import DanvecError

# A comment must not be able to send escape codes to a terminal, or to break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e]")


def register(commands: Commands) -> None:
    explain = commands.add_parser("explain", help="show real comments that mean the same as a text")
    explain.add_argument("text")
    explain.add_argument("--store", required=True)
    explain.add_argument("-k", type=int, default=10, help="how many (default: 10)")
    explain.add_argument("--json", action="store_true")
    explain.set_defaults(command=_explain)

    encode = commands.add_parser("encode", help="write one vector for each line of a file")
    encode.add_argument("texts", type=Path, metavar="TEXTS.txt")
    encode.add_argument("--store", required=True)
    encode.add_argument("--output", type=Path, required=True, metavar="VECTORS.npy")
    encode.set_defaults(command=_encode)


def _explain(arguments: argparse.Namespace) -> None:
    # Bytes that the locale cannot decode arrive as surrogates, which cannot be printed.
    text = arguments.text.encode(errors="surrogateescape").decode(errors="replace")
    explanation = load(arguments.store).explain(text, arguments.k)
    if arguments.json:
        print(json.dumps(asdict(explanation), ensure_ascii=False))
    else:
        _print_explanation(explanation)


def _print_explanation(explanation: Explanation) -> None:
    if not explanation.supported:
        print("The corpus has no good support for this text. Any comments below are only the nearest there are.")
    for neighbour in explanation.neighbours:
        seen = neighbour.seen_at[0]
        where = f"{seen.video_id} at {int(seen.offset_s // 60)}:{int(seen.offset_s % 60):02}"
        print(_UNPRINTABLE.sub(" ", f"{neighbour.score:.2f} {neighbour.count:>6}×  {neighbour.text}  ({where})"))


def _encode(arguments: argparse.Namespace) -> None:
    import numpy as np

    try:
        with arguments.texts.open(encoding="utf-8-sig") as file:
            lines = list(file)
    except UnicodeDecodeError as error:
        raise DanvecError(f"{arguments.texts} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None
    vectors = load(arguments.store).encode(lines)
    with arguments.output.open("wb") as file:
        np.save(file, vectors)
    print(f"encode: {len(lines):,} lines in = {len(vectors):,} vectors out", file=sys.stderr)
