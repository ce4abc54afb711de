"""A table of trials, printed among the runtime's own lines of progress."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

from ._core.ranking import merit
from ._core.records import TrialRecord
from ._core.rows import flattened, lookup
from ._core.stand_ins import stand_in

Columns = Union[Sequence[str], Mapping[str, str]]


@dataclass
class CLIReporter:
    """Columns are names, or a dict of their headings. It prints every `max_report_frequency` seconds."""

    metric_columns: Columns | None = None
    parameter_columns: Columns | None = None
    total_samples: int | None = None
    max_progress_rows: int = 20
    max_error_rows: int = 20
    max_column_length: int = 20
    max_report_frequency: float = 5
    infer_limit: int = 3
    print_intermediate_tables: bool | None = None
    metric: str | None = None
    mode: str | None = None
    sort_by_metric: bool = False
    overwrite: bool = False

    def add_metric_column(self, metric: str, representation: str | None = None) -> None:
        self.metric_columns = {**_headings(self.metric_columns or ()), metric: representation or metric}

    def add_parameter_column(self, parameter: str, representation: str | None = None) -> None:
        self.parameter_columns = {
            **_headings(self.parameter_columns or ()),
            parameter: representation or parameter,
        }

    def table(self, trials: Sequence[TrialRecord], experiment: Mapping[str, Any]) -> str:
        shown = self._ordered(trials, experiment)[: self.max_progress_rows]
        reported = list(dict.fromkeys(key for trial in shown for key in trial.reported_keys))
        metrics = _headings(self.metric_columns or ["training_iteration", *reported[: self.infer_limit]])
        parameters = _headings(
            self.parameter_columns or [key for trial in shown for key in flattened(trial.config)]
        )
        rows = [
            ["trial", "status", *(self._cell(name) for name in (*parameters.values(), *metrics.values()))]
        ]
        for trial in shown:
            values = [lookup(trial.config, name) for name in parameters]
            values += [lookup(trial.last_result, name) for name in metrics]
            rows.append([trial.trial_id, trial.status, *map(self._cell, values)])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        counts = ", ".join(f"{count} {status}" for status, count in Counter(t.status for t in trials).items())
        return "\n".join([f"Trials: {counts}", *lines, ""])

    def _ordered(self, trials: Sequence[TrialRecord], experiment: Mapping[str, Any]) -> list[TrialRecord]:
        metric, mode = self.metric or experiment.get("metric"), self.mode or experiment.get("mode")
        if self.sort_by_metric and metric and mode:
            return sorted(
                trials, key=lambda trial: merit(lookup(trial.last_result, metric), mode), reverse=True
            )
        return sorted(trials, key=lambda trial: trial.status != trial.RUNNING)

    def _cell(self, value: object) -> str:
        text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(stand_in(value))
        return (
            text
            if len(text) <= self.max_column_length
            else text[: max(self.max_column_length - 3, 1)] + "..."
        )


JupyterNotebookReporter = CLIReporter


def _headings(columns: Columns) -> dict[str, str]:
    return dict(columns) if isinstance(columns, Mapping) else {name: name for name in columns}
