"""The `danvec` command. Results go to stdout and progress to stderr."""

import argparse
import io
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from danvec.api import Explanation, load
from danvec.conf.errors import DanvecError, exit_on_error
from danvec.conf.loading import load_settings
from danvec.jobs.context import Run, add_run_arguments, add_settings_arguments
from danvec.jobs.pipeline import STAGES, run_command

# A comment must not be able to send escape codes to a terminal, or to break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e]")


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # cron and containers often have an ASCII locale
    with exit_on_error():
        arguments.command(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="danvec", description="Learn what danmaku mean, and explain them.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for name, summary in {"run": "run every stage that is not yet done", **STAGES}.items():
        stage = commands.add_parser(name, help=summary, description=summary)
        add_run_arguments(stage, takes_input=name in ("run", "ingest"))
        stage.set_defaults(command=partial(run_command, name))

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

    compare = commands.add_parser("compare", help="score danvec, the paper's model and the baselines on test videos")
    add_run_arguments(compare, takes_input=False)
    compare.add_argument("--output", type=Path, required=True, help="a new folder for the scores and a rating sheet")
    compare.add_argument("--transformer", metavar="NAME", help="also score this sentence-transformer")
    compare.set_defaults(command=_compare)

    sweep = commands.add_parser("sweep", help="try other values of settings on validation videos")
    sweep.add_argument("variations", nargs="+", metavar="KEY=VALUE,VALUE", help="such as prepare.window_s=1,3,12")
    add_run_arguments(sweep, takes_input=False)
    sweep.set_defaults(command=_sweep)

    votes = commands.add_parser("votes", help="turn rated sheets into a human score for each model")
    votes.add_argument("comparison", type=Path, help="the --output of compare")
    votes.add_argument("sheets", nargs="+", type=Path, metavar="SHEET.xlsx", help="one for each rater")
    votes.set_defaults(command=_votes)

    read = commands.add_parser("read", help="print a comment file as JSON lines")
    read.add_argument("file", type=Path)
    add_settings_arguments(read)
    read.set_defaults(command=_read)
    return parser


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


def _compare(arguments: argparse.Namespace) -> None:
    from danvec.jobs.compare import compare

    print(compare(Run.from_arguments(arguments), arguments.output, arguments.transformer))


def _sweep(arguments: argparse.Namespace) -> None:
    from danvec.jobs.sweep import sweep

    print(sweep(Run.from_arguments(arguments), arguments.variations))


def _votes(arguments: argparse.Namespace) -> None:
    from danvec.jobs.report import table
    from danvec.store.rating_sheets import human_scores

    scores = human_scores(arguments.comparison, arguments.sheets)
    rows = [(model, results, f"{score:.3f}") for model, results, score in scores.itertuples()]
    print(table(["Model", "Results rated", f"Human score ({len(arguments.sheets)} raters)"], rows))


def _read(arguments: argparse.Namespace) -> None:
    from danvec.read import print_comments

    print_comments(arguments.file, load_settings(arguments.profile, arguments.set).read)
