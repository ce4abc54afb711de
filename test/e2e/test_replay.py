"""`replay` runs one trial in the foreground, and changes nothing."""

import signal
import sys
from pathlib import Path

import pytest
from harness import SCRIPTED_TRIAL, column, cue
from terminal import Terminal


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def replay(search, *arguments, status=0):
    scratch = search.folder.parent / "scratch"
    scratch.mkdir(exist_ok=True)
    search.env["TMPDIR"] = str(scratch)
    result = search.perdure("replay", search.dir, *arguments, status=status)
    assert not list(scratch.iterdir())
    return result


@pytest.mark.sanitized
def test_it_fails_as_the_trial_did_and_leaves_the_run_as_it_was(search):
    search.define(cue("raise", at=3), space={"x": {"uniform": [0, 1]}}, failure={"max_failures": 0})
    search.run(status=1)
    before = contents(search.dir)
    assert "RuntimeError: failing on cue" in replay(search, 0, status=1).err
    search.script()
    result = replay(search, 0)
    assert result.out == "attempt 2 on stdout\n"
    assert "perdure: step 3: loss=" in result.err
    assert contents(search.dir) == before
    original, _, again = search.diary("started")
    assert (again["step"], again["params"], again["seed"]) == (2, original["params"], original["seed"])
    search.resume("--errored")
    replayed, real = search.diary("acknowledged")[-2:]
    assert replayed["metrics"] == real["metrics"]


def test_another_checkpoint_or_none_may_be_chosen(search):
    search.define()
    search.run()
    replay(search, 0, "--step", 1)
    replay(search, 0, "--fresh")
    assert column(search.diary("started"), "step") == [0, 1, 0]
    assert "It has those of 1, 2, 3" in replay(search, 0, "--step", 7, status=2).err
    Path(search.trial()["checkpoints"][-1]["path"], "total").write_text("9")
    assert "is not as it was saved" in replay(search, 0, status=2).err


def test_a_clone_has_the_parameters_that_it_had_then(search):
    scheduler = {
        "type": "pbt",
        "time_attr": "training_iteration",
        "perturbation_interval": 2,
        "hyperparam_mutations": {"x": {"uniform": [1, 9]}},
    }
    search.define(space={"x": {"grid": [1, 9]}, "epochs": 5}, scheduler=scheduler)
    search.run()
    cloned = search.trials()[1]
    assert cloned["params"]["x"] != 9
    for flags in ["--fresh"], ["--step", 1], []:
        replay(search, 1, *flags)
    assert [entry["params"]["x"] for entry in search.diary("started")[-3:]] == [9, 9, cloned["params"]["x"]]


def test_it_ends_at_the_trials_own_limit_and_saves_elsewhere(search):
    search.define(space={"epochs": 1000}, stop={"training_iteration": 3})
    search.run()
    search.script(cue("wait", at="save"))
    search.open_gate()
    assert "training_iteration reached 3" in replay(search, 0, "--step", 1).err
    assert len(search.diary("waiting")) == 2


def test_a_live_run_is_not_disturbed(search):
    search.define(cue("wait", at=3, attempt=1))
    command = search.start_until_waiting()
    assert "step 3" in replay(search, 0).err
    search.open_gate()
    command.finish()
    assert len(search.trial()["attempts"]) == 1


def test_a_program_with_no_sdk_gets_a_copy_of_its_folder(search):
    script = 'echo more >> "$1/notes"; echo loss=$(wc -l < "$1/notes")'
    search.define(command=["sh", "-c", script, "sh", "{trial_dir}"], parse={"loss": r"loss=(\S+)"})
    search.run()
    assert [replay(search, 0, *flags).out for flags in ([], [], ["--fresh"])] == [
        "loss=2\n",
        "loss=2\n",
        "loss=1\n",
    ]


def test_all_ranks_of_a_gang_run(search):
    command = [sys.executable, str(SCRIPTED_TRIAL.with_name("ranked.py"))]
    search.define(cue("meet", at="start"), command=command, resources={"num_workers": 2, "cpus": 0.4})
    search.run()
    result = replay(search, 0, "--step", 1)
    assert "rank 0 of 2" in result.out
    assert "rank 1 of 2" in result.out
    assert result.err.count("perdure: step 2") == 1


def test_another_command_takes_its_words_as_they_are(search):
    search.define(space={"x": 5})
    search.run()
    assert replay(search, 0, "--", "echo", "[a,b]", "--fresh", "{x}").out == "[a,b] --fresh 5\n"
    assert "it is not on PATH" in replay(search, 0, "--", "no-such-debugger", status=127).err


def test_ending_it_ends_the_program(search):
    search.define(cue("wait", at=1, attempt=2))
    search.run()
    command = search.launch("replay", search.dir, 0, "--fresh")
    command.wait_until(lambda: search.diary("waiting"), "the program waits")
    command.process.terminate()
    command.finish(128 + signal.SIGTERM)
    search.wait_for_no_processes()


def test_a_debugger_has_the_terminal_and_ctrl_c(search):
    body = """
        state = {"secret": 42}
        if trial.attempt > 1:
            breakpoint()
            print("sleeping", flush=True)
            while state["secret"]: time.sleep(0.01)
        trial.report({"loss": state["secret"]})
    """
    search.define(command=search.sdk_program(body))
    search.run()
    terminal = Terminal(search, "replay", search.dir, 0)
    terminal.expect("(Pdb)")
    terminal.type("continue\n")
    terminal.expect("\nsleeping")
    terminal.type("\x03")
    terminal.expect("Program interrupted")
    terminal.type("state.update(secret=0)\ncontinue\n")
    terminal.finish()
    assert "step 1: loss=0" in terminal.text
