"""The commands that compare models."""

import argparse
from pathlib import Path

from danvec.commands import Commands
from danvec.jobs.context import Run, add_run_arguments


def register(commands: Commands) -> None:
    compare = commands.add_parser("compare", help="score danvec, the paper's model and the baselines on test videos")
    add_run_arguments(compare)
    compare.add_argument("--output", type=Path, required=True, help="a new folder for the scores and a rating sheet")
    compare.add_argument("--transformer", metavar="NAME", help="also score this sentence-transformer")
    compare.set_defaults(command=_compare)

    sweep = commands.add_parser("sweep", help="try other values of settings on validation videos")
    sweep.add_argument("variations", nargs="+", metavar="KEY=VALUE,VALUE", help="such as prepare.window_s=1,3,12")
    add_run_arguments(sweep)
    sweep.set_defaults(command=_sweep)

    votes = commands.add_parser("votes", help="turn rated sheets into a human score for each model")
    votes.add_argument("comparison", type=Path, help="the --output of compare")
    votes.add_argument("sheets", nargs="+", type=Path, metavar="SHEET.xlsx", help="one for each rater")
    votes.set_defaults(command=_votes)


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
