"""The results of a Tuner."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .analysis import ExperimentAnalysis
from .result import Result


class ResultGrid:
    """A `Result` for each trial, in the order of their numbers."""

    def __init__(self, experiment_analysis: ExperimentAnalysis) -> None:
        self._analysis = experiment_analysis

    @property
    def experiment_path(self) -> str:
        """The run's directory, for `Tuner.restore` and the `perdure` command."""
        return self._analysis.experiment_path

    def get_best_result(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str = "last",
        filter_nan_and_inf: bool = True,
    ) -> Result:
        if best := self._analysis.get_best_trial(metric, mode, scope, filter_nan_and_inf):
            return Result(best)
        raise RuntimeError(
            f"no trial has reported a finite `{metric or self._analysis.default_metric}`, and "
            f"{self.num_errors} of {len(self)} failed. Check the metric's name, and `errors`."
        )

    def get_dataframe(self, filter_metric: str | None = None, filter_mode: str | None = None) -> Any:
        """A row for each trial: its last report, or with both arguments its best."""
        return self._analysis.dataframe(filter_metric, filter_mode)

    @property
    def errors(self) -> list[Exception]:
        return [trial.error for trial in self._analysis.trials if trial.error]

    @property
    def num_errors(self) -> int:
        return sum(trial.status == trial.ERROR for trial in self._analysis.trials)

    @property
    def num_terminated(self) -> int:
        return sum(trial.status == trial.TERMINATED for trial in self._analysis.trials)

    def __len__(self) -> int:
        return len(self._analysis.trials)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._analysis.trials[index]
        return list(map(Result, chosen)) if isinstance(chosen, list) else Result(chosen)

    def __iter__(self) -> Iterator[Result]:
        return map(Result, self._analysis.trials)

    def __repr__(self) -> str:
        return "ResultGrid<[\n" + "".join(f"  {result!r},\n" for result in self) + "]>"
