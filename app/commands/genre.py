"""`danvec genre`: predict a film's genres."""

from danvec.commands import Commands
from danvec.jobs.genre import SUMMARY, add_steps


def register(commands: Commands) -> None:
    add_steps(commands.add_parser("genre", help=SUMMARY, description=SUMMARY))
