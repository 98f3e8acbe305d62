"""The commands that build a release."""

from functools import partial

from danvec.commands import Commands
from danvec.jobs.context import add_run_arguments
from danvec.jobs.pipeline import STAGES, run_command


def register(commands: Commands) -> None:
    for name, summary in {"run": "run every stage that is not yet done", **STAGES}.items():
        stage = commands.add_parser(name, help=summary, description=summary)
        add_run_arguments(stage, takes_input=name in ("run", "ingest"))
        stage.set_defaults(command=partial(run_command, name))
