"""Ctrl-C and SIGTERM end a run in a state that resumes, and no trial pays for it."""

import signal
import time

import pytest
from harness import TIME_TO_START, column, cue, story
from processes import attempts_among, signal_each

pytestmark = pytest.mark.sanitized

INTERRUPTED = (0, "interrupted", False)


def interrupt(search, command, number=signal.SIGINT):
    command.signal(number)
    command.wait_until(lambda: search.events("run_ending"), "the signal is noticed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_signal_takes_a_checkpoint_at_the_next_report(search, number):
    search.define(
        cue("wait", at=3),
        space={"epochs": 5},
        num_samples=3,
        checkpoints={"every": 100},
        failure={"max_failures": 0},
    )
    command = search.start_until_waiting(trials=2, cpus=2)
    interrupt(search, command, number)
    search.open_gate()
    assert "resume" in command.finish(75).text
    status = search.status()
    assert status["state"] == "interrupted"
    assert [column(trial["checkpoints"], "step") for trial in status["trials"][:2]] == [[3], [3]]
    assert len(search.diary("started")) == 2

    search.resume()
    continued = [INTERRUPTED, (3, "completed", False)]
    assert [story(trial) for trial in search.trials()] == [continued, continued, [(0, "completed", False)]]


def test_the_second_signal_stops_at_once(search):
    search.define(
        cue("ignore SIGTERM", at=1), cue("spawn", at=1), cue("wait", at=2), failure={"shutdown_grace": "1h"}
    )
    command = search.start_until_waiting()
    interrupt(search, command)
    # A signal within 20 ms of the first is taken for its echo. That time began before it was noticed.
    time.sleep(0.025)
    command.signal(signal.SIGINT)
    command.finish(75)
    assert search.processes() == {}
    assert story(search.trial()) == [INTERRUPTED]


def test_the_grace_period_runs_out(search):
    search.define(cue("ignore SIGTERM", at=1), cue("wait", at=2), failure={"shutdown_grace": "0.2s"})
    command = search.start_until_waiting()
    command.signal(signal.SIGTERM)
    command.finish(75)
    assert search.processes() == {}
    assert story(search.trial()) == [INTERRUPTED]


def test_a_trial_that_cannot_save_is_not_waited_for(search):
    search.define(cue("wait", at=2), space={"saves": False}, failure={"shutdown_grace": "1h"})
    command = search.start_until_waiting()
    command.signal(signal.SIGINT)
    command.finish(75)
    assert story(search.trial()) == [INTERRUPTED]


def test_a_program_with_no_sdk_is_not_waited_for(search):
    program = search.program("import time; print('loss=1'); open('began', 'w'); time.sleep(600)")
    search.define(command=program, parse={"loss": r"loss=(\S+)"}, failure={"shutdown_grace": "1h"})
    command = search.start()
    command.wait_until((search.folder / "began").exists, "the program starts")
    command.signal(signal.SIGINT)
    command.finish(75)
    assert story(search.trial()) == [INTERRUPTED]


def test_log_takes_the_checkpoint_inside_a_long_step(search):
    program = search.sdk_program("""
        while not trial.checkpoint:
            trial.log({"batch": 1}, save=lambda folder: (folder / "place").write_text("mid-epoch"))
            open("began", "w")
            time.sleep(0.01)
        trial.report({"loss": 1, "place": (trial.checkpoint / "place").read_text()})
    """)
    search.define(command=program)
    command = search.start()
    command.wait_until((search.folder / "began").exists, "the trial logs")
    command.signal(signal.SIGINT)
    command.finish(75)
    search.resume()
    trial = search.trial()
    assert (trial["step"], trial["metrics"]["place"]) == (1, "mid-epoch")


def test_sigterm_to_every_process_at_once_is_not_charged(search):
    search.define(cue("wait", at=2), num_samples=2, failure={"max_failures": 0})
    command = search.start_until_waiting(trials=2, cpus=2)
    trials = [pid for pid, name in search.processes().items() if name.startswith("python")]
    signal_each([*trials, command.process.pid], signal.SIGTERM)
    command.finish(75)
    assert [story(trial) for trial in search.trials()] == [[INTERRUPTED]] * 2


def test_sigterm_to_one_trial_alone_is_a_crash(search):
    search.define(cue("wait", at=2, attempt=1))
    command = search.start_until_waiting()
    (trial,) = attempts_among(search.processes())
    signal_each([trial], signal.SIGTERM)
    command.finish()
    assert story(search.trial()) == [(0, "crashed", True), (1, "completed", False)]


def test_a_frozen_runtime_does_not_take_waiting_trials_for_hung(search):
    failure = {"max_failures": 0, "hang_timeout": f"{TIME_TO_START}s"}
    search.define(cue("wait", at=2), num_samples=4, failure=failure)
    command = search.start_until_waiting(trials=4, cpus=4)
    command.signal(signal.SIGSTOP)
    thaw = time.monotonic() + TIME_TO_START + 0.1
    search.open_gate()
    command.wait_until(lambda: time.monotonic() > thaw, "hang_timeout has passed")
    command.signal(signal.SIGCONT)
    command.finish()
    assert column(search.trials(), "failures") == [0] * 4
