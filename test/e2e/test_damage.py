"""Damage to a run's files is reported, and `verify --repair` saves what it can."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import column, cue, story

TRIALS = 12


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def largest(search, pattern):
    return max((search.dir / "journal").glob(pattern), key=lambda path: path.stat().st_size)


def overwrite(file, at, replacement):
    data = bytearray(file.read_bytes())
    data[at : at + len(replacement)] = replacement
    file.write_bytes(data)


def flip(file, at):
    overwrite(file, at, bytes([file.read_bytes()[at] ^ 0x55]))


def headers_in(log):
    """Where each record of the first block begins."""
    data, at = log.read_bytes()[:32768], 0
    while at + 7 < len(data):
        yield at
        at += 7 + int.from_bytes(data[at + 4 : at + 6], "little")


@pytest.fixture
def finished(search):
    """Half of it is in a table, and half in the log."""
    search.define(space={"x": {"uniform": [0, 1]}}, num_samples=TRIALS // 2)
    search.run()
    search.resume("--set", f"num_samples={TRIALS}", "--cpus", 1)
    return search


def check_repair(search):
    """Returns what the repair said."""
    original = contents(search.dir / "journal")
    assert "is damaged" in search.perdure("verify", search.dir, status=70).out
    assert contents(search.dir / "journal") == original
    said = search.perdure("verify", search.dir, "--repair").out
    assert contents(search.dir / "damaged" / "journal") == original
    search.perdure("verify", search.dir)
    search.resume("--cpus", 1)
    assert column(search.trials(), "state").count("completed") == TRIALS
    search.perdure("verify", search.dir)
    return said


def test_a_sound_run_is_left_as_it_is(finished):
    before = contents(finished.dir / "journal")
    assert "36 of 36 checkpoints" in finished.perdure("verify", finished.dir).out
    finished.perdure("verify", finished.dir, "--repair")
    assert contents(finished.dir / "journal") == before


def test_a_live_run_can_be_verified_but_not_repaired(search):
    search.define(cue("wait", at=3))
    search.start_until_waiting()
    search.perdure("verify", search.dir)
    assert "is live" in search.perdure("verify", search.dir, "--repair", status=2).err


@pytest.mark.parametrize("cut", [1, 7, 300])
def test_a_torn_tail_recovers_by_itself(finished, cut):
    before = finished.outcome()
    log = largest(finished, "*.log")
    log.write_bytes(log.read_bytes()[:-cut])
    finished.perdure("verify", finished.dir)
    finished.resume("--cpus", 1)
    assert finished.outcome() == before


def test_a_log_that_has_gone_is_noticed(finished):
    largest(finished, "*.log").unlink()
    assert "trials/6" in finished.perdure("verify", finished.dir, status=70).out
    copy = shutil.copytree(finished.dir, finished.folder / "copy")
    for command in ("status", "best", "results"):
        assert "knows nothing of trials/6" in finished.perdure(command, copy).err
    assert "knows nothing of trials/6" in finished.perdure("resume", copy).out

    finished.perdure("verify", finished.dir, "--repair")
    assert (finished.dir / "damaged" / "6.1.1" / "total").exists()
    finished.perdure("verify", finished.dir)


def test_new_trials_do_not_inherit_the_files_of_lost_ones(search):
    body = """
        assert list(trial.dir.iterdir()) == []
        (trial.dir / "notes").touch()
        trial.report({"loss": 1}, lambda to: (to / "x").write_text(str(trial.params["x"])))
    """
    search.define(command=search.sdk_program(body), space={"x": 1})
    search.run()
    search.resume("--set", "num_samples=2")
    largest(search, "*.log").unlink()
    search.resume("--set", "num_samples=2", "--set", "space.x=2")
    assert (search.dir / "checkpoints" / "1.1.1" / "x").read_text() == "2"
    assert (search.dir / "damaged" / "1.1.1" / "x").read_text() == "1"


@pytest.mark.parametrize("num_to_keep", [None, 1])
def test_a_log_cut_within_an_attempt_costs_no_checkpoint(search, num_to_keep):
    search.define(space={"epochs": 20}, checkpoints={"num_to_keep": num_to_keep})
    search.run()
    last = Path(search.trial()["checkpoints"][-1]["path"]).name
    log = largest(search, "*.log")
    log.write_bytes(log.read_bytes()[: log.stat().st_size // 2])
    assert last in search.perdure("verify", search.dir, status=70).out
    assert "lost its end" in search.perdure("prune", search.dir, status=70).err
    assert "lost its end" in search.resume().out
    assert (search.dir / "damaged" / last / "total").exists()
    assert search.trial()["state"] == "completed"


def test_results_have_the_last_report_even_if_its_event_is_lost(search):
    search.define(space={"losses": "3 2 1"})
    search.run()
    log = largest(search, "*.log")
    last_report = search.events("reported")[-1]["number"]
    flip(log, log.read_bytes().index(b"event/%016x" % last_report))
    assert f"Lost: event {last_report}" in search.perdure("verify", search.dir, "--repair").out
    assert column(search.history(), "step") == [1, 2]
    (row,) = search.perdure("results", search.dir, "--format", "jsonl").out.splitlines()
    assert json.loads(row)["metrics"]["loss"] == 1


@pytest.mark.sanitized
@pytest.mark.parametrize("part", ["checksum", "length", "payload", "zeros"])
def test_damage_in_the_middle_of_the_log(search, part):
    search.define(space={"x": {"uniform": [0, 1]}, "epochs": 1}, num_samples=TRIALS)
    search.run()
    before = search.trials()
    log = largest(search, "*.log")
    at = list(headers_in(log))[30]
    if part == "zeros":
        overwrite(log, at, bytes(7))
    else:
        flip(log, at + {"checksum": 0, "length": 5, "payload": 40}[part])
    for command in ("status", "resume"):
        assert "verify DIR --repair" in search.perdure(command, search.dir, status=70).err
    assert re.search(r"Lost: events? \d+", check_repair(search))
    assert column(search.trials(), "params") == column(before, "params")


@pytest.mark.parametrize("name", ["CURRENT", "MANIFEST-*"])
@pytest.mark.parametrize(
    "harm", [lambda file: file.unlink(), lambda file: flip(file, 10)], ids=["gone", "flipped"]
)
def test_the_loss_of_the_databases_own_bookkeeping_loses_nothing(finished, name, harm):
    before = finished.outcome()
    harm(largest(finished, name))
    assert "Lost" not in check_repair(finished)
    assert finished.outcome() == before


def test_a_table_that_has_gone_costs_only_its_trials(finished):
    before = finished.trials()
    largest(finished, "*.sst").unlink()
    said = check_repair(finished)
    assert "Lost: trial 5, with its parameters" in said
    assert finished.trials()[6:TRIALS] == before[6:]
    assert (finished.dir / "damaged" / "5.1.1").exists()


@pytest.mark.parametrize("seed", range(8))
def test_damage_anywhere(finished, seed):
    dice = random.Random(seed)
    file = largest(finished, dice.choice(["*.sst", "*.log"]))
    for _ in range(dice.choice([1, 3])):
        overwrite(
            file, dice.randrange(int(file.stat().st_size * 0.8)), dice.randbytes(dice.choice([1, 2000]))
        )
    check_repair(finished)


@pytest.mark.sanitized
def test_a_damaged_checkpoint_is_set_aside_and_the_one_before_is_used(search):
    search.define(cue("raise", at=3, attempt=1), failure={"max_failures": 0})
    search.run(status=1)
    (search.dir / "checkpoints" / "0.1.3" / "total").write_text("rot")
    assert "of trial 0 at step 2" in search.perdure("verify", search.dir, status=70).out
    assert "Lost: checkpoint 0.1.3" in search.perdure("verify", search.dir, "--repair").out
    assert (search.dir / "damaged" / "0.1.3" / "total").read_text() == "rot"
    search.resume("--errored")
    assert story(search.trial()) == [(0, "error", True), (1, "completed", False)]
