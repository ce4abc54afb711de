"""Population-based training."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._unsupported import refuse_if
from .trial_scheduler import TrialScheduler


@dataclass
class PopulationBasedTraining(TrialScheduler):
    """Continues weak trials as varied copies of strong ones. `log_config` and `require_attrs` do nothing."""

    time_attr: str = "time_total_s"
    metric: str | None = None
    mode: str | None = None
    perturbation_interval: float = 60.0
    burn_in_period: float = 0.0
    hyperparam_mutations: Mapping[str, Any] | None = None
    quantile_fraction: float = 0.25
    resample_probability: float = 0.25
    perturbation_factors: tuple[float, float] = (1.2, 0.8)
    custom_explore_fn: object = None
    log_config: bool = True
    require_attrs: bool = True
    synch: bool = False

    def __post_init__(self) -> None:
        refuse_if(
            self.custom_explore_fn,
            "custom_explore_fn",
            "Bound values by their ranges in hyperparam_mutations, or adjust them in the training function.",
        )
        refuse_if(
            self.synch, "synch=True", "Leave it out: members are ranked by their scores at the same step."
        )

    def setting(self) -> dict[str, Any]:
        """All but the mutations, which are translated along with the space."""
        names = (
            "time_attr",
            "perturbation_interval",
            "burn_in_period",
            "quantile_fraction",
            "resample_probability",
            "perturbation_factors",
        )
        return {"type": "pbt", **{name: getattr(self, name) for name in names}}
