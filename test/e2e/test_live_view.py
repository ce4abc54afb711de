"""The live view in a real pseudo-terminal, and the plain lines that stand for it elsewhere."""

import os
import re
import signal

import gpu_harness
import pytest
from fake_gpus import GiB
from harness import cue
from terminal import Terminal

COLOUR = rb"\x1b\[\d*m"
MOVEMENT = rb"\x1b\[(\d+A|J|K)"


def run_in_terminal(search, *flags, **window):
    return Terminal(search, "run", search.file, "--dir", "run", "--cpus", 2, *flags, **window)


def define_a_busy_search(search, **settings):
    """Trial 0 completes, trial 1 fails, and the other two wait."""
    cues = cue("raise", at=2, trial=1), cue("wait", at=2, trial=2), cue("wait", at=2, trial=3)
    defaults = {"space": {"x": {"grid": [1, 2, 3, 4]}, "epochs": 3}, "failure": {"max_failures": 0}}
    search.define(*cues, **{**defaults, **settings})


@pytest.mark.sanitized
def test_it_shows_the_run_in_place_and_gives_way_to_the_summary(search):
    define_a_busy_search(search)
    terminal = run_in_terminal(search)
    terminal.expect(
        "2/4 done, about", "2 running, 1 completed, 1 errored", "Recent failures", "perdure why run ID"
    )
    assert re.search(
        r"Best\n +trial +state +step +time +loss +x\n +0 +completed +3 +\S+ +1.33333 +1\n", terminal.text
    )
    assert re.search(r"trial 1 +\S+ ago +now errored +RuntimeError: failing on cue", terminal.text)
    assert re.search(r"RAM +[█░]+ .* #2.*, #3", terminal.text)
    assert re.search(COLOUR, terminal.written)
    frames = terminal.written.count(b"Recent failures")
    while terminal.written.count(b"Recent failures") < frames + 2:
        assert terminal.read()
    assert (terminal.text.count("Recent failures"), terminal.lines_scrolled_away) == (1, 0)
    search.open_gate()
    terminal.finish(1)
    assert "Recent failures" not in terminal.text
    assert "trial 1 attempt 1 failed" in terminal.text
    assert "Best trial: 0" in terminal.text


def test_it_fits_a_small_window_and_follows_a_resize(search):
    define_a_busy_search(search)
    terminal = run_in_terminal(search, columns=40, rows=10)
    terminal.expect("2 running, 1 completed, 1 errored", "Best", "perdure why")
    assert terminal.text.count("experiment  0:") == 1
    assert "Recent failures" not in terminal.text
    terminal.resize(120, 40)
    terminal.expect("now errored  RuntimeError: failing on cue")
    terminal.type("\x03")
    terminal.expect("Ending, as it was asked to stop")
    search.open_gate()
    terminal.finish(75)


def test_it_spares_what_the_shell_wrote_while_it_was_suspended(search):
    define_a_busy_search(search)
    terminal = run_in_terminal(search, rows=90)
    terminal.expect("2 running, 1 completed, 1 errored", "perdure why")
    terminal.process.send_signal(signal.SIGSTOP)
    os.waitpid(terminal.process.pid, os.WUNTRACED)
    terminal.type("echoed meanwhile\n")
    terminal.expect("echoed meanwhile")
    terminal.process.send_signal(signal.SIGCONT)
    search.open_gate()
    terminal.finish(1)
    assert "echoed meanwhile" in terminal.text


def test_no_color_and_users_text_leave_only_cursor_movements(search):
    nasty = "\x1b[31m\x1b]0;x\x07\x9b"
    define_a_busy_search(search, space={nasty: {"grid": [nasty, "漢字" * 30, "a\nb", "c"]}})
    terminal = run_in_terminal(search, NO_COLOR="1")
    terminal.expect("2 running, 1 completed, 1 errored", r"\x1b[31m", r"a\nb")
    search.open_gate()
    terminal.finish(1)
    assert not re.search(rb"[\x1b\x07]|\xc2\x9b", re.sub(MOVEMENT, b"", terminal.written))


def test_each_gpu_is_shown_with_those_who_hold_it(search, gpus):
    gpus.add(24 * GiB).hold(3 * GiB)
    gpus.add(1 * GiB)
    gpu_harness.define(
        search, gpus, cue("wait", at=2), num_samples=2, resources={"gpus": 1, "gpu_memory": "6GiB"}
    )
    terminal = run_in_terminal(search)
    terminal.expect("15.0 GiB of 24.0 GiB  #0 6.0 GiB, #1 6.0 GiB, others 3.0 GiB", "idle")
    watcher = Terminal(search, "watch", "run")
    watcher.expect("GPU 0", "#0 6.0 GiB, #1 6.0 GiB")
    search.open_gate()
    terminal.finish()
    watcher.finish()
    assert watcher.text.startswith("experiment: finished after")


@pytest.mark.parametrize(("flags", "variables"), [([], {"TERM": "dumb"}), (["--progress", "plain"], {})])
def test_a_terminal_may_get_plain_lines(search, flags, variables):
    search.define()
    terminal = run_in_terminal(search, *flags, **variables)
    terminal.finish()
    assert b"\x1b" not in terminal.written
    assert "trial 0 started" in terminal.text


def test_a_pipe_gets_a_line_at_each_interval_though_nothing_happens(search):
    define_a_busy_search(search)
    command = search.start("--progress-interval", 0.1, cpus=2)
    tally = r"\[0:\d\d:\d\d\] 2/4 done, about .* left: 2 running, 1 completed, 1 errored; "
    tally += r"best loss 1.33333 \(trial 0: x=1"
    command.wait_until(
        lambda: len(re.findall(tally, command.so_far().out)) >= 3, "it has summed up three times"
    )
    watcher = search.launch("watch", search.dir)
    watcher.wait_until(lambda: re.search(tally, watcher.so_far().out), "the watcher sums up")
    search.open_gate()
    assert "\x1b" not in command.finish(1).out + watcher.finish().out
    assert "from 0.1 to" in search.run("--progress-interval", "nan", status=2).err
