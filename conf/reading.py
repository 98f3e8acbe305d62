"""Settings for reading comment files: the `read` section."""

from danvec.conf.section import Section


class ReadSettings(Section):
    """How to read a file that does not speak for itself."""
