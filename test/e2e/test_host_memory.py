"""Host memory, with real allocations."""

import pytest
from fake_gpus import MiB
from gpu_harness import charges, define, most_at_once, outcomes
from harness import column, cue, story

each_way_to_enforce = pytest.mark.parametrize("cgroups", ["where delegated", "off"])


def define_on_host(search, gpus, *cues, memory="auto", cgroups="off", kind="raw", **settings):
    if cgroups == "off":
        search.env["PERDURE_CGROUPS"] = "off"
    define(search, gpus, *cues, kind=kind, resources={"memory": memory}, **settings)


def test_trials_are_admitted_by_their_memory_and_measured(search, gpus):
    define_on_host(
        search,
        gpus,
        cue("wait", at="end"),
        memory="200MiB",
        space={"host_mib": 60, "step_seconds": 0.025},
        num_samples=4,
    )
    command = search.start_until_waiting("--memory", "500MiB", trials=2, cpus=4)
    search.open_gate()
    command.finish()
    assert most_at_once(search) == 2
    for trial in search.trials():
        assert 60 * MiB < trial["attempts"][0]["host_peak"] < 120 * MiB


@each_way_to_enforce
@pytest.mark.parametrize("kind", ["raw", "bare"])
def test_a_trial_above_its_limit_is_ended_and_charged(search, gpus, kind, cgroups):
    cues = cue("take_host", at=1, trial=0, mib=200), cue("wait", at=1, trial=0)
    define_on_host(search, gpus, *cues, memory="100MiB", kind=kind, cgroups=cgroups, num_samples=2)
    search.run(status=1)
    greedy, modest = search.trials()
    assert (story(greedy), outcomes(modest)) == ([(0, "host_oom", True)], ["completed"])
    assert "resources.memory allows 100" in greedy["error"]


@each_way_to_enforce
def test_a_leak_is_recycled_before_the_limit(search, gpus, cgroups):
    space = {"leak_mib": 8, "epochs": 30, "step_seconds": 0.025}
    define_on_host(search, gpus, memory="150MiB", cgroups=cgroups, space=space, checkpoints={"every": 1000})
    assert "its host memory kept growing" in search.run().out
    assert set(outcomes(search.trial())) == {"recycled", "completed"}
    assert column(search.diary("step"), "step") == list(range(1, 31))


def test_an_auto_lease_grows_when_the_run_is_short_and_the_modest_trial_is_spared(search, gpus):
    cues = (
        cue("wait", at="end", trial=0),
        cue("wait", at="start", trial=1, gate="greed"),
        cue("wait", at=1, trial=1, attempt=1, gate="never"),
    )
    define_on_host(search, gpus, *cues, space={"host_mib": {"grid": [100, 300]}})
    command = search.start_until_waiting("--memory", "400MiB", trials=2, cpus=2)
    (search.folder / "greed").touch()
    command.wait_to_say("host_oom")
    search.open_gate()
    command.finish()
    modest, large = search.trials()
    assert (outcomes(modest), outcomes(large)) == (["completed"], ["host_oom", "completed"])
    assert not any(charges(large))
    assert large["attempts"][1]["started_at"] >= modest["attempts"][0]["ended_at"]


def test_a_trial_too_large_for_the_run_is_infeasible(search, gpus):
    define_on_host(search, gpus, cue("wait", at=1), space={"host_mib": 250})
    search.run("--memory", "150MiB", cpus=2, status=1)
    trial = search.trial()
    assert (trial["state"], any(charges(trial))) == ("infeasible", False)
    assert "only 150" in trial["error"]


def test_uncharged_retries_are_bounded(search, gpus):
    failing = cue("fail", at=1, words="std::bad_alloc")
    define_on_host(search, gpus, failing, memory="200MiB", failure={"max_failures": -1})
    search.run(status=1)
    assert story(search.trial()) == [(0, "host_oom", False)] * 5
    assert "5 attempts in a row" in search.trial()["error"]
