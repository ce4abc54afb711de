"""Settings for the runtime's searchers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ..._unsupported import USE_OUR_SEARCHERS, UnsupportedError

Points = Sequence[Mapping[str, Any]]


class Searcher:
    """Names one of the runtime's searchers. With no `seed`, NumPy's or Python's generator gives one."""

    kind: ClassVar[str] = "random"

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "suggest"):
            raise UnsupportedError(f"a searcher written in Python, such as {cls.__name__}", USE_OUR_SEARCHERS)

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Points | None = None,
        *,
        seed: int | None = None,
        startup_trials: int | None = None,
    ) -> None:
        self.space = space
        self.metric = metric
        self.mode = mode
        self.points_to_evaluate = list(points_to_evaluate or ())
        self.seed = seed
        self.startup_trials = startup_trials
        self.max_concurrent: int | None = None


class RandomSearch(Searcher):
    """Draws each parameter independently."""


class SobolSearch(Searcher):
    """Covers the space more evenly than chance does."""

    kind = "sobol"


class TPESearch(Searcher):
    """Draws near the best trials and away from the others, after `startup_trials` even ones."""

    kind = "tpe"


class GPSearch(Searcher):
    """Draws where a Gaussian process expects the most improvement, after `startup_trials` even ones."""

    kind = "gp"
