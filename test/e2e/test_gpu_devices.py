"""Which devices a trial is given, and what happens when one fails or the runtime dies."""

import pytest
from fake_gpus import GiB
from gpu_harness import (
    charges,
    define,
    leases,
    outcomes,
    shown_and_hidden,
)
from harness import column, cue, story

WHOLE = {"gpu_memory": "all"}


def devices_seen(search):
    return column(search.diary("started"), "devices")


@pytest.mark.parametrize("visible", ["2,0", "{2},{0}", "{2:.12},{0:.12}", "2,0,-1,1"])
def test_an_inherited_choice_of_cards_is_honoured_and_trials_get_uuids(search, gpus, visible):
    uuids = [gpus.add().uuid for _ in range(3)]
    define(search, gpus, cue("wait", at="end"), resources=WHOLE, num_samples=3)
    search.env["CUDA_VISIBLE_DEVICES"] = visible.format(*uuids)
    command = search.start_until_waiting(trials=2, cpus=3)
    search.open_gate()
    command.finish()
    assert {tuple(devices) for devices in devices_seen(search)} == {(uuids[2],), (uuids[0],)}


def test_mig_instances_are_devices(search, gpus):
    card = gpus.add(40 * GiB)
    small, large = card.add_instance(5 * GiB), card.add_instance(20 * GiB)
    define(search, gpus, cue("wait", at="end"), resources=WHOLE, num_samples=2)
    command = search.start_until_waiting(trials=2, cpus=2)
    search.open_gate()
    command.finish()
    assert sorted(devices_seen(search)) == sorted([[small.uuid], [large.uuid]])
    given = {lease["uuid"]: lease["bytes"] for trial in search.trials() for lease in leases(trial)}
    assert given == {small.uuid: 5 * GiB, large.uuid: 20 * GiB}
    assert "only one MIG instance" in search.run("--new", "--set", "resources.gpus=2", status=2).err


@shown_and_hidden
def test_trials_of_two_gpus_get_two_and_share_them(search, gpus, pids):
    uuids = {gpus.add(pids=pids).uuid for _ in range(2)}
    define(search, gpus, cue("wait", at="end"), space={"gib": 3}, resources={"gpus": 2}, num_samples=4)
    command = search.start_until_waiting(trials=3, cpus=4)
    search.open_gate()
    command.finish()
    assert [set(devices) for devices in devices_seen(search)] == [uuids] * 4
    assert list(map(outcomes, search.trials())) == [["completed"]] * 4


FAULTS = {
    "lost": lambda card: card.lose(),
    "Xid 79": lambda card: card.xid(79),
    "Xid 48": lambda card: card.xid(48),
}


@pytest.mark.parametrize(
    ("fault", "kind", "notices"),
    [("lost", "torch", False), ("Xid 79", "bare", False), ("Xid 48", "raw", True), ("lost", "raw", True)],
)
def test_a_failed_card_is_quarantined_and_its_trial_moves(search, gpus, fault, kind, notices):
    cards = [gpus.add(), gpus.add()]
    define(search, gpus, cue("wait", at=3, trial=0, attempt=1), kind=kind, num_samples=3)
    command = search.start_until_waiting()
    failed, sound = cards if devices_seen(search) == [[cards[0].uuid]] else reversed(cards)
    FAULTS[fault](failed)
    if notices:
        search.open_gate()
    out = command.finish().out
    first = search.trials()[0]
    assert (outcomes(first), charges(first)) == (["gpu_fault", "completed"], [False, False])
    assert devices_seen(search)[1:] == [[sound.uuid]] * 3
    assert [entry["step"] for entry in search.diary("started") if entry["trial"] == 0] == [0, 2]
    health = {gpu["uuid"]: gpu["health"] for gpu in search.status()["gpus"]}
    assert health == {failed.uuid: "quarantined", sound.uuid: "usable"}
    assert "quarantined" in out
    assert fault in out


def test_an_xid_that_the_program_caused_is_charged_and_spares_the_card(search, gpus):
    card = gpus.add()
    define(search, gpus, cue("wait", at=3, trial=0), kind="raw", num_samples=2)
    command = search.start_until_waiting()
    card.xid(31)
    search.open_gate()
    command.finish(status=1)
    assert list(map(story, search.trials())) == [[(0, "error", True)], [(0, "completed", False)]]


def test_with_no_card_left_the_run_is_interrupted_and_resumes(search, gpus):
    card = gpus.add()
    define(search, gpus, cue("wait", at=3, attempt=1, trial=0), num_samples=2)
    command = search.start_until_waiting()
    card.lose()
    assert "perdure resume" in command.finish(status=75).text
    assert search.status()["state"] == "interrupted"
    card.set(error=0)
    search.resume()
    cut_off, resumed = story(search.trials()[0])
    assert cut_off in [(0, "gpu_fault", False), (0, "interrupted", False)]
    assert resumed == (2, "completed", False)
    assert column(search.status()["gpus"], "health") == ["usable"]


@shown_and_hidden
def test_a_killed_search_resumes_with_what_it_had_learned(search, gpus, pids):
    gpus.add(24 * GiB, pids=pids, release_delay=0.2)
    cues = cue("wait", at=4, attempt=1), cue("wait", at="start", attempt=2)
    define(search, gpus, *cues, space={"gib": 3}, num_samples=3)
    search.start_until_waiting(trials=3, cpus=3).kill()
    command = search.launch("resume", search.dir, "--cpus", 3)
    # All three start before any has been measured again.
    search.wait_for_waiting(command, 6)
    search.open_gate()
    command.finish()
    assert list(map(story, search.trials())) == [[(0, "interrupted", False), (3, "completed", False)]] * 3
    assert list(gpus.ledger.iterdir()) == []


@pytest.mark.sanitized
@pytest.mark.parametrize("actor", ["gpu", "worker", "placement"])
def test_packed_trials_run_on_through_the_crash_of_an_actor(search, gpus, actor):
    gpus.add(24 * GiB)
    define(search, gpus, space={"gib": 2, "epochs": 6}, num_samples=4)
    (search.folder / "plan.yaml").write_text(f"faults: [{{what: actor_crash, actor: {actor}, step: 3}}]")
    search.run("--faults", "plan.yaml", cpus=4)
    assert search.events("actor_restarted")
    assert list(map(outcomes, search.trials())) == [["completed"]] * 4


def test_a_drill_that_loses_its_card_passes_no_verdict(search, gpus):
    card = gpus.add()
    define(search, gpus, cue("wait", at=1))
    command = search.launch("drill", search.file)
    command.wait_until(lambda: search.diary("waiting"), "the trial reaches the gate")
    card.lose()
    result = command.finish(status=2)
    assert "Verdict" not in result.out
    assert "too few working GPUs" in result.err
