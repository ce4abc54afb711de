"""Turns a Tuner's arguments into an experiment file."""

from __future__ import annotations

import datetime
import json
import math
import operator
import os
import random
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._metrics import unwrap_scalar
from ..._unsupported import USE_OUR_SCHEDULERS, USE_OUR_SEARCHERS, UnsupportedError, refuse_if
from ..run_config import CheckpointConfig, FailureConfig, RunConfig
from ..schedulers import FIFOScheduler, PopulationBasedTraining, TrialScheduler
from ..search import ConcurrencyLimiter, RandomSearch, Searcher
from ..tune_config import TuneConfig
from . import machine
from .mutations import without_functions
from .paths import local_path
from .run_files import Search, read_search, read_settings
from .space import Json, Space
from .space_changes import check_options
from .subject import Subject

#: The metric of a function that returns a bare number.
ANONYMOUS_METRIC = "_metric"
_NEVER = 10**9


@dataclass
class Request:
    subject: Subject
    param_space: Mapping[str, Any]
    tune_config: TuneConfig
    run_config: RunConfig


def run_directory(request: Request) -> Path:
    config = request.run_config
    name = config.name or f"{request.subject.name}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
    return local_path(local_path(config.storage_path or "~/ray_results") / name)


def plan_search(request: Request, run: Path) -> Search:
    tuning, subject = request.tune_config, request.subject
    searcher, limits = _searcher_and_limits(tuning)
    scheduler = _scheduler(tuning.scheduler)
    if searcher.space and searcher.space.keys() & request.param_space.keys():
        raise ValueError("a parameter is both in the searcher's space and in param_space. Keep it in one.")
    written = scheduler.hyperparam_mutations if isinstance(scheduler, PopulationBasedTraining) else None
    mutations = without_functions(written or {})
    objective = _objective(tuning, scheduler, searcher)
    _refuse_keys_of_attempts([*(request.run_config.stop or ()), scheduler.setting().get("time_attr")])
    space = Space(subject.own_space({**request.param_space, **(searcher.space or {})}), mutations)
    failure = request.run_config.failure_config or FailureConfig()
    document = {
        "name": run.name,
        "seed": _seed(searcher),
        "space": space.document,
        **(objective if "mode" in objective else {}),
        "num_samples": tuning.num_samples,
        "max_concurrent_trials": min(limits, default=None),
        "search": {"type": searcher.kind, **_present(startup_trials=searcher.startup_trials)},
        "points_to_evaluate": [each for point in searcher.points_to_evaluate for each in space.points(point)],
        "scheduler": {**scheduler.setting(), **_present(hyperparam_mutations=space.mutations or None)},
        "stop": _stop(request.run_config.stop or {}, tuning.time_budget_s),
        "resources": subject.resources(request.param_space) or {},
        # Ray runs every trial, however many fail.
        "failure": {
            "max_failures": failure.max_failures,
            "fail_fast": bool(failure.fail_fast),
            "max_startup_failures": -1,
        },
        "checkpoints": _checkpoints(request.run_config.checkpoint_config or CheckpointConfig(), subject),
        "warm_start": None if tuning.warm_start else False,
        "env": {},
    }
    setup = {
        "experiment": run.name,
        "metric": objective.get("metric"),
        "at_end": document["checkpoints"]["at_end"],
        "raises": isinstance(failure.fail_fast, str),
        "first_checkpoint": subject.first_checkpoint,
        "verbose": request.run_config.verbose != 0,
    }
    search = Search(run, _plain(_present(**document)), setup, space)
    _bind_to_this_process(search, subject)
    return search


def plan_continuation(request: Request, run: Path) -> Search:
    """All of today's arguments for the search in `run`, which keeps only its name and its seed."""
    search = plan_search(request, run)
    document, setup = read_settings(run)
    search.document.update(name=document["name"], seed=document["seed"])
    search.setup["experiment"] = setup["experiment"]
    try:
        earlier = read_search(run).space
    except (ImportError, AttributeError):  # It held something that the script no longer has.
        return search
    check_options(earlier, search.space)
    return search


def replan_search(search: Search, subject: Subject, param_space: Mapping[str, Any] | None) -> None:
    """Gives a stored search the trainable of today, with its resources, and perhaps a new space."""
    if param_space is not None:
        space = Space(subject.own_space(param_space), search.space.sources["mutations"])
        check_options(search.space, space)
        search.space = space
        search.document["space"] = space.document
    if resources := subject.resources(search.space.sources["param_space"]):
        search.document["resources"] = resources
    _bind_to_this_process(search, subject)


def _bind_to_this_process(search: Search, subject: Subject) -> None:
    """Trials are to import what this process can."""
    search.document["command"] = [sys.executable, "trial.py"]
    search.document["env"].update(machine.current().env)
    path = [os.path.abspath(entry) for entry in sys.path]
    search.setup.update(name=subject.name, path=path, cwd=os.getcwd(), resources=search.document["resources"])


def _present(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _plain(document: Json) -> Json:
    def as_number(value: object) -> object:
        if (number := unwrap_scalar(value)) is value:
            raise TypeError(f"a setting is {value!r}, where a number or a text is needed")
        return number

    return dict(json.loads(json.dumps(document, default=as_number)))


def _searcher_and_limits(tuning: TuneConfig) -> tuple[Searcher, list[int]]:
    searcher: object = tuning.search_alg or RandomSearch()
    limits = [tuning.max_concurrent_trials]
    while isinstance(searcher, ConcurrencyLimiter):
        limits.append(searcher.max_concurrent)
        searcher = searcher.searcher
    if not isinstance(searcher, Searcher):
        raise UnsupportedError(f"search_alg={searcher!r}", USE_OUR_SEARCHERS)
    return searcher, [limit for limit in (*limits, searcher.max_concurrent) if limit]


def _scheduler(given: object) -> TrialScheduler:
    if given is not None and not isinstance(given, TrialScheduler):
        raise UnsupportedError(f"scheduler={given!r}", USE_OUR_SCHEDULERS)
    return given or FIFOScheduler()


def _objective(tuning: TuneConfig, scheduler: TrialScheduler, searcher: Searcher) -> Json:
    objective = {}
    for key in ("metric", "mode"):
        given = [value for source in (tuning, scheduler, searcher) if (value := getattr(source, key))]
        refuse_if(
            any(not isinstance(value, str) or value != given[0] for value in given),
            f"more than one {key}, as in {given}",
            "Give one, in the TuneConfig. Several metrics can be combined in the training function.",
        )
        if given:
            objective[key] = given[0]
    if "mode" in objective:
        return {"metric": ANONYMOUS_METRIC, **objective}
    if not isinstance(scheduler, FIFOScheduler) or searcher.kind in ("tpe", "gp"):
        raise ValueError(
            'this scheduler or searcher needs an objective, as in TuneConfig(metric="loss", mode="min")'
        )
    return objective


def _refuse_keys_of_attempts(keys: list[Any]) -> None:
    for key in sorted({"iterations_since_restore", "time_since_restore"}.intersection(keys)):
        raise UnsupportedError(f"{key} as a limit", "Use training_iteration or time_total_s.")


def _seed(searcher: Searcher) -> int:
    if searcher.seed is not None:
        return operator.index(searcher.seed)
    # As in Ray, numpy.random.seed makes a search repeatable.
    numpy = sys.modules.get("numpy")
    return int(numpy.random.randint(2**31)) if numpy else random.randrange(2**31)


def _stop(rules: Mapping[str, float], budget: float | datetime.timedelta | None) -> Json:
    stop: Json = {}
    for key, value in rules.items():
        refuse_if(
            key in ("plateau", "target", "time_budget", "trial_time"),
            f"a stop rule for a metric named {key!r}",
            "Report it under another name.",
        )
        if isinstance(value, Mapping):
            raise ValueError(f'stop has a dict under {key!r}. Name a nested metric as "{key}/name".')
        # A report that says it is done always ends its trial.
        if key != "done" and value != math.inf:
            stop[key] = math.ceil(value) if key == "training_iteration" else value
    if budget is not None:
        stop["time_budget"] = budget.total_seconds() if isinstance(budget, datetime.timedelta) else budget
    return stop


def _checkpoints(config: CheckpointConfig, subject: Subject) -> Json:
    if not subject.is_class and (config.checkpoint_frequency or config.checkpoint_at_end):
        raise ValueError(
            "checkpoint_frequency and checkpoint_at_end are for Trainable classes. "
            "A function saves by passing checkpoint= to report()."
        )
    score = config.checkpoint_score_attribute
    return {
        "every": (config.checkpoint_frequency or _NEVER) if subject.is_class else 1,
        "at_end": not subject.is_class or config.checkpoint_at_end is not False,
        "num_to_keep": config.num_to_keep,
        "score_attribute": score or "training_iteration",
        "score_order": config.checkpoint_score_order if score else "max",
    }
