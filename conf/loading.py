"""Turn a profile and `--set` overrides into checked settings."""

import difflib
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from danvec.conf.errors import DanvecError
from danvec.conf.settings import Settings

PROFILES = Path(__file__).with_name("profiles")


def load_settings(profile: str = "default", overrides: Sequence[str] = ()) -> Settings:
    """`profile` is a shipped profile's name or a TOML file; each override reads `section.key=value`."""
    return _checked(_read_profile(profile), overrides)


def with_overrides(settings: Settings, overrides: Sequence[str]) -> Settings:
    return _checked(settings.model_dump(), overrides)


def _checked(profile: dict[str, Any], overrides: Sequence[str]) -> Settings:
    values = dict(_flatten(profile)) | dict(map(_parse_override, overrides))
    known = dict(_flatten(Settings().model_dump()))
    sections: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        if key not in known:
            guess = difflib.get_close_matches(key, known, n=1, cutoff=0.4)
            raise DanvecError(f"Unknown setting {key}." + (f" Did you mean {guess[0]}?" if guess else ""))
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    try:
        return Settings.model_validate(sections)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"][:2]))
        given = f" = {values[key]!r}" if key in values else ""
        raise DanvecError(f"Bad setting {key}{given}: {problem['msg'].removeprefix('Value error, ')}.") from None


def _read_profile(profile: str) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(PROFILES.glob("*.toml"))}
    path = shipped.get(profile, Path(profile))
    if not path.is_file():
        raise DanvecError(f"Profile {profile} is neither a file nor one of {', '.join(shipped)}.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DanvecError(f"Profile {profile} is not TOML in UTF-8: {error}") from None


def _parse_override(override: str) -> tuple[str, str]:
    key, equals, value = override.partition("=")
    if not equals:
        raise DanvecError(f"{override} has no value: write it as section.key=value.")
    return key.strip(), value.strip()


def _flatten(sections: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for section, values in sections.items():
        if isinstance(values, dict):
            yield from ((f"{section}.{name}", value) for name, value in values.items())
        else:
            yield section, values
