"""Turns what a trial reports into values that JSON can carry."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

# The protocol allows 64 levels, and the message around the metrics takes one.
_MAX_DEPTH = 63


def plain_metrics(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON-ready copy of `metrics`. Errors name the key at fault."""
    if not isinstance(metrics, (dict, Mapping)):
        raise TypeError(f'metrics must be a dict, such as {{"loss": 0.4}}, not {type(metrics).__name__}')
    return _plain_mapping(metrics, ())


def _plain(value: object, path: tuple[str, ...]) -> object:
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    if not isinstance(value, (Mapping, list, tuple)):
        return _plain_scalar(value, path)
    if len(path) >= _MAX_DEPTH:
        raise ValueError(f"metric {path[0]!r} contains itself or nests more than {_MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        return _plain_mapping(value, path)
    return [_plain(item, (*path, str(index))) for index, item in enumerate(value)]


def _plain_mapping(mapping: Mapping[Any, Any], path: tuple[str, ...]) -> dict[str, Any]:
    plain = {}
    for key, value in mapping.items():
        name = unwrap_scalar(key)
        if not isinstance(name, (str, int)):
            raise TypeError(f"metric key {'.'.join((*path, repr(key)))} must be a string or an integer")
        plain[str(name)] = _plain(value, (*path, str(name)))
    return plain


def _plain_scalar(value: object, path: tuple[str, ...]) -> object:
    scalar = unwrap_scalar(value)
    if isinstance(scalar, float) and not math.isfinite(scalar):
        return "NaN" if math.isnan(scalar) else "Infinity" if scalar > 0 else "-Infinity"
    if scalar is None or isinstance(scalar, (str, int, float)):
        return scalar
    advice = "reduce it to one number or call .tolist()" if hasattr(scalar, "tolist") else "convert it first"
    raise TypeError(
        f"metric {'.'.join(path)!r} has type {type(value).__name__}, "
        f"which is not a number, string, list or dict; {advice}"
    )


def unwrap_scalar(value: Any) -> object:
    """The content of a NumPy or torch value with one element, recognised without importing either."""
    holds_one = hasattr(value, "item") and hasattr(value, "shape") and math.prod(value.shape) == 1
    return value.item() if holds_one else value
