"""The distributions of a `param_space`. The runtime draws from them; `sample` is for your own use."""

from __future__ import annotations

import inspect
import math
import random
from collections.abc import Callable, Iterable
from typing import Any


class Domain:
    def sample(self, config: Any = None) -> Any:
        """One value, drawn here with Python's `random`."""
        raise NotImplementedError


class Range(Domain):
    def setting(self) -> dict[str, Any]:
        """Its entry in the experiment file."""
        raise NotImplementedError

    def finish(self, drawn: Any) -> Any:
        """The config's value for what the runtime drew."""
        return drawn


class Float(Range):
    """From `lower` up to `upper`, which only a multiple of `q` can reach."""

    _number: Callable[[Any], Any] = float

    def __init__(self, lower: float, upper: float, *, log: bool = False, q: float | None = None) -> None:
        if not (math.isfinite(lower) and math.isfinite(upper) and lower <= upper):
            raise ValueError(f"a range needs finite bounds, the lower one first, not {lower} and {upper}")
        if log and lower <= 0:
            raise ValueError(f"a logarithmic range must start above 0, not at {lower}")
        if q is not None and not q > 0:
            raise ValueError(f"q must be above 0, not {q}")
        self.lower = self._number(lower)
        self.upper = self._number(upper)
        self.log = log
        self.q = None if q is None else self._number(q)

    def setting(self) -> dict[str, Any]:
        if self.lower == self.upper:
            return {"constant": self.lower}
        name = "loguniform" if self.log else "uniform"
        if self.q is None:
            return {name: [self.lower, self.upper]}
        return {"q" + name: [self.lower, self.upper, self.q]}

    def sample(self, config: Any = None) -> Any:
        if self.log:
            value = math.exp(random.uniform(math.log(self.lower), math.log(self.upper)))
        else:
            value = random.uniform(self.lower, self.upper)
        if self.q is None:
            return value
        least, most = math.ceil(self.lower / self.q - 1e-9), math.floor(self.upper / self.q + 1e-9)
        return self.q * (
            min(max(round(value / self.q), least), most) if self.log else random.randint(least, most)
        )


class Integer(Float):
    _number = int

    def setting(self) -> dict[str, Any]:
        if self.q is not None:  # These give integers for integer arguments.
            return super().setting()
        return {"lograndint" if self.log else "randint": [self.lower, self.upper]}

    def sample(self, config: Any = None) -> Any:
        value = math.floor(super().sample())
        return value if self.q is not None else min(max(value, self.lower), self.upper - 1)


class Normal(Range):
    def __init__(self, mean: float, sd: float, q: float | None = None) -> None:
        if not sd > 0 or not (q is None or q > 0):
            raise ValueError(f"sd and q must be above 0, not {sd} and {q}")
        self.mean = float(mean)
        self.sd = float(sd)
        self.q = q

    def setting(self) -> dict[str, Any]:
        return {"randn": [self.mean, self.sd]}

    def finish(self, drawn: Any) -> Any:
        return drawn if self.q is None or drawn is None else float(f"{round(drawn / self.q) * self.q:.15g}")

    def sample(self, config: Any = None) -> Any:
        return self.finish(random.gauss(self.mean, self.sd))


class Categorical(Domain):
    def __init__(self, categories: Iterable[Any]) -> None:
        self.categories = list(categories)
        if not self.categories:
            raise ValueError("a choice needs at least one value")

    def sample(self, config: Any = None) -> Any:
        return random.choice(self.categories)


class Function(Domain):
    def __init__(self, func: Callable[..., Any]) -> None:
        if not callable(func):
            raise TypeError(f"sample_from takes a function, not {type(func).__name__}")
        self.func = func

    def sample(self, config: Any = None) -> Any:
        return self.func(config) if takes_an_argument(self.func) else self.func()


def takes_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def uniform(lower: float, upper: float) -> Float:
    """A float from `lower` up to, but not including, `upper`."""
    return Float(lower, upper)


def quniform(lower: float, upper: float, q: float) -> Float:
    """A multiple of `q` from `lower` to `upper`, both included."""
    return Float(lower, upper, q=q)


def loguniform(lower: float, upper: float, base: float = 10) -> Float:
    """As `uniform`, but even in the logarithm, whose `base` makes no difference."""
    return Float(lower, upper, log=True)


def qloguniform(lower: float, upper: float, q: float, base: float = 10) -> Float:
    """A `loguniform` draw, rounded to a multiple of `q`."""
    return Float(lower, upper, log=True, q=q)


def randint(lower: int, upper: int) -> Integer:
    """An integer from `lower` to `upper` - 1."""
    return Integer(lower, upper)


def qrandint(lower: int, upper: int, q: int = 1) -> Integer:
    """A multiple of `q` from `lower` to `upper`, both included."""
    return Integer(lower, upper, q=q)


def lograndint(lower: int, upper: int, base: float = 10) -> Integer:
    """As `randint`, but even in the logarithm."""
    return Integer(lower, upper, log=True)


def qlograndint(lower: int, upper: int, q: int, base: float = 10) -> Integer:
    """As `qrandint`, but even in the logarithm."""
    return Integer(lower, upper, log=True, q=q)


def randn(mean: float = 0.0, sd: float = 1.0) -> Normal:
    """A normally distributed float."""
    return Normal(mean, sd)


def qrandn(mean: float, sd: float, q: float) -> Normal:
    """A `randn` draw, rounded to a multiple of `q`."""
    return Normal(mean, sd, q)


def choice(categories: Iterable[Any]) -> Categorical:
    """One of these, which may be any objects, or hold distributions of their own."""
    return Categorical(categories)


def grid_search(values: Iterable[Any]) -> dict[str, list[Any]]:
    """Each of these, combined with every value of the other grids."""
    return {"grid_search": list(values)}


def sample_from(func: Callable[..., Any]) -> Function:
    """What `func` returns. It is called in the trial, with the rest of the config if it takes an argument."""
    return Function(func)
