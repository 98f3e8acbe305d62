"""The command line of the topic jobs, for `danvec` and `spark-submit` alike."""

import argparse
from functools import partial
from pathlib import Path

from danvec.conf.topics import DEFAULT_METHOD, METHODS, REPRESENTATIONS
from danvec.jobs.arguments import start_job
from danvec.jobs.context import add_settings_arguments


def add_cluster_arguments(parser: argparse.ArgumentParser) -> None:
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--k", type=int, help="find this many topics")
    goal.add_argument("--from-model", type=Path, metavar="FILE", help="give the videos an earlier run's topics")
    parser.add_argument("--output", type=_path, required=True, help="a .parquet or .csv file")
    parser.add_argument("--method", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    parser.add_argument("--representation", choices=REPRESENTATIONS, help="what to add to the title (default: all)")
    _add_inputs(parser)
    parser.set_defaults(command=partial(start_job, "cluster"))


def add_score_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", required=True, type=str.lower, help="the column of VIDEOS that holds the class")
    parser.add_argument("--classes", nargs="+", type=int, default=[3, 10], metavar="N", help="score on the N largest")
    parser.add_argument("--runs", type=int, default=10, help="seeds to average (default: 10)")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--representations", nargs="+", choices=REPRESENTATIONS, help="default: all that have data")
    parser.add_argument(
        "--hide", nargs="+", default=[], type=str.lower, metavar="COLUMN", help="also leave out tags that these name"
    )
    _add_inputs(parser)


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("videos", type=_path, metavar="VIDEOS", help="video_id, title and optional tags, description")
    parser.add_argument("--queries", type=_path, metavar="LOG", help="query, video_id")
    parser.add_argument("--clicks", type=_path, metavar="LOG", help="user or visit, video_id, time")
    danmaku = parser.add_mutually_exclusive_group()
    danmaku.add_argument("--comments", type=_path, metavar="TABLE", help="video_id, text")
    danmaku.add_argument("--store", help="take the comments from this danvec store")
    parser.add_argument("--work", help="folder for scratch tables, seen by every executor (default: a temporary one)")
    add_settings_arguments(parser)


def _path(name: str) -> Path:
    return Path(name).expanduser()
