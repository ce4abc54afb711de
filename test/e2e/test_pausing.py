"""Schedulers that pause trials: population-based training, and ASHA with promotion."""

import signal
import sys
from pathlib import Path

import pytest
from harness import SCRIPTED_TRIAL, column, cue, curves, story, strict_json
from processes import attempts_among

pytestmark = pytest.mark.sanitized

RATES = {"uniform": [0.1, 1]}
PBT = {
    "type": "pbt",
    "time_attr": "training_iteration",
    "perturbation_interval": 2,
    "hyperparam_mutations": {"lr": RATES},
}
PROMOTE = {"type": "asha", "promote": True, "max_t": 4, "grace_period": 1, "reduction_factor": 2}


def define_population(search):
    search.define(
        command=[sys.executable, str(SCRIPTED_TRIAL.with_name("heir.py"))],
        space={"lr": RATES, "epochs": 8},
        num_samples=5,
        points_to_evaluate=[{"lr": 0.95}],
        scheduler=PBT,
        checkpoints={"num_to_keep": 1},
    )


def lineage(search, *trial):
    return strict_json(search.perdure("lineage", search.dir, *trial, "--json").out)


def trail_of(schedule):
    return [
        [segment["trial"], step + 1, segment["params"]["lr"]]
        for segment in schedule
        for step in range(segment["from_step"], segment["to_step"])
    ]


def test_a_population_larger_than_the_machine_inherits_weights_across_a_kill(search):
    define_population(search)
    killed = search.start_until_waiting(cpus=2)
    killed.kill()
    search.wait_for_no_processes()
    before = search.events("trial_woken")
    search.open_gate()
    search.resume("--cpus", 2)

    trials = search.trials()
    assert [(trial["state"], trial["step"], trial["failures"]) for trial in trials] == [
        ("completed", 8, 0)
    ] * 5
    assert search.events("trial_woken")[: len(before)] == before
    assert all(
        row["metrics"]["trail"][-1][1:] == [row["step"], row["params"]["lr"]] for row in search.history()
    )

    trails = [trial["metrics"]["trail"] for trial in trials]
    assert [trail_of(lineage(search, trial["id"])["schedule"]) for trial in trials] == trails
    assert any(trail[0][0] != trail[-1][0] for trail in trails)

    told = lineage(search)
    assert told["trial"] == search.best()["id"]
    assert len(told["clonings"]) == sum(bool(event["clone"]) for event in search.events("trial_woken"))
    assert all(0.1 <= cloning["params"]["lr"] <= 1 for cloning in told["clonings"])
    assert any("lr" in cloning["changes"] for cloning in told["clonings"])

    assert all(len(trial["checkpoints"]) <= 2 for trial in trials)  # The best and the latest.
    kept = {Path(checkpoint["path"]) for trial in trials for checkpoint in trial["checkpoints"]}
    assert kept == {path.parent for path in search.dir.glob("checkpoints/*/trail")}


def test_a_population_can_be_simulated_and_loses_no_work_by_pausing(search):
    define_population(search)
    forecast = strict_json(search.perdure("simulate", search.file, "--cpus", 2, "--json").out)
    assert (forecast["trials"]["completed"], forecast["work_lost"]) == (5, 0)
    assert forecast["pauses"] > forecast["clonings"] > 0


def test_a_populations_program_can_be_drilled(search):
    define_population(search)
    search.perdure("drill", search.file, "--steps", 3, "--kills", 1)


def interrupt_with_two_paused(search):
    """Trial 0 has been promoted once by then, and trial 1 never."""
    losses = curves("2 2 2 2", "4 4 4 4", "1 1 1 1", "3 3 3 3")
    search.define(cue("wait", trial=2, at="start"), space=losses, scheduler=PROMOTE)
    command = search.start_until_waiting()
    assert [(trial["state"], trial["step"]) for trial in search.trials()] == [
        ("paused", 2),
        ("paused", 1),
        ("running", 0),
    ]
    assert len(attempts_among(search.processes())) == 1
    command.signal(signal.SIGINT)
    command.wait_to_say("the run is ending")
    search.open_gate()
    command.finish(status=75)
    assert column(search.trials(), "state")[:2] == ["paused", "paused"]


def test_promotion_continues_the_best_from_their_checkpoints_across_an_interruption(search):
    interrupt_with_two_paused(search)
    search.resume("--cpus", 1)
    trials = search.trials()
    assert [(trial["state"], trial["step"], trial["stop"]["reason"]) for trial in trials] == [
        ("stopped", 2, "scheduler"),
        ("stopped", 1, "scheduler"),
        ("stopped", 4, "max_t"),
        ("stopped", 1, "scheduler"),
    ]
    assert story(trials[0]) == [(0, "paused", False), (1, "paused", False)]
    assert [trial["metrics"]["total"] for trial in trials] == [2 + 2, 4, 1 + 1 + 1 + 1, 3]


def test_fifo_finishes_the_trials_that_another_scheduler_paused(search):
    interrupt_with_two_paused(search)
    search.resume("--set", "scheduler=fifo")
    trials = search.trials()
    assert column(trials, "state") == ["completed"] * 4
    assert [trial["metrics"]["total"] for trial in trials] == [8, 16, 4, 12]
    assert story(trials[1]) == [(0, "paused", False), (1, "completed", False)]


def test_only_the_scheduler_that_fifo_replaced_can_come_back(search):
    search.define(space={"lr": RATES, "epochs": 2}, num_samples=2, scheduler={"type": "asha", "max_t": 2})
    search.run()
    search.resume("--set", "scheduler=fifo")
    search.resume()
    for scheduler, change in [("{type: median}", "asha -> median"), ("{type: asha, time_attr: x}", "-> x")]:
        refusal = search.resume("--set", f"scheduler={scheduler}", status=2).err
        assert f"{change} (from before the change to fifo)" in refusal
    search.resume("--set", "scheduler={type: asha, max_t: 4}")


@pytest.mark.parametrize("scheduler", [PBT, PROMOTE], ids=["pbt", "promote"])
def test_a_program_that_cannot_save_ends_the_run_and_the_advice_works(search, scheduler):
    search.define(space={"lr": RATES, "epochs": 4, "saves": False}, num_samples=3, scheduler=scheduler)
    result = search.run(status=1)
    assert "trial 0 offered no checkpoint" in result.out
    assert f"perdure resume {search.dir} --set scheduler=fifo\n" in result.out
    assert search.status()["end_reason"] == "cannot_save"
    search.resume("--set", "scheduler=fifo")
    assert column(search.trials(), "state") == ["completed"] * 3
