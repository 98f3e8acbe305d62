"""The `genre.*` settings. docs/genre.md describes them for users."""

from danvec.conf.section import Section


class GenreSettings(Section):
    pass
