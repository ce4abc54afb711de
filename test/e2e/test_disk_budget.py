"""`checkpoints.disk_budget`, and `prune`."""

from pathlib import Path

import pytest
from harness import column, cue, curves, story

# Each checkpoint takes 1,000 bytes, and each report notes how many are on disk.
WEIGHTY = """
    for step in range(trial.step, 3):
        on_disk = len(os.listdir(trial.dir.parents[2] / "checkpoints"))
        loss = abs(trial.id - 2) + abs(step - 1) / 10
        trial.report({"loss": loss, "on_disk": on_disk}, lambda to: (to / "w").write_bytes(bytes(1000)))
        assert trial.id not in trial.params.get("failing", []) or trial.attempt > 1
"""


def kept(search):
    listed = [checkpoint for trial in search.trials() for checkpoint in trial["checkpoints"]]
    assert {Path(each["path"]) for each in listed} == set((search.dir / "checkpoints").iterdir())
    return [column(trial["checkpoints"], "step") for trial in search.trials()]


@pytest.mark.sanitized
def test_it_holds_across_the_run_and_keeps_the_best(search):
    search.define(command=search.sdk_program(WEIGHTY), num_samples=6, checkpoints={"disk_budget": "3kB"})
    search.run()
    assert sum(map(len, kept(search))) == 3
    assert search.best()["best_checkpoint"]["score"] == 0
    # One more may be on its way out.
    assert max(row["metrics"]["on_disk"] for row in search.history()) <= 4
    search.perdure("verify", search.dir)


def test_no_new_trial_starts_once_what_has_to_stay_fills_it(search):
    search.define(
        command=search.sdk_program(WEIGHTY),
        space={"failing": [0, 1, 2]},
        num_samples=5,
        failure={"max_failures": 0},
        checkpoints={"disk_budget": "3.5kB"},
    )
    assert "--set checkpoints.disk_budget=" in search.run(status=75).out
    assert (search.status()["end_reason"], kept(search)) == ("disk_budget", [[1], [1], [1]])

    search.resume("--errored", "--cpus", 1)
    assert [story(trial)[-1][:2] for trial in search.trials()] == [(1, "completed")] * 3 + [
        (0, "completed")
    ] * 2


def test_a_budget_that_comes_later_applies_at_once(search):
    search.define(command=search.sdk_program(WEIGHTY), num_samples=4)
    search.run()
    search.resume("--set", "checkpoints.disk_budget=1B")
    assert kept(search) == [[], [], [2], []]


def test_prune_applies_rules_afterwards(search):
    search.define(space=curves("3 2 4", "1 5 6", "9 8 7"))
    search.run()
    before = search.status()
    assert "keeps every checkpoint" in search.perdure("prune", search.dir).out
    rules = ("--set", "checkpoints.num_to_keep=1", "--set", "checkpoints.keep_trials=2")
    assert "Would remove 5 checkpoints" in search.perdure("prune", search.dir, "--dry-run", *rules).out
    assert search.status() == before

    assert "Removed 5 checkpoints" in search.perdure("prune", search.dir, *rules).out
    assert kept(search) == [[2, 3], [1, 3], []]
    assert search.status()["running_time"] == before["running_time"]
    search.perdure("verify", search.dir)
    assert "only `checkpoints`" in search.perdure("prune", search.dir, "--set", "seed=1", status=2).err


def test_prune_refuses_a_live_run_and_spares_what_a_dead_one_needs(search):
    search.define(cue("wait", at=3, attempt=1))
    command = search.start_until_waiting()
    assert "is live" in search.perdure("prune", search.dir, status=2).err
    command.kill()
    search.perdure("prune", search.dir, "--set", "checkpoints={disk_budget: 1B, keep_trials: 0}")
    search.resume()
    assert story(search.trial()) == [(0, "interrupted", False), (2, "completed", False)]
