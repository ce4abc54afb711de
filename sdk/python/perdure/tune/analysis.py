"""The results of `tune.run`."""

from __future__ import annotations

import math
import os
from typing import Any

from ._core.paths import local_path
from ._core.ranking import best_of, checked_mode, merit, trial_score
from ._core.records import TrialRecord, read_trials
from ._core.rows import Row, data_frame, flattened, lookup
from ._core.run_files import read_search, read_settings
from .checkpoint import Checkpoint


class ExperimentAnalysis:
    """A run's trials. Where a method takes `metric` and `mode`, they default to the run's own."""

    def __init__(
        self,
        experiment_checkpoint_path: str | os.PathLike[str],
        *,
        trials: list[TrialRecord] | None = None,
        default_metric: str | None = None,
        default_mode: str | None = None,
    ) -> None:
        run = local_path(experiment_checkpoint_path)
        document, setup = read_settings(run)
        self.experiment_path = str(run)
        self.trials = read_trials(read_search(run)) if trials is None else trials
        self.default_metric: str | None = default_metric or setup["metric"]
        self.default_mode: str | None = default_mode or document.get("mode")

    def get_best_trial(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str = "last",
        filter_nan_and_inf: bool = True,
    ) -> TrialRecord | None:
        """`scope` is "last", "all", "avg", "last-5-avg" or "last-10-avg". None if no trial has a score."""
        if len(self.trials) == 1:
            return self.trials[0]
        name, order = self._metric(metric), checked_mode(mode or self.default_mode)
        scored = [
            (trial, score)
            for trial in self.trials
            if (score := trial_score(trial.rows, name, order, scope)) is not None
            and (math.isfinite(score) or not filter_nan_and_inf)
        ]
        return max(scored, key=lambda entry: merit(entry[1], order))[0] if scored else None

    def get_best_config(
        self, metric: str | None = None, mode: str | None = None, scope: str = "last"
    ) -> Row | None:
        best = self.get_best_trial(metric, mode, scope)
        return best.config if best else None

    def get_best_checkpoint(
        self, trial: TrialRecord, metric: str | None = None, mode: str | None = None
    ) -> Checkpoint | None:
        name = metric or self.default_metric or "training_iteration"
        best = best_of(
            trial.checkpoints, lambda kept: lookup(kept[1], name), checked_mode(mode or self.default_mode)
        )
        return best[0] if best else None

    def get_last_checkpoint(
        self, trial: TrialRecord | None = None, metric: str = "training_iteration", mode: str = "max"
    ) -> Checkpoint | None:
        trial = trial or self.get_best_trial(metric, mode)
        return trial.checkpoint if trial else None

    def get_all_configs(self, prefix: bool = False) -> dict[str, Row]:
        return {
            trial.trial_id: flattened(trial.config, "config/") if prefix else trial.config
            for trial in self.trials
        }

    @property
    def best_trial(self) -> TrialRecord:
        if best := self.get_best_trial():
            return best
        raise ValueError(f"no trial has reported a finite `{self.default_metric}`. Check the metric's name.")

    @property
    def best_config(self) -> Row:
        return self.best_trial.config

    @property
    def best_result(self) -> Row:
        return self.best_trial.last_result

    @property
    def best_checkpoint(self) -> Checkpoint | None:
        return self.get_best_checkpoint(self.best_trial)

    @property
    def best_dataframe(self) -> Any:
        return data_frame(self.best_trial.rows)

    @property
    def best_result_df(self) -> Any:
        return data_frame([self.best_result]).set_index("trial_id")

    @property
    def results(self) -> dict[str, Row]:
        return {trial.trial_id: trial.last_result for trial in self.trials}

    @property
    def results_df(self) -> Any:
        return data_frame(self.results.values()).set_index("trial_id")

    @property
    def trial_dataframes(self) -> dict[str, Any]:
        return {trial.trial_id: data_frame(trial.rows) for trial in self.trials}

    def dataframe(self, metric: str | None = None, mode: str | None = None) -> Any:
        """A row for each trial that has reported: its last report, or with both arguments its best."""
        if mode and not metric:
            raise ValueError("a mode needs a metric to go with it")

        def row_of(trial: TrialRecord) -> Row:
            best = (
                best_of(trial.rows, lambda row: lookup(row, metric), checked_mode(mode))
                if metric and mode
                else None
            )
            return {**(best or trial.last_result), "logdir": trial.trial_id}

        return data_frame(row_of(trial) for trial in self.trials if trial.rows)

    def _metric(self, metric: str | None) -> str:
        if name := metric or self.default_metric:
            return name
        raise ValueError(
            "a metric and a mode are needed to tell what is best. Pass them here, or in the TuneConfig."
        )
