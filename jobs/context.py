"""What every stage is given, and how the command line supplies it."""

import argparse
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from danvec.conf.loading import load_settings
from danvec.conf.settings import Settings
from danvec.store.account import Account
from danvec.store.comments import CommentLog
from danvec.store.files import local_folder
from danvec.store.work import Work


@dataclass(frozen=True)
class Run:
    store: Path
    work_folder: Path
    settings: Settings
    inputs: tuple[str, ...] = ()

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        store = local_folder(arguments.store)
        work_folder = local_folder(arguments.work) if arguments.work else store / "work"
        settings = load_settings(arguments.profile, arguments.set)
        return cls(store, work_folder, settings, tuple(getattr(arguments, "inputs", ())))

    @property
    def comments(self) -> CommentLog:
        return CommentLog(self.store)

    @property
    def work(self) -> Work:
        return Work(self.work_folder, self.comments)


@dataclass(frozen=True)
class Outcome:
    """What a stage's `main` returns for its receipt."""

    accounts: list[Account]
    facts: dict[str, Any] = field(default_factory=dict)


def add_run_arguments(parser: argparse.ArgumentParser, takes_input: bool) -> None:
    if takes_input:
        parser.add_argument("inputs", nargs="+", metavar="INPUT", help="comment files, folders or globs")
    parser.add_argument("--store", required=True, help="folder for the comments and releases")
    parser.add_argument("--work", help="folder for derived data, seen by every executor (default: STORE/work)")
    add_settings_arguments(parser)


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="default", help="default, gpu, paper or a TOML file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override one setting")


def say(message: str) -> None:
    """Progress goes to stderr, and under torchrun from the first rank alone."""
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)
