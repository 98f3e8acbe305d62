"""Delete old releases and what interrupted jobs left: `danvec gc`, or `spark-submit jobs/gc.py`."""

import argparse

from danvec.jobs.context import Run, add_store_arguments
from danvec.jobs.pipeline import submit
from danvec.store.garbage import collect_garbage


def configure(parser: argparse.ArgumentParser) -> None:
    add_store_arguments(parser)
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.set_defaults(command=main)


def main(arguments: argparse.Namespace) -> None:
    run = Run.from_arguments(arguments)
    account, freed = collect_garbage(run.store, run.settings.store, arguments.dry_run)
    print(f"{account}; {freed / 1e6:,.1f} MB {'would be' if arguments.dry_run else 'were'} freed")


if __name__ == "__main__":
    submit("gc", configure)
