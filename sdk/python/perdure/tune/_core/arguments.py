"""Arguments as Ray scripts give them."""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from ..._unsupported import SEE_THE_TABLE, USE_OWN_LOGGER, UnsupportedError

Target = TypeVar("Target")


def explains_arguments(target: Target) -> Target:
    """Refuses unknown keywords with advice. Ray has many, so those that are None or False pass."""
    function: Any = vars(target)["__init__"] if inspect.isclass(target) else target
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*positional: Any, **named: Any) -> Any:
        for name in sorted(named.keys() - known.keys()):
            value = named.pop(name)
            meant = difflib.get_close_matches(name, known, n=1, cutoff=0.85)
            if meant or not (value is None or value is False):
                advice = USE_OWN_LOGGER if name == "loggers" else f"Leave it out. {SEE_THE_TABLE}"
                title = function.__qualname__.removesuffix(".__init__")
                raise UnsupportedError(
                    f"{title}({name}=...)", f"Did you mean {meant[0]}?" if meant else advice
                )
        return function(*positional, **named)

    if not inspect.isclass(target):
        return cast(Target, checked)
    setattr(target, "__init__", checked)  # noqa: B010
    return target


def settings_of(kind: type[Target], given: object) -> Target:
    if given is None or isinstance(given, Mapping):
        return kind(**(given or {}))
    if not isinstance(given, kind):
        raise TypeError(
            f"Perdure's {kind.__name__} is needed, not {type(given).__module__}.{type(given).__name__}"
        )
    return given
