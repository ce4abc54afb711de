"""`pause`, `stop` and `retry`, from another terminal."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN, column, cue, story
from processes import wait_until

NOBODY = 65534


def steer(search, verb, *arguments, status=0):
    return search.perdure(verb, search.dir, *arguments, status=status)


def await_state(search, command, trial, state):
    def has_it():
        return column(search.trials(), "state")[trial : trial + 1] == [state]

    command.wait_until(has_it, f"trial {trial} is {state}")


def two_trials_at_gates(search, *cues, **settings):
    """Trial 0 waits at the gate before its second report, and trial 1 at the second gate."""
    gates = cue("wait", at=2, trial=0), cue("wait again", at=2, trial=1)
    search.define(*gates, *cues, num_samples=2, **settings)
    command = search.start_until_waiting(cpus=2)
    command.wait_until(lambda: search.diary("waiting again"), "the other trial reaches its gate")
    return command


def finish(search, command, status=0):
    search.open_gate("second gate")
    return command.finish(status)


@pytest.mark.sanitized
def test_a_paused_trial_checkpoints_and_a_retry_continues_it(search):
    command = two_trials_at_gates(search, checkpoints={"every": 100})
    assert "trial 0 pauses once it has saved a checkpoint" in steer(search, "pause", 0).out
    search.open_gate()
    steer(search, "pause", 0, "--wait")
    assert column(search.trials(), "state") == ["paused", "running"]
    assert "paused by the user" in steer(search, "why", 0).out
    assert "trial 0 continues" in steer(search, "retry").out
    finish(search, command)
    paused, other = search.trials()
    assert story(paused) == [(0, "paused", False), (2, "completed", False)]
    assert paused["metrics"] == other["metrics"]
    assert not (search.dir / "orders").exists()


def test_a_stopped_trial_stays_so_until_it_is_named(search):
    command = two_trials_at_gates(search)
    steer(search, "stop", 0, "--now", "--wait")
    assert "nothing to retry" in steer(search, "retry").out
    finish(search, command)
    search.resume("--errored")
    stopped = search.trials()[0]
    assert (stopped["state"], stopped["stop"]["reason"], stopped["step"]) == ("stopped", "user", 1)
    search.open_gate()
    search.resume("--trial", 0)
    assert story(search.trials()[0]) == [(0, "stopped", False), (1, "completed", False)]


def test_an_errored_trial_is_retried_while_the_run_goes_on(search):
    command = two_trials_at_gates(search, cue("raise", at=3, trial=0, attempt=1), failure={"max_failures": 0})
    search.open_gate()
    await_state(search, command, 0, "errored")
    assert "perdure retry" in steer(search, "status").out
    assert "trial 0 continues from step 2" in steer(search, "retry").out
    finish(search, command)
    assert story(search.trials()[0]) == [(0, "error", True), (2, "completed", False)]


@pytest.mark.sanitized
def test_pausing_the_whole_run_leaves_it_resumable(search):
    search.define(cue("wait", at=2), num_samples=2)
    command = search.start_until_waiting()
    assert "perdure resume" in steer(search, "pause").out
    search.open_gate()
    assert "it was paused" in command.finish(75).out
    assert search.status()["end_reason"] == "paused"
    search.resume()
    assert story(search.trials()[0]) == [(0, "interrupted", False), (2, "completed", False)]
    assert column(search.trials(), "state") == ["completed"] * 2


def test_stopping_the_whole_run_finishes_it_with_the_best_so_far(search):
    search.define(cue("wait", at=2), num_samples=50)
    command = search.start_until_waiting()
    steer(search, "stop", "--now", "--wait")
    assert "Best trial: 0 (stopped by the user at step 1)" in command.finish().out
    status = search.status()
    assert (status["state"], status["end_reason"]) == ("finished", "stopped")
    assert set(column(status["trials"], "state")) == {"stopped"}


def test_a_run_with_only_paused_trials_ends_and_a_resume_releases_them(search):
    search.define(cue("wait", at=2, attempt=1))
    command = search.start_until_waiting()
    steer(search, "pause", 0, "--now")
    assert "only paused trials are left" in command.finish(75).out
    search.resume()
    assert (search.trial()["state"], search.trial()["failures"]) == ("completed", 0)


@pytest.mark.parametrize("ids", [[0], []])
def test_an_order_that_was_answered_survives_a_kill(search, ids):
    search.define(cue("wait", at=2))
    command = search.start_until_waiting()
    steer(search, "stop", *ids)
    command.kill()
    assert search.trial()["state"] == "stopped"
    assert "--skip-unfinished" not in steer(search, "stop", *ids, status=2).err
    search.resume()
    assert (search.trial()["state"], len(search.trial()["attempts"])) == ("stopped", 1)


def test_keep_trials_spares_what_a_retry_needs(search):
    command = two_trials_at_gates(search, checkpoints={"keep_trials": 1})
    steer(search, "stop", "--now")
    command.finish()
    assert [len(trial["checkpoints"]) for trial in search.trials()] == [1, 1]


def test_pausing_a_run_says_what_cannot_be_saved(search):
    search.define(cue("wait", at=2), space={"saves": False})
    command = search.start_until_waiting()
    assert "1 running trial will start over" in steer(search, "pause").out
    command.finish(75)


def test_orders_that_cannot_be_followed_say_why(search):
    search.define(cue("wait", at=2, trial=1), num_samples=2, space={"saves": False})
    command = search.start_until_waiting()
    assert "has no trial 9" in steer(search, "stop", 1, 9, status=2).err
    refusals = steer(search, "pause", 0, 1, status=1).err
    assert "trial 0 is completed already" in refusals
    assert "trial 1 has offered no checkpoint" in refusals
    search.open_gate()
    command.finish()
    assert column(search.trials(), "state") == ["completed"] * 2
    assert "nothing to pause" in steer(search, "pause", status=2).err
    assert f"perdure resume {search.dir} --trial 1" in steer(search, "retry", 1, status=2).err


def test_an_order_for_a_run_that_dies_is_withdrawn(search):
    search.define(cue("wait", at=2))
    command = search.start_until_waiting()
    orders = search.dir / "orders"
    command.wait_until(orders.exists, "the run takes orders")
    command.process.send_signal(signal.SIGSTOP)
    sender = search.launch("stop", search.dir)
    sender.wait_until(lambda: list(orders.glob("*.order")), "the order is posted")
    command.kill()
    assert "nothing was changed" in sender.finish(2).err
    (orders / "left.order").write_text('[{"verb": "stop"}]')
    search.open_gate()
    search.resume()
    assert search.trial()["state"] == "completed"


def post(search, text, owner=-1):
    """Leaves a letter as another program might, and returns the run's answer."""
    orders = search.dir / "orders"
    wait_until(orders.exists, "the run takes orders")
    (orders / "1.answer").unlink(missing_ok=True)
    (orders / "draft").write_text(text)
    os.chown(orders / "draft", owner, -1)
    (orders / "draft").rename(orders / "1.order")
    wait_until((orders / "1.answer").exists, "the run answers")
    (answer,) = json.loads((orders / "1.answer").read_text())
    return answer


def test_nonsense_in_the_mailbox_harms_nothing(search):
    search.define(cue("wait", at=2))
    command = search.start_until_waiting()
    for text in ["", "[1]", '[{"verb": "stop", "trial": -1}]', '[{"verb": "stop"}, {"verb": "dance"}]']:
        assert not post(search, text)["accepted"]
    shutil.rmtree(search.dir / "orders")
    assert "running already" in steer(search, "retry", 0).out
    search.open_gate()
    command.finish()
    assert search.trial()["state"] == "completed"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_only_the_owner_can_steer(search):
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        search.dir = Path(public, "run")
        search.define(cue("wait", at=2))
        command = search.start_until_waiting()
        assert "owner" in post(search, '[{"verb": "stop"}]', owner=NOBODY)["detail"]
        arguments = [shutil.copy(BIN / "perdure", public), "stop", search.dir]
        stranger = subprocess.run(
            arguments, user=NOBODY, capture_output=True, text=True, check=False, cwd=public
        )
        assert (stranger.returncode, stranger.stderr) == (
            2,
            "perdure: only the run's owner, root, can steer it.\n",
        )
        search.open_gate()
        command.finish()
        assert search.trial()["state"] == "completed"
