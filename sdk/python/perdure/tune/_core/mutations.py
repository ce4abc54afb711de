"""Functions among PBT's `hyperparam_mutations`. The runtime cannot call one, so it gets a distribution."""

from __future__ import annotations

import math
import random
import statistics
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..._metrics import unwrap_scalar
from ..search.sample import Float, Integer, Range
from .notes import note
from .stand_ins import StandIns

_DRAWS = 2000
_MOST_OPTIONS = 20


def without_functions(mutations: Mapping[str, Any]) -> dict[str, Any]:
    plain = dict(mutations)
    for name, mutation in mutations.items():
        if isinstance(mutation, Mapping):
            plain[name] = without_functions(mutation)
        elif callable(mutation):
            plain[name] = fitted = _fit(_draws(mutation), name)
            shown = fitted.setting() if isinstance(fitted, Range) else f"a list of {len(fitted)} values"
            note(
                f"the mutation of `{name}` is a function. Judging by {_DRAWS} calls, {shown} takes its place."
            )
    return plain


def _draws(function: Callable[[], Any]) -> list[Any]:
    """The same on every resume, and without a trace in the script's own random numbers."""
    generators = [(random.getstate, random.setstate, random.seed)]
    if numpy := sys.modules.get("numpy"):
        generators.append((numpy.random.get_state, numpy.random.set_state, numpy.random.seed))
    states = [get_state() for get_state, _, _ in generators]
    try:
        for _, _, seed in generators:
            seed(0)
        return [unwrap_scalar(function()) for _ in range(_DRAWS)]
    finally:
        for (_, set_state, _), state in zip(generators, states):
            set_state(state)


def _fit(draws: list[Any], name: str) -> Range | list[Any]:
    if not all(type(draw) in (int, float) for draw in draws):
        names = StandIns()
        options: dict[str, Any] = {}
        for draw in draws:
            options.setdefault(repr(names.add(draw)), draw)
            if len(options) > _MOST_OPTIONS:
                raise ValueError(
                    f"the mutation of `{name}` gives too many values that are not numbers. List them."
                )
        return list(options.values())
    if len(set(draws)) <= _MOST_OPTIONS:
        return sorted(set(draws))
    low, middle, high = min(draws), statistics.median(draws), max(draws)
    log = low > 0 and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2)
    if all(type(draw) is int for draw in draws):
        return Integer(low, high + 1, log=log)
    return Float(low, high, log=log)
