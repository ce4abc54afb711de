"""The median stopping rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._unsupported import refuse_if
from .trial_scheduler import TrialScheduler


@dataclass
class MedianStoppingRule(TrialScheduler):
    """Stops a trial whose best score is worse than the median of the others' running means."""

    time_attr: str = "time_total_s"
    metric: str | None = None
    mode: str | None = None
    grace_period: float = 60.0
    min_samples_required: int = 3
    min_time_slice: float = 0
    hard_stop: bool = True

    def __post_init__(self) -> None:
        pausing = "ASHAScheduler(promote=True) pauses trials."
        refuse_if(self.min_time_slice, "min_time_slice", pausing)
        refuse_if(not self.hard_stop, "hard_stop=False", pausing)

    def setting(self) -> dict[str, Any]:
        names = ("time_attr", "grace_period", "min_samples_required")
        return {"type": "median", **{name: getattr(self, name) for name in names}}
