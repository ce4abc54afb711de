"""Picks the best of finished results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from .rows import Row, lookup

Item = TypeVar("Item")

_AVERAGED = {"last": 1, "last-5-avg": 5, "last-10-avg": 10, "avg": 0}


def checked_mode(mode: str | None) -> str:
    if mode not in ("min", "max"):
        raise ValueError(f'mode must be "min" or "max", not {mode!r}. Pass it here, or in the TuneConfig.')
    return str(mode)


def merit(score: Any, mode: str) -> tuple[bool, float]:
    """Higher is better, and NaN or no number at all is worst."""
    if not isinstance(score, (int, float)) or math.isnan(score):
        return False, 0
    return True, score if mode == "max" else -score


def best_of(items: Iterable[Item], score: Callable[[Item], Any], mode: str) -> Item | None:
    """The first of the best. None if nothing has a score other than NaN."""
    best = max(items, key=lambda item: merit(score(item), mode), default=None)
    return best if best is not None and merit(score(best), mode)[0] else None


def trial_score(rows: Sequence[Row], metric: str, mode: str, scope: str) -> float | None:
    if scope != "all" and scope not in _AVERAGED:
        raise ValueError(f"scope must be one of {['all', *_AVERAGED]}, not {scope!r}")
    scores = [score for row in rows if isinstance(score := lookup(row, metric), (int, float))]
    if not scores:
        return None
    if scope == "all":
        return max(scores, key=lambda score: merit(score, mode))
    counted = scores[-_AVERAGED[scope] :]
    return sum(counted) / len(counted)
