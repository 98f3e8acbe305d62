"""`danvec cluster`: group videos into topics."""

from danvec.commands import Commands


def register(commands: Commands) -> None:
    pass
