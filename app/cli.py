"""The `danvec` command. Results go to stdout and progress to stderr."""

import argparse
import atexit
import gc
from collections.abc import Sequence

from danvec.commands import answers, genre, query, read, research, stages, topics, upkeep
from danvec.jobs.pipeline import execute


def main(argv: Sequence[str] | None = None) -> None:
    # Collecting garbage while PyTorch is imported, and again at exit, would take a quarter of a query's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(prog="danvec", description="Learn what danmaku mean, and explain them.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (stages, query, answers, upkeep, topics, genre, research, read):
        group.register(commands)
    execute(parser, argv)
