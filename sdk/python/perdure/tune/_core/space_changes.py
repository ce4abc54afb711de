"""Keeps a changed `param_space` from giving earlier trials other values.

The journal knows an option that is not JSON only by its name and its place among its namesakes.
"""

from __future__ import annotations

import functools
import inspect
import zlib
from typing import Any

from .notes import note
from .space import Space
from .stand_ins import stand_in


def check_options(earlier: Space, now: Space) -> None:
    options_now = now.options()
    for name, options in earlier.options().items():
        today = {shown: _likeness(value) for shown, value in options_now.get(name, {}).items()}
        for shown, value in options.items():
            likeness = _likeness(value)
            if today.get(shown, likeness) == likeness:
                continue
            if likeness in today.values():
                raise ValueError(
                    f"the options of `{name}` have moved, and earlier trials know {shown} only by its place. "
                    "Keep their order and add new ones at the end, or start a new run."
                )
            note(f"the option {shown} of `{name}` has changed. Earlier trials are shown with the new one.")


def _likeness(value: Any, depth: int = 3) -> Any:
    """Equal for values that a script would make alike in two processes."""
    if depth == 0 or inspect.isclass(value) or inspect.ismodule(value):
        return stand_in(value)
    if isinstance(value, (list, tuple)):
        return [_likeness(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return [(stand_in(key), _likeness(item, depth - 1)) for key, item in value.items()]
    if isinstance(value, functools.partial):
        return [_likeness(part, depth) for part in (value.func, value.args, value.keywords)]
    if inspect.isfunction(value):
        code, captured = value.__code__, inspect.getclosurevars(value).nonlocals
        return [
            code.co_code,
            code.co_names,
            *map(_likeness, (code.co_consts, value.__defaults__, captured), [2] * 3),
        ]
    if hasattr(value, "tobytes") and getattr(value, "dtype", None) != "object":
        return zlib.crc32(value.tobytes())
    return [stand_in(value), _likeness(getattr(value, "__dict__", None), depth - 1) if depth > 1 else None]
