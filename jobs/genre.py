"""Film genres: `danvec genre STEP ...`, or `spark-submit jobs/genre.py STEP ...`."""

import argparse
import importlib
import importlib.util
from functools import partial
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.conf.loading import load_settings
from danvec.jobs.context import add_settings_arguments
from danvec.jobs.pipeline import submit
from danvec.store.location import cache_root

SUMMARY = "predict genres from a film's plot and its trailer's dialogue and situations"
_EXTRA = "av", "PIL", "sentencepiece", "transformers"


def add_steps(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")
    cache = cache_root() / "videos"

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        step = steps.add_parser(name, help=summary, description=summary)
        step.add_argument("--model", default="genre-model", help="the model's folder (default: %(default)s)")
        step.add_argument("--cache", default=cache, help="folder for what was read from videos (default: %(default)s)")
        add_settings_arguments(step)
        step.set_defaults(command=partial(_run, name))
        return step

    train = add("train", "learn genres from a table of labelled films")
    train.add_argument("table", type=Path, metavar="TABLE", help="Parquet, CSV or Excel")

    predict = add("predict", "score a table of films, or videos")
    predict.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="one table, or videos and their folders")
    predict.add_argument("--output", type=Path, help="a .parquet or .csv file, with a score column for each genre")

    evaluate = add("evaluate", "measure a model on labelled films that it has not seen")
    evaluate.add_argument("table", type=Path, metavar="TABLE", help="its test rows, or all if it has no split column")
    evaluate.add_argument("--report", type=Path, help="the page of curves (default: MODEL/evaluation.html)")
    evaluate.add_argument("--output", type=Path, help="a .parquet or .csv file for the measures")


def _run(step: str, arguments: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise DanvecError("Genres need the genre extra. In danvec's source folder, run: pip install '.[genre]'")
    settings = load_settings(arguments.profile, arguments.set)
    importlib.import_module(f"danvec.jobs.genre_{step}").main(arguments, settings)


if __name__ == "__main__":
    submit("genre", add_steps)
