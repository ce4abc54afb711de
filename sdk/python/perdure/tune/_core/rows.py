"""Reports as rows: nested dicts whose keys join with slashes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

Row = dict[str, Any]

_NON_FINITE = {"NaN": float("nan"), "Infinity": float("inf"), "-Infinity": float("-inf")}


def with_floats(value: Any) -> Any:
    """Undoes the journal's spelling of the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return _NON_FINITE.get(value, value) if isinstance(value, str) else value


def flattened(row: Mapping[Any, Any], prefix: str = "") -> Row:
    flat: Row = {}
    for key, value in row.items():
        if isinstance(value, dict) and value:
            flat.update(flattened(value, f"{prefix}{key}/"))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def lookup(row: Any, name: str) -> Any:
    """As the runtime finds a metric: by its whole name, or through nested dicts at a slash or a dot."""
    if not isinstance(row, dict):
        return None
    if name in row:
        return row[name]
    for cut, character in enumerate(name):
        if character in "/." and (found := lookup(row.get(name[:cut]), name[cut + 1 :])) is not None:
            return found
    return None


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    try:
        import pandas
    except ModuleNotFoundError:
        raise ModuleNotFoundError("data frames need pandas. Run: pip install pandas", name="pandas") from None
    return pandas.DataFrame([flattened(row) for row in rows])
