"""Asynchronous successive halving."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._unsupported import refuse_if
from .trial_scheduler import TrialScheduler


@dataclass
class ASHAScheduler(TrialScheduler):
    """Stops a trial that is behind at a rung. With `promote` it is paused instead, and may go on later."""

    time_attr: str = "training_iteration"
    metric: str | None = None
    mode: str | None = None
    max_t: float = 100
    grace_period: float = 1
    reduction_factor: float = 4
    brackets: int = 1
    stop_last_trials: bool = True
    promote: bool = False

    def __post_init__(self) -> None:
        refuse_if(
            not self.stop_last_trials, "stop_last_trials=False", "Set max_t to the longest a trial may run."
        )

    def setting(self) -> dict[str, Any]:
        names = ("time_attr", "max_t", "grace_period", "reduction_factor", "brackets", "promote")
        return {"type": "asha", **{name: getattr(self, name) for name in names}}


AsyncHyperBandScheduler = ASHAScheduler
