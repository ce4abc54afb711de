"""Usage: with_optuna.py DIRECTORY. Trials are threads, and the study is kept in a journal file."""

from __future__ import annotations

import itertools
import os
import sys

import optuna

from overhead_bench.programs import workload


def objective(trial: optuna.Trial) -> float:
    steps = itertools.count()
    return workload.train(trial.suggest_float("x", 0, 1), lambda row: trial.report(row["loss"], next(steps)))


optuna.logging.set_verbosity(optuna.logging.ERROR)
backend = optuna.storages.journal.JournalFileBackend(os.path.join(sys.argv[1], "study.log"))
study = optuna.create_study(
    study_name="run",
    storage=optuna.storages.JournalStorage(backend),
    sampler=optuna.samplers.RandomSampler(),
    load_if_exists=True,
)
study.optimize(objective, n_trials=workload.TRIALS, n_jobs=min(2, workload.TRIALS))
