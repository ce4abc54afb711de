"""Starts and continues searches."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._unsupported import USE_LOCAL_STORAGE, refuse_if
from ._core import driver, run_files
from ._core.arguments import settings_of
from ._core.experiment import Request, plan_search, replan_search, run_directory
from ._core.notes import note
from ._core.paths import local_path
from ._core.subject import Subject
from .analysis import ExperimentAnalysis
from .result_grid import ResultGrid
from .run_config import RunConfig
from .tune_config import TuneConfig


@dataclass
class _Restoring:
    run: Path
    param_space: Mapping[str, Any] | None
    flags: list[str]


class Tuner:
    """A search over `param_space` for a function, a `Trainable` class or a trainer."""

    def __init__(
        self,
        trainable: Any,
        *,
        param_space: Mapping[str, Any] | None = None,
        tune_config: TuneConfig | None = None,
        run_config: RunConfig | None = None,
    ) -> None:
        subject = Subject(trainable)
        settings = settings_of(RunConfig, run_config or subject.run_config)
        self._request = Request(subject, param_space or {}, settings_of(TuneConfig, tune_config), settings)
        self._restoring: _Restoring | None = None
        self._results: ResultGrid | None = None

    @classmethod
    def can_restore(cls, path: str | os.PathLike[str], storage_filesystem: object = None) -> bool:
        refuse_if(storage_filesystem, "storage_filesystem", USE_LOCAL_STORAGE)
        return run_files.latest_sibling(local_path(path)) is not None

    @classmethod
    def restore(
        cls,
        path: str | os.PathLike[str],
        trainable: Any,
        resume_unfinished: bool = True,
        resume_errored: bool = False,
        restart_errored: bool = False,
        param_space: Mapping[str, Any] | None = None,
        storage_filesystem: object = None,
    ) -> Tuner:
        """A Tuner whose `fit` continues the run at `path`, with this trainable and the settings stored there.

        `resume_errored` continues errored trials from their checkpoints; `restart_errored` starts them over.
        """
        refuse_if(storage_filesystem, "storage_filesystem", USE_LOCAL_STORAGE)
        run = local_path(path)
        latest = run_files.latest_sibling(run)
        # Where something else had that name, the run was started beside it.
        if latest and not run_files.holds_search(run):
            run = latest
        run_files.read_settings(run)
        if latest != run:
            note(f"restoring {run}, though a later run of that name is in {latest}.")
        flags = driver.resume_flags(
            unfinished=resume_unfinished, errored=resume_errored, restart_errored=restart_errored
        )
        tuner = cls(trainable)
        tuner._restoring = _Restoring(run, param_space, flags)
        return tuner

    def fit(self) -> ResultGrid:
        """Runs a new search, or the restored one. After Ctrl-C it returns the results so far."""
        request, restoring = self._request, self._restoring
        reporter = request.run_config.progress_reporter
        if restoring:
            search = run_files.read_search(restoring.run)
            replan_search(search, request.subject, restoring.param_space)
            outcome = driver.resume(search, request.subject, reporter, restoring.flags)
        else:
            search = plan_search(request, run_directory(request))
            outcome = driver.start(search, request.subject, reporter)
        self._results = ResultGrid(ExperimentAnalysis(search.run, trials=outcome.trials))
        return self._results

    def get_results(self) -> ResultGrid:
        """Those of the last `fit`, or of the restored run as it stands. It runs no trial."""
        if self._results is not None:
            return self._results
        if self._restoring is None:
            raise RuntimeError("this Tuner has no results yet. Call fit(), or make it with Tuner.restore.")
        return ResultGrid(ExperimentAnalysis(self._restoring.run))
