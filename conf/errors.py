"""The error that a user can fix."""


class DanvecError(Exception):
    """A mistake in input or settings. Its message names the cause and is shown without a traceback."""
