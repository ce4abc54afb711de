"""Data-parallel trials on one machine."""

import json
import signal
import sys
from pathlib import Path

import gpu_harness
import pytest
from fake_gpus import GiB
from harness import BIN, CHECKOUT, FINISHED, SCRIPTED_TRIAL, column, cue, story, strict_json

RANKED = [sys.executable, str(SCRIPTED_TRIAL.with_name("ranked.py"))]


def define(search, *cues, ranks=2, **settings):
    """One gang fills the one CPU that a search has by default."""
    resources = {"num_workers": ranks, "cpus": round(0.99 / ranks, 3)}
    search.define(*cues, **{"command": RANKED, "resources": resources, **settings})


def starts(search, attempt):
    entries = [entry for entry in search.diary("started") if entry["attempt"] == attempt]
    return sorted(entries, key=lambda entry: entry["rank"])


def files_in(checkpoint):
    root = Path(checkpoint["path"])
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


@pytest.mark.sanitized
def test_ranks_meet_by_torchruns_variables_and_only_rank_0_is_heard(search):
    define(search, cue("meet", at="start"), ranks=3)
    search.run()
    for rank, entry in enumerate(starts(search, 1)):
        env = entry["env"]
        assert (env["RANK"], env["LOCAL_RANK"], env["GROUP_RANK"]) == (str(rank), str(rank), "0")
        assert (env["WORLD_SIZE"], env["LOCAL_WORLD_SIZE"]) == ("3", "3")
        assert search.perdure("logs", search.dir, 0, "--rank", rank).out == f"rank {rank} of 3\n"
    assert len(set(column(search.diary("started"), "seed"))) == 1
    assert [row["metrics"]["loss"] for row in search.history()] == [1, 1 / 2, 1 / 3]
    assert len(search.trial()["attempts"][0]["ranks"]) == 3
    assert story(search.trial()) == [(0, "completed", False)]


def test_a_gang_of_one_can_also_meet(search):
    define(search, cue("meet", at="start"), ranks=1, failure={"max_failures": 0})
    search.run()
    assert search.diary("started")[0]["env"]["WORLD_SIZE"] == "1"


def test_the_scheduler_stops_all_ranks_at_one_step(search):
    asha = {"type": "asha", "max_t": 4, "grace_period": 2, "reduction_factor": 2}
    define(search, ranks=3, space={"x": {"grid": [0, 5]}, "epochs": 9}, scheduler=asha)
    search.run()
    told = sorted((entry["trial"], entry["step"], entry["rank"]) for entry in search.diary("stopped"))
    assert told == [(trial, step, rank) for trial, step in [(0, 4), (1, 2)] for rank in range(3)]
    assert [story(trial) for trial in search.trials()] == [[(0, "stopped", False)]] * 2


@pytest.mark.sanitized
@pytest.mark.parametrize("failing", [0, 2])
def test_one_rank_fails_and_all_restart_with_their_own_files_on_another_port(search, failing):
    define(search, cue("raise", at=3, rank=failing, attempt=1), ranks=3)
    printed = search.run().out
    assert story(search.trial()) == [(0, "error", True), (2, "completed", False)]
    assert search.trial()["failures"] == 1
    assert f": rank {failing} on " in printed

    totals = [1.5, 201.5, 401.5]
    assert column(starts(search, 2), "total") == totals
    assert column(starts(search, 2), "shards") == [dict(zip("012", totals))] * 3
    ports = [{entry["env"]["MASTER_PORT"] for entry in starts(search, attempt)} for attempt in (1, 2)]
    assert (len(ports[0]), len(ports[1]), len(ports[0] | ports[1])) == (1, 1, 2)


def test_a_checkpoint_that_one_rank_did_not_finish_is_not_used(search):
    define(search, cue("raise", at="save", rank=1, attempt=1))
    search.run()
    assert story(search.trial()) == [(0, "error", True), (0, "completed", False)]
    assert list((search.dir / "staging").iterdir()) == []


def test_rank_0_may_save_and_log_alone(search):
    define(search, cue("log", at=2, rank=0), cue("raise", at=3, rank=0, attempt=1), space={"savers": [0]})
    search.run()
    assert column(starts(search, 2), "total") == [1.5, 1.5]
    assert files_in(search.trial()["checkpoints"][-1]) == ["shards/0", "total"]
    assert [event["metrics"] for event in search.events("logged")] == [{"batch": 1}]


def test_a_follower_may_log_alone(search):
    """The leader does not go on until the follower has, as in a collective."""
    cues = cue("log", at=2, rank=1), cue("be seen", at=2, rank=1), cue("be noticed", at=2, rank=0)
    define(search, *cues)
    search.run()
    assert story(search.trial()) == [(0, "completed", False)]


def test_a_follower_that_outlives_a_finished_leader_is_ended(search):
    define(search, cue("wait", at="end", rank=1), failure={"hang_timeout": "3s"})
    search.run()
    assert story(search.trial()) == [(0, "completed", False)]


def test_the_cause_shown_is_not_that_of_a_rank_that_only_lost_its_connection(search):
    cues = cue("lose connection", at=2, rank=0), cue("be noticed", at=2, rank=1), cue("raise", at=2, rank=1)
    define(search, *cues, failure={"max_failures": 0})
    printed = search.run(status=1).out
    error = search.trial()["error"]
    assert error.startswith("rank 1 on ")
    assert error.endswith("KeyError: 'failing on cue'")
    assert "attempt-1-rank-1.log" in printed
    assert " 0 --rank 1\n" in search.perdure("status", search.dir).out


@pytest.mark.parametrize("slip", [cue("exit 0", at=2, rank=1), cue("report", at="end", rank=1)])
def test_ranks_that_report_unequally_often_fail_and_are_told_the_rule(search, slip):
    define(search, slip, failure={"max_failures": 0})
    search.run(status=1)
    assert story(search.trial()) == [(0, "error", True)]
    assert search.trial()["error"].startswith("rank 1 on ")
    assert "equally often" in search.trial()["error"]


def test_an_interrupted_gang_saves_and_resumes_with_more_ranks(search):
    define(search, cue("wait", at=2, attempt=1), checkpoints={"every": 100})
    command = search.start_until_waiting(trials=2)
    command.signal(signal.SIGINT)
    command.wait_to_say("the run is ending")
    search.open_gate()
    command.finish(75)
    search.resume("--cpus", 2, "--set", "resources.num_workers=3")
    assert story(search.trial()) == [(0, "interrupted", False), (2, "completed", False)]
    assert column(starts(search, 2), "total") == [1.5, 201.5, 1.5]


PRINTING = """
    import os, pathlib, signal, sys, time
    rank, endless = int(os.environ["RANK"]), sys.argv[1] == "endless"
    pathlib.Path(f"alive.{rank}").touch()
    while not os.path.exists(f"alive.{1 - rank}"):
        time.sleep(0.005)
    for step in (1, 2, 3):
        print(f"loss={100 * rank + step}")
    if endless:
        signal.pause()
"""


@pytest.mark.parametrize(("kind", "outcome"), [("finite", "completed"), ("endless", "stopped")])
def test_of_a_program_with_no_sdk_only_rank_0_is_read_and_all_are_stopped(search, kind, outcome):
    stop = {"training_iteration": 3} if kind == "endless" else None
    define(search, command=[*search.program(PRINTING), kind], parse={"loss": r"loss=(\S+)"}, stop=stop)
    search.run()
    assert [row["metrics"]["loss"] for row in search.history()] == [1, 2, 3]
    assert story(search.trial()) == [(0, outcome, False)]
    assert search.processes() == {}


ON_GPUS = """
    import json, torch
    held = torch.empty(2**30, dtype=torch.uint8, device="cuda")
    facts = {name: os.environ[name] for name in ("CUDA_VISIBLE_DEVICES", "PERDURE_GPUS")}
    facts["contexts"] = ["_context" in vars(each.card) for each in torch._C.allocators]
    print(json.dumps(facts))
    trial.report({"loss": 1})
"""


def test_each_rank_has_a_gpu_of_its_own_and_sees_them_all(search, gpus):
    cards = [gpus.add(24 * GiB) for _ in range(2)]
    resources = {"num_workers": 2, "cpus": 0.5, "gpu_memory": "2GiB"}
    gpu_harness.define(search, gpus, command=search.sdk_program(ON_GPUS), resources=resources)
    search.run()
    leased = [lease["uuid"] for rank in search.trial()["attempts"][0]["ranks"] for lease in rank["gpus"]]
    assert sorted(leased) == sorted(card.uuid for card in cards)
    for rank in (0, 1):
        assert json.loads(search.perdure("logs", search.dir, 0, "--rank", rank).out) == {
            "CUDA_VISIBLE_DEVICES": ",".join(leased),
            "PERDURE_GPUS": str(rank),
            "contexts": [rank == 0, rank == 1],
        }


@pytest.mark.parametrize("each", [{"cpus": 0.6}, {"cpus": 0.1, "gpu_memory": "1GiB"}])
def test_a_gang_that_can_never_fit_is_refused(search, gpus, each):
    gpus.add(24 * GiB)
    gpu_harness.define(search, gpus, command=RANKED, resources={"num_workers": 2, **each})
    assert "num_workers" in search.run(status=2).err
    assert not search.dir.exists()


def test_a_gang_can_be_drilled(search):
    define(search, space={"epochs": 5})
    assert strict_json(search.perdure("drill", search.file, "--json").out)["verdict"] == "resumes_correctly"
    assert column(starts(search, 2), "rank") == [0, 1]


def run_example(search, name, command):
    search.file = CHECKOUT / "examples" / name / "experiment.yaml"
    del search.env["PYTHONPATH"]
    options = ["--set", "num_samples=4", "--set", f"command={json.dumps(list(map(str, command)))}"]
    # One at a time, also while the first waits for its retry, so that ASHA meets the trials in one order.
    search.start(*options, "--set", "max_concurrent_trials=1", cpus=2).finish(patience=600)
    return search


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "command"), [("ddp", [sys.executable, "train.py"]), ("ddp_libtorch", [BIN / "ddp_trial"])]
)
def test_an_example_learns_and_a_killed_rank_changes_nothing(new_search, name, command):
    if not Path(command[0]).exists():
        pytest.skip("ddp_trial is built only where LibTorch has Gloo's headers")
    calm = run_example(new_search(), name, command)
    assert [trial["state"] in FINISHED for trial in calm.trials()] == [True] * 4
    assert min(column(calm.trials(), "step")) < calm.best()["step"]
    assert calm.best()["metrics"]["accuracy"] > 0.9
    assert len(calm.best()["checkpoints"]) in (2, 3)

    saboteur = [sys.executable, SCRIPTED_TRIAL.with_name("saboteur.py")]
    troubled = run_example(new_search(), name, [*saboteur, *command])
    assert story(troubled.trials()[0]) == [(0, "crashed", True), (2, "stopped", False)]
    assert troubled.events("attempt_ended")[0]["detail"].startswith("rank 1 on ")
    assert troubled.outcome()["reports"] == calm.outcome()["reports"]
