"""The commands that build a release."""

from danvec.commands import Commands
from danvec.jobs import pipeline


def register(commands: Commands) -> None:
    for name, summary in pipeline.JOBS.items():
        pipeline.configure(name, commands.add_parser(name, help=summary, description=summary))
