"""A run's trials as Ray describes them, read from the journal through the `perdure` program."""

from __future__ import annotations

import json
import pickle
import time
from collections import defaultdict
from functools import cached_property
from typing import Any

from ..checkpoint import Checkpoint
from .errors import TrialError, trial_error
from .freezing import map_file, thaw
from .paths import ERROR_FILE, SAMPLED_FILE, trial_folder, trial_id_text
from .ranking import merit
from .rows import Row, flattened, lookup, with_floats
from .run_files import Search
from .runtime import query
from .space import Json
from .stand_ins import stand_in

_STATUS = {
    "pending": "PENDING",
    "running": "RUNNING",
    "paused": "PAUSED",
    "completed": "TERMINATED",
    "stopped": "TERMINATED",
    "errored": "ERROR",
    "infeasible": "ERROR",
}

_OVERRIDABLE = {"date", "hostname", "timestamp"}


def read_status(search: Search) -> Json:
    return dict(json.loads(query("status", search.run, "--json")))


def read_trials(
    search: Search, status: Json | None = None, *, with_history: bool = True
) -> list[TrialRecord]:
    """Without the history, a trial's only row is its last."""
    trials = (status or read_status(search))["trials"]
    reports = defaultdict(list)
    if with_history:
        for line in query("results", search.run, "--history", "--format=jsonl").splitlines():
            report = json.loads(line)
            reports[report["trial"]].append(report)
    else:
        for trial in trials:
            if trial["step"]:
                reports[trial["id"]].append({**trial, "attempt": len(trial["attempts"]), "time": time.time()})
    return [TrialRecord(search, trial, reports[trial["id"]]) for trial in trials]


class TrialRecord:
    """
    Attributes:
        trial_id: The trial's number, as text. The `perdure` command takes it without the leading zeros.
        status: PENDING, RUNNING, PAUSED, TERMINATED or ERROR.
        path: The trial's own folder.
    """

    PENDING, RUNNING, PAUSED, TERMINATED, ERROR = "PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR"

    def __init__(self, search: Search, trial: Json, reports: list[Json]) -> None:
        self._search = search
        self._trial = trial
        self._reports = reports
        self._folder = trial_folder(search.run, trial["id"])
        self.trial_id = trial_id_text(trial["id"])
        self.status = _STATUS[trial["state"]]
        self.path = self.local_path = self.logdir = str(self._folder)

    def __repr__(self) -> str:
        return f"{self._search.setup['name']}_{self.trial_id}"

    def is_finished(self) -> bool:
        return self.status in (self.TERMINATED, self.ERROR)

    @cached_property
    def config(self) -> dict[str, Any]:
        """That of its last report: a clone may have ended before it trained with its new one."""
        return dict(self.rows[-1]["config"]) if self.rows else self._config(self._trial["params"], {})

    @cached_property
    def rows(self) -> list[Row]:
        """Each report, with the keys that Ray adds."""
        attempts = {attempt["number"]: attempt for attempt in self._trial["attempts"]}
        rows: list[Row] = []
        configs: dict[int, dict[str, Any]] = {}
        total = since_restore = 0.0
        for report in self._reports:
            number, metrics = report["attempt"], with_floats(report["metrics"])
            if number not in configs:
                configs[number] = self._config(
                    report.get("params") or self._trial["params"], report["metrics"]
                )
                since_restore = 0.0
            total += metrics.get("time_this_iter_s", 0)
            since_restore += metrics.get("time_this_iter_s", 0)
            attempt = attempts.get(number, {})
            added = {
                "training_iteration": report["step"],
                "done": report is self._reports[-1] and self.status == self.TERMINATED,
                "trial_id": self.trial_id,
                "date": time.strftime("%Y-%m-%d_%H-%M-%S", time.localtime(report["time"])),
                "timestamp": int(report["time"]),
                "time_total_s": total,
                "time_since_restore": since_restore,
                "iterations_since_restore": report["step"] - attempt.get("from_step", 0),
                "hostname": attempt.get("node"),
                "config": configs[number],
            }
            rows.append({**metrics, **added, **{key: metrics[key] for key in metrics.keys() & _OVERRIDABLE}})
        return rows

    @property
    def last_result(self) -> Row:
        return self.rows[-1] if self.rows else {"trial_id": self.trial_id, "config": self.config}

    @property
    def reported_keys(self) -> list[str]:
        """Those of the last report that are the training function's own."""
        return [key for key in self._trial["metrics"] if key not in ("config", "pid", "time_this_iter_s")]

    @property
    def evaluated_params(self) -> Row:
        return flattened(self.config)

    @cached_property
    def checkpoints(self) -> list[tuple[Checkpoint, Row]]:
        """Oldest first, without those that it took over from other trials."""
        by_step = {row["training_iteration"]: row for row in self.rows}
        own = [kept for kept in self._trial["checkpoints"] if "borrowed_from" not in kept]
        return [(Checkpoint(kept["path"]), by_step.get(kept["step"], {})) for kept in own]

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.checkpoints[-1][0] if self.checkpoints else None

    @property
    def ranked_checkpoints(self) -> list[tuple[Checkpoint, Row]]:
        policy = self._search.document["checkpoints"]
        ranked = sorted(
            self.checkpoints,
            key=lambda kept: merit(lookup(kept[1], policy["score_attribute"]), policy["score_order"]),
        )
        return ranked[-(policy["num_to_keep"] or 0) :]

    @cached_property
    def error(self) -> TrialError | None:
        if self._trial["error"] is None:
            return None
        try:
            attempt, cause = pickle.loads((self._folder / ERROR_FILE).read_bytes())
        except Exception:  # The trial crashed, ran on another disk, or raised what cannot be rebuilt here.
            attempt, cause = None, None
        return trial_error(self._trial["error"], cause if attempt == len(self._trial["attempts"]) else None)

    @cached_property
    def _sampled(self) -> dict[str, Any]:
        file = self._folder / SAMPLED_FILE
        return dict(thaw(map_file(file), use_gpu=False)) if file.exists() else {}

    def _config(self, params: Json, metrics: Json) -> dict[str, Any]:
        """Reports show each `sample_from` by its stand-in; the trial's folder has its latest real value."""
        reported = metrics.get("config", {})

        def sampled(name: str, _: object) -> Any:
            value = self._sampled.get(name)
            return value if name not in reported or stand_in(value) == reported[name] else reported[name]

        return self._search.space.config(params, sampled)
