"""What the callbacks for training frameworks share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from ._main import running_trial
from ._trial import Saver, Trial


class Reporter(Protocol):
    checkpoint: Path | None

    def report(
        self, metrics: Mapping[str, Any], save: Saver | None = None, *, force_save: bool = False
    ) -> None: ...

    def log(self, metrics: Mapping[str, Any], save: Saver | None = None) -> None: ...

    def _log_and_save_later(self, metrics: Mapping[str, Any]) -> Callable[[Saver], None] | None: ...


def trial_and_reporter() -> tuple[Trial, Reporter]:
    """Under a Tuner, reports go through its session."""
    trial = running_trial()
    if trial is None:
        raise RuntimeError("make a PerdureCallback inside the function that perdure.main or a Tuner calls")
    sessions = sys.modules.get("perdure.tune._core.session")
    return trial, (sessions and sessions.current()) or trial


def rescale_learning_rate(optimizer: Any, schedulers: Iterable[Any], ratios: list[float]) -> None:
    """Gives a clone its own rate for each group, at its checkpoint's place in the schedule."""
    for group, ratio in zip(optimizer.param_groups, ratios):
        for key in group.keys() & {"lr", "initial_lr", "max_lr", "min_lr"}:
            group[key] *= ratio
    waiting = list(schedulers)
    for scheduler in waiting:
        waiting.extend(getattr(scheduler, "_schedulers", ()))
        for name in vars(scheduler).keys() & {"base_lrs", "_last_lr"}:
            setattr(scheduler, name, [rate * ratio for rate, ratio in zip(getattr(scheduler, name), ratios)])
