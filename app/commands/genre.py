"""`danvec genre`: predict a film's genres."""

from danvec.commands import Commands


def register(commands: Commands) -> None:
    pass
