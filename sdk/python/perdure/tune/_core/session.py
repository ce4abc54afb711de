"""`report`, `get_checkpoint` and `get_context`, inside a trial."""

from __future__ import annotations

import datetime
import enum
import json
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..._metrics import unwrap_scalar
from ..._trial import Saver, Stop, Trial
from ..checkpoint import Checkpoint
from ..execution.placement_groups import PlacementGroupFactory
from .paths import SAMPLED_FILE, trial_id_text
from .stand_ins import stand_in

_TOTALS = {"timesteps_this_iter": "timesteps_total", "episodes_this_iter": "episodes_total"}
_TOTALS_FILE = ".perdure-totals"


class Session:
    """A `Trial` whose reports and checkpoints carry what Ray's results need."""

    def __init__(self, trial: Trial, setup: dict[str, Any]) -> None:
        self.trial = trial
        self.setup = setup
        self.metadata: Mapping[str, Any] = {}
        first = setup.get("first_checkpoint")
        self.checkpoint = trial.checkpoint or (Path(first) if first else None)
        self._sampled: dict[str, Any] = {}
        totals = trial.checkpoint / _TOTALS_FILE if trial.checkpoint else None
        self._totals: dict[str, Any] = json.loads(totals.read_text()) if totals and totals.exists() else {}
        self._step_began = time.monotonic()

    def begin(self, sampled: Mapping[str, Any]) -> None:
        global _session
        self._sampled = {name: stand_in(value) for name, value in sampled.items()}
        self._step_began = time.monotonic()
        _session = self

    def report(
        self, metrics: Mapping[str, Any], save: Saver | None = None, *, force_save: bool = False
    ) -> None:
        if not isinstance(metrics, Mapping):
            raise TypeError(f'metrics must be a dict, such as {{"loss": 0.4}}, not {type(metrics).__name__}')
        full = {key: _reportable(value) for key, value in metrics.items() if key != "config"}
        for amount, total in _TOTALS.items():
            if full.get(amount) is not None:
                self._totals[total] = self._totals.get(total, 0) + unwrap_scalar(full[amount])
        full = {**self._totals, **full}
        full.setdefault("time_this_iter_s", time.monotonic() - self._step_began)
        full.setdefault("pid", os.getpid())
        if self._sampled:
            full["config"] = self._sampled
        self.trial.report(full, save and self._with_own_files(save), force_save=force_save)
        self._step_began = time.monotonic()
        if metrics.get("done"):
            raise Stop

    def log(self, metrics: Mapping[str, Any], save: Saver | None = None) -> None:
        self.trial.log(metrics, save and self._with_own_files(save))

    def _log_and_save_later(self, metrics: Mapping[str, Any]) -> Callable[[Saver], None] | None:
        finish = self.trial._log_and_save_later(metrics)
        return None if finish is None else lambda save: finish(self._with_own_files(save))

    def _with_own_files(self, save: Saver) -> Saver:
        """A retry, or a clone, is to go on with the same config and totals."""
        if self.trial.rank != 0:
            return save

        def save_all(directory: Path) -> None:
            save(directory)
            if self._sampled:
                (directory / SAMPLED_FILE).write_bytes((self.trial.dir / SAMPLED_FILE).read_bytes())
            if self._totals:
                (directory / _TOTALS_FILE).write_text(json.dumps(self._totals))

        return save_all


def _reportable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _reportable(item) for key, item in value.items()}
    if isinstance(value, (os.PathLike, datetime.date, datetime.timedelta, enum.Enum)):
        return str(value)
    return value.tolist() if getattr(value, "ndim", 0) and any(size != 1 for size in value.shape) else value


_session: Session | None = None


def current() -> Session | None:
    return _session


def report(
    metrics: Mapping[str, Any] | None = None, checkpoint: Checkpoint | None = None, **more: Any
) -> None:
    """Ends a step. It returns once the runtime has the metrics and a copy of the checkpoint's files.

    If the trial is to end here, it raises `perdure.Stop`. Outside a trial it prints the metrics.
    """
    if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
        raise TypeError(f"checkpoint must be Checkpoint.from_directory(...), not {type(checkpoint).__name__}")
    more.pop("checkpoint_dir_name", None)  # The runtime names checkpoints.
    reported = {**(metrics or {}), **more} if more or metrics is None else metrics
    if _session is None:
        print(f"report: {reported}")
        return
    if checkpoint is None:
        _session.report(reported)
        return
    copies: list[str] = []
    _session.report(
        reported, lambda directory: copies.append(checkpoint.to_directory(directory)), force_save=True
    )
    if not copies:
        raise RuntimeError("a worker reported a checkpoint, but rank 0 did not. Report one from rank 0 too.")


def get_checkpoint() -> Checkpoint | None:
    """The checkpoint that this attempt is to continue from."""
    return Checkpoint(_session.checkpoint) if _session and _session.checkpoint else None


def get_context() -> TuneContext:
    return TuneContext()


class TuneContext:
    """Where this process stands. Outside a trial, it is the only worker of a trial named "default"."""

    def get_experiment_name(self) -> str:
        return str(_session.setup["experiment"]) if _session else "default"

    def get_trial_id(self) -> str:
        return trial_id_text(_session.trial.id) if _session else "default"

    def get_trial_name(self) -> str:
        return f"{_session.setup['name']}_{self.get_trial_id()}" if _session else "default"

    def get_trial_dir(self) -> str:
        return str(_session.trial.dir) if _session else os.getcwd()

    def get_trial_resources(self) -> PlacementGroupFactory:
        resources = _session.setup["resources"] if _session else {}
        bundle = {"CPU": resources.get("cpus", 1), "GPU": resources.get("gpus", 0)}
        return PlacementGroupFactory([bundle] * self.get_world_size())

    def get_metadata(self) -> dict[str, Any]:
        return dict(_session.metadata) if _session else {}

    def get_world_size(self) -> int:
        return _session.trial.world_size if _session else 1

    def get_world_rank(self) -> int:
        return _session.trial.rank if _session else 0

    def get_local_rank(self) -> int:
        return self._of_gang("LOCAL_RANK", 0)

    def get_local_world_size(self) -> int:
        return self._of_gang("LOCAL_WORLD_SIZE", 1)

    def get_node_rank(self) -> int:
        return self._of_gang("GROUP_RANK", 0)

    def _of_gang(self, variable: str, alone: int) -> int:
        return int(os.environ[variable]) if self.get_world_size() > 1 else alone
