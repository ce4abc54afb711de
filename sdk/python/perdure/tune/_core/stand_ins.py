"""JSON that stands for a Python value in the journal, and the way back."""

from __future__ import annotations

import enum
import functools
import json
import math
import os
from typing import Any

from ..._metrics import unwrap_scalar

_LONGEST = 1000
_MOST_ITEMS = 100
_DEEPEST = 8

# A map with one of these would be read as a distribution.
_KEYWORDS = frozenset(
    [
        "constant",
        "choice",
        "grid",
        "uniform",
        "loguniform",
        "randint",
        "lograndint",
        "randn",
        "quniform",
        "qloguniform",
        "qrandint",
    ]
)


def stand_in(value: object, depth: int = _DEEPEST) -> Any:
    """The value itself where JSON has it, or else a name. It is the same in every process."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    value = unwrap_scalar(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else hex(value)[:_LONGEST]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else repr(float(value))
    if isinstance(value, (str, os.PathLike)):
        text = str(value)
        return (text if text.isprintable() else ascii(text)[1:-1])[:_LONGEST]
    if isinstance(value, (list, tuple, dict)) and depth > 0 and len(value) <= _MOST_ITEMS:
        shown = _container(value, depth - 1)
        if len(json.dumps(shown)) <= _LONGEST:
            return shown
    return _name(value)


def _container(value: list[Any] | tuple[Any, ...] | dict[Any, Any], depth: int) -> Any:
    if not isinstance(value, dict):
        return [stand_in(item, depth) for item in value]
    names = [str(stand_in(key, 0)) for key in value]
    items = [stand_in(item, depth) for item in value.values()]
    return {name + "_" * (name in _KEYWORDS): item for name, item in zip(names, items)}


def _name(value: object) -> str:
    if isinstance(value, functools.partial):
        return f"partial({_name(value.func)})"
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return name
    if type(value).__name__ in ("dtype", "device") and type(value).__module__ == "torch":
        return str(value)
    return f"<{type(value).__name__}>"


class StandIns:
    """The values of one parameter, each under a stand-in of its own."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def add(self, value: object, *, distinct: bool = False) -> Any:
        """A value that is here already keeps its stand-in, unless it is to be `distinct`."""
        first = shown = stand_in(value)
        number = 1
        while (key := _key(shown)) in self._values:
            if not distinct and _is_same(self._values[key], value):
                return shown
            number += 1
            shown = f"{first if isinstance(first, str) else json.dumps(first)} #{number}"
        self._values[key] = value
        return shown

    def value_of(self, shown: Any) -> Any:
        """What is unknown came from the runtime, or from `--set`, and stands for itself."""
        return self._values.get(_key(shown), shown)


def _key(shown: Any) -> str:
    return json.dumps(shown, sort_keys=True)


def _is_same(known: Any, value: Any) -> bool:
    try:
        return known is value or bool(known == value)
    except (ValueError, RuntimeError):  # Arrays compare element by element.
        return False
