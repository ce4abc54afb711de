"""`tune.run`, the older way to start or continue a search."""

from __future__ import annotations

import dataclasses
import datetime
import os
from collections.abc import Mapping, Sequence
from typing import Any

from .._unsupported import refuse_if
from ._core import driver, run_files
from ._core.arguments import explains_arguments, settings_of
from ._core.errors import TuneError
from ._core.experiment import Request, plan_continuation, plan_search, run_directory
from ._core.paths import local_path
from ._core.subject import Subject
from .analysis import ExperimentAnalysis
from .execution.placement_groups import PlacementGroupFactory
from .progress_reporter import CLIReporter
from .run_config import CheckpointConfig, FailureConfig, RunConfig
from .schedulers import TrialScheduler
from .search import ConcurrencyLimiter, Searcher
from .trainable import with_resources
from .tune_config import TuneConfig

_AFTER_AUTO = ("ERRORED", "RESTART_ERRORED", "ERRORED_ONLY", "RESTART_ERRORED_ONLY")


@explains_arguments
def run(
    run_or_experiment: Any,
    *,
    name: str | None = None,
    metric: str | None = None,
    mode: str | None = None,
    stop: Mapping[str, float] | None = None,
    time_budget_s: float | datetime.timedelta | None = None,
    config: Mapping[str, Any] | None = None,
    resources_per_trial: Mapping[str, Any] | PlacementGroupFactory | None = None,
    num_samples: int = 1,
    storage_path: str | os.PathLike[str] | None = None,
    storage_filesystem: object = None,
    search_alg: Searcher | ConcurrencyLimiter | None = None,
    scheduler: TrialScheduler | None = None,
    checkpoint_config: CheckpointConfig | Mapping[str, Any] | None = None,
    verbose: int | None = None,
    progress_reporter: CLIReporter | None = None,
    log_to_file: object = False,
    trial_name_creator: object = None,
    trial_dirname_creator: object = None,
    sync_config: object = None,
    export_formats: object = None,
    max_failures: int = 0,
    fail_fast: bool | str = False,
    restore: str | os.PathLike[str] | None = None,
    resume: bool | str | None = None,
    reuse_actors: bool = False,
    raise_on_failed_trial: bool = True,
    callbacks: Sequence[object] | None = None,
    max_concurrent_trials: int | None = None,
    keep_checkpoints_num: int | None = None,
    checkpoint_score_attr: str | None = None,
    checkpoint_freq: int = 0,
    checkpoint_at_end: bool = False,
    chdir_to_trial_dir: bool = True,
    local_dir: str | os.PathLike[str] | None = None,
    warm_start: bool = True,
) -> ExperimentAnalysis:
    """Takes the settings of `TuneConfig` and `RunConfig` as its own arguments.

    `resume=True` continues the latest run of that `name` with today's arguments, and "AUTO" does if there is
    one. After "AUTO", "+ERRORED" also continues errored trials and "+RESTART_ERRORED" starts them over; a
    further "_ONLY" stops the unfinished ones. `restore` is a checkpoint for every trial to start from.
    """
    refuse_if(export_formats, "export_formats", "Export the model from its checkpoint after the search.")
    flags = _resume_flags(resume)
    trainable = run_or_experiment
    subject = Subject(trainable)
    if resources_per_trial is not None:
        subject = Subject(with_resources(trainable, resources_per_trial))
    if restore is not None:
        subject.first_checkpoint = str(local_path(restore))
    tune_config = TuneConfig(
        mode,
        metric,
        search_alg,
        scheduler,
        num_samples,
        max_concurrent_trials,
        time_budget_s,
        chdir_to_trial_dir=chdir_to_trial_dir,
        warm_start=warm_start,
    )
    run_config = RunConfig(
        name=name,
        storage_path=storage_path or local_dir,
        storage_filesystem=storage_filesystem,
        failure_config=FailureConfig(max_failures, fail_fast),
        checkpoint_config=_checkpoint_config(
            checkpoint_config, keep_checkpoints_num, checkpoint_score_attr, checkpoint_freq, checkpoint_at_end
        ),
        sync_config=sync_config,
        verbose=verbose,
        stop=stop,
        callbacks=callbacks,
    )
    request = Request(subject, config or {}, tune_config, run_config)
    place = run_directory(request)
    earlier = run_files.latest_sibling(place) if resume else None
    if resume is True and earlier is None:
        raise ValueError(
            f'{place} holds no search to resume. Check `name`, or pass resume="AUTO" to start one.'
        )

    if earlier:
        search = plan_continuation(request, earlier)
        outcome = driver.resume(search, subject, progress_reporter, flags)
    else:
        search = plan_search(request, place)
        outcome = driver.start(search, subject, progress_reporter)
    failed = [trial for trial in outcome.trials if trial.status == trial.ERROR]
    if failed and raise_on_failed_trial and not outcome.interrupted:
        raise TuneError("Trials did not complete", failed) from failed[0].error
    return ExperimentAnalysis(search.run, trials=outcome.trials)


def _resume_flags(resume: bool | str | None) -> list[str]:
    if not isinstance(resume, str) or resume == "AUTO":
        return []
    errored = resume.removeprefix("AUTO+")
    refuse_if(
        errored == resume or errored not in _AFTER_AUTO,
        f"resume={resume!r}",
        f'Use True, "AUTO", or "AUTO+" and one of {", ".join(_AFTER_AUTO)}.',
    )
    restart = errored.startswith("RESTART")
    return driver.resume_flags(
        unfinished=not errored.endswith("_ONLY"), errored=not restart, restart_errored=restart
    )


def _checkpoint_config(
    given: CheckpointConfig | Mapping[str, Any] | None,
    keep: int | None,
    score: str | None,
    frequency: int,
    at_end: bool,
) -> CheckpointConfig:
    config = settings_of(CheckpointConfig, given)
    if score:
        order = "min" if score.startswith("min-") else "max"
        config = dataclasses.replace(
            config, checkpoint_score_attribute=score.removeprefix("min-"), checkpoint_score_order=order
        )
    return dataclasses.replace(
        config,
        num_to_keep=keep or config.num_to_keep,
        checkpoint_frequency=frequency or config.checkpoint_frequency,
        checkpoint_at_end=at_end or bool(config.checkpoint_at_end),
    )
