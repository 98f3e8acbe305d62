"""The options of the Spark jobs that read a release. They stand apart, so that `--help` needs no Spark."""

import argparse
import importlib
from functools import partial
from pathlib import Path

from danvec.jobs.context import add_run_arguments


def configure_bulk_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="Parquet (a file, folder or s3a:// URL), CSV or xlsx")
    parser.add_argument("--column", default="text", help="the column to explain (default: text)")
    parser.add_argument("--output", required=True, help="a new folder or s3a:// URL for Parquet, or a .csv file")
    parser.add_argument("-k", type=int, default=10, help="neighbours for each (default: 10)")
    add_run_arguments(parser)
    parser.set_defaults(command=partial(start_job, "explain"))


def configure_highlights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--video", action="append", default=[], metavar="ID", help="only this one (default: all)")
    add_output_argument(parser)
    add_run_arguments(parser)
    parser.set_defaults(command=partial(start_job, "highlights"))


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, metavar="FILE", help="a .parquet or .csv file (default: print)")


def start_job(job: str, arguments: argparse.Namespace) -> None:
    importlib.import_module(f"danvec.jobs.{job}").main(arguments)
