"""The error that a user can fix."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Spark and torchrun hand on a worker's failure as the text of its traceback. Every error class here is for users.
_BURIED_CAUSE = re.compile(r"\bdanvec\.[\w.]+\.[A-Z]\w+: (.+)|No space left on device|Disk quota exceeded")


class DanvecError(Exception):
    """A mistake in input or settings. Its message names the cause and is shown without a traceback."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """For entry points: end with a sentence and a non-zero status where the fault is not danvec's."""
    try:
        yield
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (DanvecError, OSError) as error:
        sys.exit(f"danvec: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not (cause := _BURIED_CAUSE.search(str(error))):
            raise
        sys.exit(f"danvec: {cause[1] or cause[0]}")
