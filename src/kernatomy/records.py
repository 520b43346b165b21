"""Results stay records until they are written. This is the one place where they become plain JSON values."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def plain(value: Any) -> Any:
    """Records as dictionaries, without the optional fields that are None and those that `repr` leaves out."""
    if dataclasses.is_dataclass(value):
        fields = [(field, getattr(value, field.name)) for field in dataclasses.fields(value) if field.repr]
        return {field.name: plain(part) for field, part in fields if part is not None or field.default is not None}
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return str(value) if isinstance(value, Path) else value
