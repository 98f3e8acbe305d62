"""What every job is given, and how the command line supplies it."""

import argparse
import os
import sys
from dataclasses import dataclass, field
from typing import Any, Self

from danvec.conf.loading import load_settings
from danvec.conf.settings import Settings
from danvec.store.account import Account
from danvec.store.local import LocalLocation
from danvec.store.location import cache_folder, locate
from danvec.store.store import Store
from danvec.store.work import Work


@dataclass(frozen=True)
class Run:
    store: Store
    work: Work
    settings: Settings
    inputs: tuple[str, ...] = ()
    rebuild: bool = False

    @classmethod
    def at(cls, store: str, work: str | None, settings: Settings, inputs: tuple[str, ...] = ()) -> Self:
        opened = Store(locate(store, settings.store))
        if work:
            root = locate(work, settings.store)
        elif isinstance(opened.location, LocalLocation):
            root = opened.location / "work"
        else:
            root = LocalLocation(cache_folder(opened.location) / "work")
        return cls(opened, Work(root, opened), settings, inputs)

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        settings = load_settings(arguments.profile, arguments.set)
        return cls.at(arguments.store, arguments.work, settings, tuple(getattr(arguments, "inputs", ())))


@dataclass(frozen=True)
class Outcome:
    """What a stage's `main` returns for its receipt."""

    accounts: list[Account]
    facts: dict[str, Any] = field(default_factory=dict)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work", help="folder or s3a:// URL for derived data, seen by every executor")
    add_store_arguments(parser)


def add_store_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, help="folder or s3:// URL of the comments and releases")
    parser.set_defaults(work=None)
    add_settings_arguments(parser)


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="default", help="default, gpu, paper or a TOML file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override one setting")


def is_submitted() -> bool:
    """Whether spark-submit started this process. If not, Spark runs on this machine alone."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def expect_little_java_work() -> None:
    """Call it before Spark starts. Java's optimising compiler and default collector cost more than they save."""
    os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC")


def say(message: str) -> None:
    """Progress goes to stderr, and under torchrun from the first rank alone."""
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)
