"""What came of one trial."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from .._unsupported import UnsupportedError
from ._core.ranking import best_of, checked_mode
from ._core.records import TrialRecord
from ._core.rows import Row, data_frame, lookup
from .checkpoint import Checkpoint

TRAINING_ITERATION = "training_iteration"
TIME_TOTAL_S = "time_total_s"
DONE = "done"


class Result:
    """
    Attributes:
        metrics: The last report, with the keys that Ray adds.
        config: The config that it was made with.
        checkpoint: Its latest checkpoint, or None.
        error: Why it failed, or None.
        path: Its own folder, in which it ran.
    """

    def __init__(self, trial: TrialRecord) -> None:
        self._trial = trial
        self.metrics = dict(trial.last_result)
        self.config = trial.config
        self.checkpoint = trial.checkpoint
        self.error = trial.error
        self.path = trial.path

    @classmethod
    def from_path(cls, path: object) -> NoReturn:
        raise UnsupportedError("Result.from_path", "Use Tuner.restore(run, trainable).get_results().")

    @property
    def best_checkpoints(self) -> Sequence[tuple[Checkpoint, Row]]:
        """The `num_to_keep` best, each with its report: the best last, or with no score the newest."""
        return self._trial.ranked_checkpoints

    @cached_property
    def metrics_dataframe(self) -> Any:
        """A row for each report."""
        return data_frame(self._trial.rows)

    def get_best_checkpoint(self, metric: str, mode: str) -> Checkpoint | None:
        kept = self._trial.checkpoints
        if not kept:
            raise RuntimeError("the trial has no checkpoint. Pass checkpoint= to report().")
        if all(lookup(row, metric) is None for _, row in kept):
            raise RuntimeError(
                f"no checkpoint was reported with `{metric}`. Choose from {list(kept[-1][1])}."
            )
        best = best_of(kept, lambda entry: lookup(entry[1], metric), checked_mode(mode))
        return best[0] if best else None

    def __repr__(self) -> str:
        metrics = {key: value for key, value in self.metrics.items() if key in self._trial.reported_keys}
        error = f"error={type(self.error).__name__!r}, " if self.error else ""
        return f"Result({error}metrics={metrics}, path={self.path!r}, checkpoint={self.checkpoint!r})"
