"""Whose doing an OOM was, and what follows from that."""

import pytest
from fake_gpus import GiB
from gpu_harness import (
    charges,
    define,
    each_source_of_figures,
    footprint,
    leases,
    outcomes,
    shown_and_hidden,
)
from harness import column, cue, story

NO_FIGURES = "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"


@shown_and_hidden
def test_an_auto_lease_that_is_too_small_grows_and_spares_the_neighbour(search, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    define(search, gpus, cue("wait", at="end", trial=0), space={"gib": {"grid": [1, 6]}})
    command = search.start(cpus=2)
    command.wait_until(lambda: search.diary("ended"), "the larger trial ends beside the other")
    search.open_gate()
    out = command.finish().out
    neighbour, trial = search.trials()
    assert (outcomes(neighbour), outcomes(trial)) == (["completed"], ["gpu_oom", "completed"])
    first, second = column(leases(trial), "bytes")
    assert first < footprint(6) <= second
    assert "was too small" in out


@pytest.mark.parametrize(("kind", "pids"), [("raw", "shown"), ("raw", "hidden"), ("bare", "shown")])
def test_a_trial_does_not_pay_for_an_uncapped_neighbour(search, gpus, kind, pids):
    gpus.add(24 * GiB, pids=pids)
    define(
        search,
        gpus,
        cue("wait", at=4, trial=0, gate="greed"),
        cue("take", at=4, trial=0, gib=22),
        cue("wait", at="end", trial=0),
        cue("wait", at="start", trial=1, gate="victim"),
        kind=kind,
        num_samples=2,
    )
    command = search.start_until_waiting(trials=2, cpus=2)
    search.open_gate("greed")
    search.wait_for_waiting(command, 3)
    search.open_gate("victim")
    command.wait_until(lambda: search.events("attempt_ended"), "the victim runs out")
    search.open_gate()
    command.finish()
    greedy, victim = search.trials()
    assert outcomes(greedy) == ["completed"]
    assert set(outcomes(victim)[:-1]) == {"gpu_oom"}
    assert not any(charges(victim))


def test_a_stranger_who_fills_the_card_does_not_make_a_trial_infeasible(search, gpus):
    """With hidden PIDs, the stranger is known only once its memory is withheld: see test_gpu_release.py."""
    card = gpus.add(8 * GiB)
    define(search, gpus, cue("wait", at=1), cue("take", at=3, gib=3), space={"saves": False})
    command = search.start_until_waiting()
    held = card.hold(6 * GiB)
    search.open_gate()
    command.wait_to_say("gpu_oom")
    held.release()
    command.finish()
    assert story(search.trial()) == [(0, "gpu_oom", False), (0, "completed", False)]


@pytest.mark.parametrize("kind", ["torch", "bare"])
@pytest.mark.parametrize("gpu_memory", ["auto", "6GiB"])
def test_oom_of_doubtful_cause_is_retried_alone(search, gpus, kind, gpu_memory):
    gpus.add(24 * GiB, pids="hidden")
    cues = cue("wait", at="end", trial=0), cue("fail", at=1, trial=1, attempt=1, words=NO_FIGURES)
    define(search, gpus, *cues, kind=kind, resources={"gpu_memory": gpu_memory}, num_samples=2)
    command = search.start(cpus=2)
    command.wait_to_say("gpu_oom")
    search.open_gate()
    command.finish()
    neighbour, trial = search.trials()
    assert story(trial) == [(0, "gpu_oom", False), (0, "completed", False)]
    assert column(leases(trial), "alone") == [False, True]
    assert trial["attempts"][1]["started_at"] >= neighbour["attempts"][0]["ended_at"]


@shown_and_hidden
def test_a_users_limit_never_grows_and_is_charged_only_with_no_newer_checkpoint(search, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    settings = {"resources": {"gpu_memory": "4GiB"}, "failure": {"max_failures": 1}}
    define(search, gpus, cue("take", at=3, gib=4), **settings)
    search.run(status=1)
    trial = search.trial()
    assert story(trial) == [(0, "gpu_oom", False), (2, "gpu_oom", True), (2, "gpu_oom", True)]
    assert column(leases(trial), "bytes") == [4 * GiB] * 3
    assert trial["state"] == "errored"
    assert "resources.gpu_memory allows 4.0 GiB" in trial["error"]
    search.resume("--errored", "--set", "resources.gpu_memory=6GiB")


def test_an_uncapped_program_is_ended_for_passing_the_users_limit(search, gpus):
    gpus.add(24 * GiB)
    define(search, gpus, cue("wait", at=1), kind="bare", space={"gib": 8}, resources={"gpu_memory": "4GiB"})
    search.run(status=1)
    assert story(search.trial()) == [(0, "gpu_oom", True)]
    assert "8.3 GiB" in search.trial()["error"]


@each_source_of_figures
def test_a_trial_too_large_for_any_card_is_infeasible_and_the_search_goes_on(search, gpus, kind, pids):
    gpus.add(8 * GiB, pids=pids)
    define(search, gpus, cue("take", at=1, trial=1, gib=7.5), kind=kind, num_samples=3)
    out = search.run(status=1).out
    trials = search.trials()
    assert column(trials, "state") == ["completed", "infeasible", "completed"]
    alone = column(leases(trials[1]), "alone")
    assert (alone.count(True), alone[-1], any(charges(trials[1]))) == (1, True, False)
    for text in (trials[1]["error"], out):
        assert "7.5 GiB more" in text
        assert "has only 8.0 GiB" in text
    search.resume(status=1)
    assert search.trials() == trials


def test_a_grid_that_begins_with_infeasible_trials_goes_on(search, gpus):
    gpus.add(8 * GiB)
    define(search, gpus, space={"gib": {"grid": [20, 19, 18, 17, 1]}})
    search.run(status=1)
    assert column(search.trials(), "state") == ["infeasible"] * 4 + ["completed"]


@shown_and_hidden
def test_a_larger_card_is_tried_before_giving_up(search, gpus, pids):
    small, large = gpus.add(8 * GiB, pids=pids), gpus.add(24 * GiB, pids=pids)
    held = large.hold(23.9 * GiB)
    define(search, gpus, space={"gib": 12})
    command = search.start()
    command.wait_to_say("gpu_oom")
    held.release()
    command.finish()
    assert column(leases(search.trial()), "uuid") == [small.uuid, large.uuid]


def test_oom_that_never_passes_is_not_retried_for_ever(search, gpus):
    gpus.add(24 * GiB)
    define(search, gpus, cue("fail", at=3, words=NO_FIGURES), failure={"max_failures": -1})
    search.run(status=1)
    trial = search.trial()
    assert set(outcomes(trial)) == {"gpu_oom"}
    assert (trial["state"], any(charges(trial))) == ("errored", False)
    assert len(trial["attempts"]) <= 6


def test_an_ordinary_error_on_a_gpu_is_charged(search, gpus):
    gpus.add()
    define(search, gpus, cue("fail", at=2, words="shapes cannot be multiplied"))
    search.run(status=1)
    assert story(search.trial()) == [(0, "error", True)]


def test_a_growing_lease_makes_do_with_what_a_stranger_leaves(search, gpus):
    gpus.add(24 * GiB).hold(4 * GiB)
    in_small_pieces = [cue("take", at="start", trial=1, gib=0.25)] * 32
    define(search, gpus, *in_small_pieces, space={"gib": {"grid": [0.5, 0.51]}})
    search.run(cpus=2)
    assert outcomes(search.trials()[1])[-2:] == ["gpu_oom", "completed"]


def test_a_trial_that_waits_for_a_stranger_does_not_keep_the_card_from_others(search, gpus):
    held = gpus.add(24 * GiB).hold(4 * GiB)
    define(search, gpus, space={"gib": {"grid": [22, 1, 2]}}, resources={"gpu_memory": "all"})
    command = search.start()
    command.wait_until(lambda: len(search.diary("ended")) == 2, "the small trials end")
    held.release()
    command.finish()
    assert column(search.trials(), "state") == ["completed"] * 3


@shown_and_hidden
def test_a_stranger_who_comes_and_goes_during_start_up_is_not_taken_for_the_trial(search, gpus, pids):
    card = gpus.add(24 * GiB, pids=pids)
    define(search, gpus, cue("wait", at="start", attempt=1), space={"gib": 6})
    command = search.start_until_waiting()
    held = card.hold(20 * GiB)
    search.open_gate()
    (log,) = search.folder.glob("**/attempt-1.log")
    command.wait_until(lambda: "out of memory" in log.read_text(), "it runs out")
    held.release()
    command.finish()
    assert outcomes(search.trial()) == ["gpu_oom", "completed"]


def test_a_retry_that_gets_the_memory_it_lacked_is_not_blamed_on_resuming(search, gpus):
    gpus.add(24 * GiB)
    cues = cue("take", at=2, trial=1, gib=9), cue("wait", at="end", trial=0)
    define(search, gpus, *cues, num_samples=2)
    command = search.start(cpus=2)
    command.wait_until(lambda: search.diary("ended"), "the larger trial ends")
    search.open_gate()
    assert "on resuming" not in command.finish().out
    assert story(search.trials()[1]) == [(0, "gpu_oom", False), (1, "completed", False)]
