"""`why` tells each kind of story, and the commands that it gives do what it says."""

import os
import subprocess

import gpu_harness
import pytest
from fake_gpus import GiB
from harness import BIN, column, cue, curves, strict_json


def why(search, trial):
    return search.perdure("why", search.dir, trial).out


def follow(search, trial, purpose):
    advice = strict_json(search.perdure("why", search.dir, trial, "--json").out)["advice"]
    (command,) = [each["command"] for each in advice if purpose in each["purpose"]]
    env = {**search.env, "PATH": os.pathsep.join([str(BIN), search.env["PATH"]])}
    return subprocess.run(["sh", "-c", command], env=env, check=True, capture_output=True, text=True).stdout


@pytest.mark.sanitized
def test_an_errored_trial_names_its_checkpoint_its_error_and_the_way_on(search):
    search.dir = search.folder / "my 'run'"
    search.define(
        cue("raise", at=4), space={"epochs": 4}, failure={"max_failures": 1}, checkpoints={"every": 2}
    )
    search.run(status=1)
    text = why(search, 0)
    assert text.startswith("Trial 0 is errored at step 3, with loss 0.333333 (1st of 1).")
    assert "It has had 2 failures, and max_failures allows 1." in text
    assert "Attempt 2 started, from the checkpoint of step 2 (0.1.2), so 1 step ran again." in text
    assert text.count("RuntimeError: failing on cue") >= 3
    assert "attempt 2 on stderr" in follow(search, 0, "output")
    search.script()
    follow(search, 0, "retry it from step 2")
    assert "It was opened again" in why(search, 0)
    assert search.trial()["state"] == "completed"


def test_a_rung_is_named_with_its_cutoff(search):
    scheduler = {"type": "asha", "max_t": 2, "reduction_factor": 2}
    search.define(space=curves("1 1 1 1", "3 3 3 3"), scheduler=scheduler)
    search.run()
    text = why(search, 1)
    assert "at the rung training_iteration 1, loss 3 is worse than the cutoff 1 from 1 earlier trial" in text
    assert "which is 2nd of 2 there now" in text
    follow(search, 0, "for longer")
    assert column(search.trials(), "step") == [4, 1]


def test_a_trial_that_waits_says_for_what(search):
    search.define(
        cue("wait", at=2, trial=0),
        cue("wait", at=2, trial=2),
        cue("raise", at=1, trial=1, attempt=1),
        num_samples=3,
        failure={"max_failures": 0},
    )
    command = search.start_until_waiting(trials=2, cpus=2)
    search.perdure("retry", search.dir, 1)
    assert "It waits for room: it needs 1 CPU. Trials 0 and 2 are running." in why(search, 1)
    assert "Attempt 1 has been running for" in why(search, 0)
    command.kill()
    assert "It waits for a resume" in why(search, 1)
    assert "Attempt 1 was interrupted at step 1" in why(search, 0)
    search.open_gate()
    follow(search, 1, "Continue the run")
    assert column(search.trials(), "state") == ["completed"] * 3


def test_a_hung_trial_is_offered_more_time(search):
    search.define(cue("wait", at=2, attempt=1), failure={"max_failures": 0, "hang_timeout": "1s"})
    search.run(status=1)
    assert "Attempt 1 hung" in why(search, 0)
    follow(search, 0, "without a timeout")
    assert search.trial()["state"] == "completed"


def test_an_oom_names_the_neighbour_that_caused_it(search, gpus):
    gpus.add(24 * GiB)
    cues = [
        cue("wait", at=4, trial=0, gate="greed"),
        cue("take", at=4, trial=0, gib=22),
        cue("wait", at="end", trial=0),
        cue("wait", at="start", trial=1, gate="victim"),
    ]
    gpu_harness.define(search, gpus, *cues, kind="raw", num_samples=2)
    command = search.start_until_waiting(trials=2, cpus=2)
    search.open_gate("greed")
    search.wait_for_waiting(command, 3)
    search.open_gate("victim")
    command.wait_until(lambda: search.events("attempt_ended"), "the victim runs out")
    search.open_gate()
    command.finish()
    text = why(search, 1)
    assert "Attempt 1 ran out of GPU memory" in text
    assert "That was not charged." in text
    assert "Trial 0 shared the GPU, with a lease of" in text
    assert "peaked above it, at 23.3 GiB" in text


def test_a_trial_above_its_own_limit_is_offered_none(search, gpus):
    gpus.add(24 * GiB)
    gpu_harness.define(search, gpus, space={"gib": 6}, resources={"gpus": 1, "gpu_memory": "2GiB"})
    search.run(status=1)
    assert "No other trial of this run was on the GPU." in why(search, 0)
    follow(search, 0, "without its memory limit")
    assert search.trial()["state"] == "completed"


def test_no_escape_sequence_gets_through(search):
    program = search.sdk_program('raise ValueError("\\x1b]0;title\\x07" + trial.params["x"])')
    search.define(command=program, space={"x": "\x1b[2J"}, failure={"max_failures": 0})
    search.run(status=1)
    text = why(search, 0)
    assert "\x1b" not in text
    assert r"x=\x1b[2J" in text
    assert "has no trial 1" in search.perdure("why", search.dir, 1, status=2).err
