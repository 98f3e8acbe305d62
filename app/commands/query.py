"""The commands that ask a release about texts."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from danvec.api import Explanation, encode, load
from danvec.commands import Commands
from danvec.conf.reading import ReadSettings
from danvec.jobs.arguments import add_output_argument
from danvec.jobs.context import say
from danvec.jobs.report import clock, printable


def register(commands: Commands) -> None:
    explain = commands.add_parser("explain", help="show real comments that mean the same as a text")
    asked = explain.add_mutually_exclusive_group(required=True)
    asked.add_argument("text", nargs="?")
    asked.add_argument("--file", type=Path, help="many texts: one a line, or a table with a `text` column")
    explain.add_argument("--store", required=True)
    explain.add_argument("-k", type=int, default=10, help="how many (default: 10)")
    explain.add_argument("--json", action="store_true")
    add_output_argument(explain)
    explain.set_defaults(command=_explain)

    encode = commands.add_parser("encode", help="write one vector for each line of a file")
    encode.add_argument("texts", type=Path, metavar="TEXTS.txt")
    encode.add_argument("--store", required=True)
    encode.add_argument("--output", type=Path, required=True, metavar="VECTORS.npy")
    encode.set_defaults(command=_encode)


def read_queries(path: Path) -> list[str]:
    from danvec.formats.user_table import read_lines, read_user_table

    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".parquet"):
        return [query for line in read_lines(path) if (query := line.strip())]
    return [
        "" if text is None else str(text)
        for text in read_user_table(path, ["text"], ReadSettings())["text"].to_pylist()
    ]


def _explain(arguments: argparse.Namespace) -> None:
    if arguments.file:
        queries = read_queries(arguments.file)
    else:
        # Bytes that the locale cannot decode arrive as surrogates, which cannot be printed.
        queries = [arguments.text.encode(errors="surrogateescape").decode(errors="replace")]
    if arguments.output:
        _write_explanations(queries, arguments)
        return
    for explanation in _explained(queries, arguments):
        if arguments.json:
            print(json.dumps(asdict(explanation), ensure_ascii=False))
        else:
            _print_explanation(explanation, headed=bool(arguments.file))


def _explained(queries: list[str], arguments: argparse.Namespace) -> Iterator[Explanation]:
    from danvec.model.index import WORTH_LOADING

    return load(arguments.store, 0 if len(queries) < WORTH_LOADING else None).explain_each(queries, arguments.k)


def _write_explanations(queries: list[str], arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from danvec.model.answers import EXPLANATIONS
    from danvec.store.results import check_output, write_result

    check_output(arguments.output, arguments.file)
    rows = [asdict(explanation) for explanation in _explained(queries, arguments)]
    if arguments.output.suffix.lower() == ".csv":
        rows = [row | {"neighbours": [neighbour["text"] for neighbour in row["neighbours"]]} for row in rows]
        write_result(pa.table({name: [row[name] for row in rows] for name in EXPLANATIONS.names}), arguments.output)
    else:
        write_result(pa.Table.from_pylist(rows, EXPLANATIONS), arguments.output)
    say(f"explain: {len(queries):,} texts in = {len(rows):,} out")


def _print_explanation(explanation: Explanation, headed: bool) -> None:
    if headed:
        print(f"\n# {printable(explanation.query)}")
    if not explanation.supported:
        print("The corpus has no good support for this text. Any comments below are only the nearest there are.")
    for neighbour in explanation.neighbours:
        where = "".join(f"  ({at.video_id} at {clock(at.offset_s)})" for at in neighbour.seen_at[:1])
        print(printable(f"{neighbour.score:.2f} {neighbour.count:>6}×  {neighbour.text}{where}"))


def _encode(arguments: argparse.Namespace) -> None:
    import numpy as np

    from danvec.formats.user_table import read_lines
    from danvec.store.files import drafted
    from danvec.store.results import check_output

    check_output(arguments.output, arguments.texts, suffixes=(".npy",))
    lines = read_lines(arguments.texts)
    vectors = encode(arguments.store, lines)
    with drafted(arguments.output) as draft, draft.open("wb") as file:
        np.save(file, vectors)
    say(f"encode: {len(lines):,} lines in = {len(vectors):,} vectors out")
