"""Calls a space's `sample_from` functions, in the trial."""

from __future__ import annotations

from typing import Any

from ..._main import seed_generators
from ..search.sample import Function
from .freezing import freeze
from .space import Json, Space


def functions_of(space: Space, params: Json) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    space.config(params, functions.setdefault)
    return functions


def draw(space: Space, params: Json, trial_id: int, seed: int) -> dict[str, Any]:
    """The value of each function, by its dotted name.

    Every trial gets the functions as the script left them. Those with a state of their own, such as a counter
    or a generator, are first called once for each earlier trial, as they would have been in one process.
    """
    functions = functions_of(space, params)

    def one_round() -> dict[str, Any]:
        seed_generators(seed)
        return _resolve(space, params, functions)

    before = _fingerprint(functions)
    first = one_round()
    if trial_id == 0:
        return first
    values = one_round()
    # State in an imported module is not pickled, and shows only in the values.
    if _fingerprint(functions) != before or _fingerprint(values) != _fingerprint(first):
        for _ in range(trial_id - 1):
            values = one_round()
    return values


def _fingerprint(value: object) -> bytes:
    return bytes(freeze(value, "The value of a sample_from").parts[0])


class _NotYetError(Exception):
    """A function has asked for another's value before there is one."""


_PENDING = object()


class _View(dict[Any, Any]):
    """The config as a function sees it: by key or attribute, and also under `config`, as in older Ray."""

    def __getitem__(self, key: Any) -> Any:
        if key == "config" and key not in self:
            return self
        return _guarded(super().__getitem__(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the config has no `{name}`") from None


def _guarded(value: Any) -> Any:
    if value is _PENDING or (isinstance(value, (list, tuple)) and any(item is _PENDING for item in value)):
        raise _NotYetError
    return _View(value) if type(value) is dict else value


def _unguarded(value: Any) -> Any:
    return {key: _unguarded(value[key]) for key in value} if isinstance(value, _View) else value


def _resolve(space: Space, params: Json, functions: dict[str, Function]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    while waiting := [name for name in functions if name not in values]:
        for name in waiting:
            config = space.config(params, lambda other, _: values.get(other, _PENDING))
            try:
                values[name] = _unguarded(functions[name].sample(_View(config)))
            except _NotYetError:
                continue
        if not values.keys() & waiting:
            raise ValueError(
                f"the sample_from functions of {waiting} need each other's values; break the cycle"
            )
    return values
