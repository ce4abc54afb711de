"""Optuna's place in a Ray script, taken by Perdure's own TPE. Optuna need not be installed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._unsupported import USE_OUR_SEARCHERS, refuse_if
from .searcher import Points, TPESearch


class OptunaSearch(TPESearch):
    """Of a `TPESampler`, the seed and `n_startup_trials` are used."""

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Points | None = None,
        sampler: Any = None,
        study_name: str | None = None,
        storage: object = None,
        seed: int | None = None,
        evaluated_rewards: Sequence[float] | None = None,
    ) -> None:
        of_optuna = callable(space) or any(
            type(value).__module__.startswith("optuna.") for value in (space or {}).values()
        )
        refuse_if(
            of_optuna,
            "a `space` in Optuna's own terms",
            "Use tune's distributions. The options of a tune.choice may hold further ones.",
        )
        kind = type(sampler).__name__
        refuse_if(sampler is not None and kind != "TPESampler", f"sampler={kind}()", USE_OUR_SEARCHERS)
        refuse_if(storage, "OptunaSearch(storage=...)", "Leave it out: the run's journal keeps every trial.")
        refuse_if(evaluated_rewards, "evaluated_rewards", "Leave it out, and the points are run again.")
        if seed is None and sampler is not None:
            generator = getattr(sampler._rng, "rng", sampler._rng)
            seed = generator.randint(0, 2**31)
        startup = None if sampler is None else max(sampler._n_startup_trials, 1)
        super().__init__(space, metric, mode, points_to_evaluate, seed=seed, startup_trials=startup)
