"""`danvec read`: show what the readers make of one file."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from danvec.commands import Commands
from danvec.conf.errors import DanvecError
from danvec.conf.loading import load_settings
from danvec.jobs.context import add_settings_arguments


def register(commands: Commands) -> None:
    read = commands.add_parser("read", help="print a comment file as JSON lines")
    read.add_argument("file", type=Path)
    add_settings_arguments(read)
    read.set_defaults(command=_read)


def _read(arguments: argparse.Namespace) -> None:
    """Print a JSON line for each usable comment, and on stderr what became of every record."""
    from danvec.formats import RefusedFile, read

    path, settings = arguments.file, load_settings(arguments.profile, arguments.set).read
    encode = json.JSONEncoder(ensure_ascii=False).encode
    outcomes: Counter[str | None] = Counter()
    try:
        for batch in read(path, settings):
            for record in batch.to_pylist():
                dropped = record.pop("dropped")
                outcomes[dropped] += 1
                if not dropped:
                    print(encode(record))
    except RefusedFile as refusal:
        raise DanvecError(f"{path}: {refusal}") from refusal
    usable = outcomes.pop(None, 0)
    account = f"{path}: {usable + outcomes.total()} records, {usable} usable, {outcomes.total()} dropped"
    reasons = ", ".join(f"{reason} {count}" for reason, count in outcomes.most_common())
    print(f"{account} ({reasons})" if reasons else account, file=sys.stderr)
