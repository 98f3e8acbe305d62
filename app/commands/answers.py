"""The commands that turn a release into a table or a page."""

import argparse
from pathlib import Path

from danvec.api import load
from danvec.commands import Commands
from danvec.commands.query import read_queries
from danvec.conf.errors import DanvecError
from danvec.jobs.arguments import add_output_argument, configure_bulk_explain, configure_highlights
from danvec.jobs.context import say
from danvec.jobs.report import deliver
from danvec.store.account import Account


def register(commands: Commands) -> None:
    configure_bulk_explain(commands.add_parser("bulk-explain", help="explain a whole table of comments, with Spark"))

    glossary = commands.add_parser("glossary", help="list the corpus's own expressions, with explanations")
    glossary.add_argument("--store", required=True)
    glossary.add_argument("--limit", type=_positive, default=500, help="how many (default: 500)")
    add_output_argument(glossary)
    glossary.set_defaults(command=_glossary)

    variants = commands.add_parser("variants", help="find the other ways in which the corpus writes a phrase")
    variants.add_argument("seeds", nargs="*", metavar="TEXT")
    variants.add_argument("--file", type=Path, help="more seeds: one a line, or a table with a `text` column")
    variants.add_argument("--store", required=True)
    variants.add_argument("--min-score", type=float, default=0.4, help="from 0 to 1 (default: 0.4)")
    variants.add_argument("--limit", type=_positive, default=100, help="rows for each seed (default: 100)")
    add_output_argument(variants)
    variants.set_defaults(command=_variants)

    configure_highlights(commands.add_parser("highlights", help="find the moments that many viewers react to"))

    report = commands.add_parser("report", help="save the current release's report, as one HTML page")
    report.add_argument("--store", required=True)
    report.add_argument("--output", type=Path, default=Path("report.html"), help="default: report.html")
    report.set_defaults(command=_report)


def _positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def _glossary(arguments: argparse.Namespace) -> None:
    from danvec.store.results import check_output

    if arguments.output:
        check_output(arguments.output)
    glossary = load(arguments.store).glossary(arguments.limit)
    deliver(glossary, arguments.output)
    say(f"glossary: {len(glossary):,} expressions")


def _variants(arguments: argparse.Namespace) -> None:
    from danvec.store.results import check_output

    if arguments.output:
        check_output(arguments.output, arguments.file)
    given = [*arguments.seeds, *(read_queries(arguments.file) if arguments.file else [])]
    if not (seeds := list(dict.fromkeys(seed.strip() for seed in given if seed.strip()))):
        raise DanvecError("Give at least one seed phrase, or a --file of them.")
    variants = load(arguments.store).variants(seeds, arguments.min_score, arguments.limit)
    deliver(variants, arguments.output)
    found = len(variants["seed"].unique())
    say(f"variants: {len(variants):,} rows; {Account('seeds', len(seeds), found, {'not_found': len(seeds) - found})}")


def _report(arguments: argparse.Namespace) -> None:
    """Drawn afresh, so that it leaves out what was removed after the release was made."""
    from danvec.jobs.report_page import render_report
    from danvec.model.exhibits import screened
    from danvec.model.removals import Removals
    from danvec.store.files import read_record
    from danvec.store.local import LocalLocation
    from danvec.store.location import locate
    from danvec.store.results import check_output
    from danvec.store.store import Store

    check_output(arguments.output, suffixes=(".html",))
    store = Store(locate(arguments.store))
    manifest = store.releases.current()
    with (store.releases.parts / manifest.exhibits).opened() as path:
        exhibits = screened(read_record(path), Removals(**store.removed))
    LocalLocation(arguments.output).write(render_report(manifest, exhibits).encode())
    print(arguments.output)
