"""How many trials run at once, and with how many threads."""

import itertools
import os

import pytest
from harness import cue

THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
VARIABLES = [*THREAD_VARIABLES, "CUDA_VISIBLE_DEVICES"]


def most_at_once(search):
    events = search.events("attempt_started", "attempt_ended")
    return max(itertools.accumulate(1 if event["type"] == "attempt_started" else -1 for event in events))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("cpus", "settings", "at_once"),
    [
        (3, {}, 3),
        (5, {"resources": {"cpus": 2}}, 2),
        (1.5, {"resources": {"cpus": 0.3}}, 5),
        (64, {"max_concurrent_trials": 2}, 2),
    ],
)
def test_trials_fill_the_cpus_and_no_more(search, cpus, settings, at_once):
    search.define(cue("wait", at=1), space={"epochs": 1}, num_samples=7, **settings)
    command = search.start_until_waiting(trials=at_once, cpus=cpus)
    search.open_gate()
    command.finish()
    assert most_at_once(search) == at_once


def test_the_affinity_mask_sets_the_number_of_cpus(search):
    search.define(cue("wait", at=1), num_samples=4, resources={"cpus": 0.5})
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        command = search.launch("run", search.file, "--dir", search.dir)
    finally:
        os.sched_setaffinity(0, allowed)
    search.wait_for_waiting(command, 2)
    search.open_gate()
    command.finish()
    assert most_at_once(search) == 2


def environment_of_a_trial(search, **settings):
    command = search.sdk_program(f"trial.report({{name: os.environ.get(name) for name in {VARIABLES}}})")
    search.define(command=command, metric=None, mode=None, **settings)
    for name in THREAD_VARIABLES:
        search.env.pop(name, None)
    search.run(cpus=4)
    return search.trial()["metrics"]


@pytest.mark.parametrize(("cpus", "threads"), [(0.5, "1"), (1, "1"), (3, "3")])
def test_thread_counts_follow_the_trials_cpus(search, cpus, threads):
    env = environment_of_a_trial(search, resources={"cpus": cpus})
    assert [env[name] for name in THREAD_VARIABLES] == [threads] * 3


def test_gpus_are_hidden(search):
    search.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert environment_of_a_trial(search)["CUDA_VISIBLE_DEVICES"] == ""


def test_the_experiments_env_has_the_last_word(search):
    wanted = {"OMP_NUM_THREADS": "7", "CUDA_VISIBLE_DEVICES": "0,1"}
    assert wanted.items() <= environment_of_a_trial(search, env=wanted).items()
