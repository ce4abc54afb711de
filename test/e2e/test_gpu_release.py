"""Memory that is not back when the next trial is due, and memory that is somebody else's."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from fake_gpus import GiB
from gpu_harness import (
    define,
    each_source_of_figures,
    leases,
    outcomes,
    shown_and_hidden,
)
from harness import column, cue

FOR_EVER = 3600


@each_source_of_figures
def test_descendants_are_killed_and_late_memory_is_waited_for(search, gpus, kind, pids):
    gpus.add(8 * GiB, pids=pids, release_delay=0.3)
    define(search, gpus, cue("daemon", at="end"), kind=kind, space={"gib": 6}, num_samples=3)
    search.run()
    assert list(map(outcomes, search.trials())) == [["completed"]] * 3
    assert search.processes() == {}


@shown_and_hidden
def test_memory_is_leased_as_soon_as_it_is_back(search, gpus, pids):
    card = gpus.add(8 * GiB, pids=pids, release_delay=FOR_EVER)
    define(search, gpus, space={"gib": 6}, num_samples=2)
    command = search.start()
    command.wait_until(lambda: search.diary("ended") and search.events("attempt_ended"), "the first ends")
    assert len(search.diary("started")) == 1
    back_at = time.time()
    card.give_back()
    assert "withheld" not in command.finish().out
    (second,) = search.trials()[1]["attempts"]
    assert back_at < second["started_at"] < back_at + 5


def test_memory_that_stays_is_withheld_reported_and_looked_at_again(new_search, gpus):
    """Three cases at once, since giving up on the memory takes 15 seconds."""
    # A hidden stranger who crowds a trial out looks just like memory that the trial left behind.
    crowded_card, crowded = gpus.add(8 * GiB, pids="hidden"), new_search()
    define(crowded, gpus, cue("wait", at="start"), space={"gib": 4})
    crowded_out = crowded.start_until_waiting("--gpus", crowded_card.uuid)
    held = crowded_card.hold(6 * GiB)
    crowded.open_gate()

    runs = []
    for pids in ("shown", "hidden"):
        card, search = gpus.add(8 * GiB, pids=pids, leak_on_exit=3 * GiB), new_search()
        settings = {"space": {"gib": {"grid": [4, 2, 7]}}, "resources": {"gpu_memory": "all"}}
        define(search, gpus, cue("wait", at="end", trial=1), **settings)
        runs.append((card, search, search.start("--gpus", card.uuid)))
    for card, search, command in runs:
        search.wait_for_waiting(command, 1)
        command.wait_to_say("3.0 GiB of its 8.0 GiB withheld")
        assert column(search.status()["gpus"], "withheld") == [3 * GiB]
        card.set(leak_on_exit=0)
        card.give_back()
        command.wait_to_say("3.0 GiB back")
        search.open_gate()
        command.finish()
        trials = search.trials()
        assert [column(leases(trial), "bytes") for trial in trials] == [[8 * GiB], [5 * GiB], [8 * GiB]]
        assert column(search.status()["gpus"], "withheld") == [0]

    crowded_out.wait_to_say("gpu_oom")
    held.release()
    crowded_out.finish()
    assert outcomes(crowded.trial()) == ["gpu_oom", "completed"]


@pytest.fixture
def stranger():
    """A process that blocks signals, so that any sent to it stay to be seen."""
    code = "import signal, sys\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
    code += "print(flush=True)\nsys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        yield process


@shown_and_hidden
def test_a_stranger_keeps_its_memory_and_is_never_signalled(search, gpus, stranger, pids):
    card = gpus.add(8 * GiB, pids=pids)
    card.hold(3 * GiB, pid=stranger.pid)
    define(search, gpus, space={"gib": 3}, num_samples=3)
    out = search.run(cpus=3).out
    for trial in search.trials():
        assert outcomes(trial) == ["completed"]
        assert leases(trial)[0]["bytes"] <= 5 * GiB
    assert "withheld" not in out
    status = Path(f"/proc/{stranger.pid}/status").read_text()
    assert stranger.poll() is None
    assert "ShdPnd:\t0000000000000000" in status
    assert "(stopped)" not in status


@shown_and_hidden
def test_a_trial_waits_for_memory_that_a_stranger_took_meanwhile(search, gpus, pids):
    card = gpus.add(8 * GiB, pids=pids)
    define(search, gpus, cue("wait", at=2, trial=0), resources={"gpu_memory": "6GiB"}, num_samples=2)
    # The card is read at that report. A stranger first seen later would pass for memory on its way back.
    command = search.start_until_waiting()
    held = card.hold(5 * GiB)
    search.open_gate()
    command.wait_to_say("trial 1 waits for 6.0 GiB of GPU memory")
    assert len(search.diary("started")) == 1
    held.release()
    command.finish()
    assert column(search.trials(), "failures") == [0, 0]
