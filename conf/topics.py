"""The `topics.*` settings. docs/topics.md describes them for users."""

from danvec.conf.section import Section


class TopicSettings(Section):
    pass
