"""The `danvec` command. Results go to stdout and progress to stderr."""

import argparse
import io
import sys
from collections.abc import Sequence

from danvec.commands import answers, genre, query, read, research, stages, topics, upkeep
from danvec.conf.errors import exit_on_error


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="danvec", description="Learn what danmaku mean, and explain them.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (stages, query, answers, upkeep, topics, genre, research, read):
        group.register(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # cron and containers often have an ASCII locale
    with exit_on_error():
        arguments.command(arguments)
