"""Settings as TOML, in the form of the presets."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from kernatomy.errors import InputError
from kernatomy.io.files.atomic import atomic_path
from kernatomy.records import plain
from kernatomy.registration.settings import Settings, preset_text


def read_config(path: str | Path, base: Settings) -> Settings:
    """`base` with the settings that a TOML file names. `levels`, if it is there, replaces all levels."""
    values = _read_toml(path)
    try:
        return base.changed(**values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error


def write_config(settings: Settings, path: str | Path) -> None:
    """Write every setting, so that the file means the same over any preset."""
    with atomic_path(Path(path)) as scratch:
        scratch.write_text(tomli_w.dumps(plain(settings)), encoding="utf-8")


def preset_config(name: str = "default") -> str:
    """A preset as TOML, with the settings that its file leaves unsaid, so that it means the same over any preset."""
    text = preset_text(name)
    said, values = tomllib.loads(text), vars(Settings.preset(name))
    return f"{tomli_w.dumps({key: value for key, value in values.items() if key not in said})}\n{text}".lstrip()
