"""Two searches of one user on one host."""

import signal

import pytest
from fake_gpus import GiB
from gpu_harness import define, outcomes, shown_and_hidden
from harness import column, cue


@pytest.fixture
def searches(new_search):
    return new_search(), new_search()


@shown_and_hidden
def test_memory_that_one_has_leased_but_not_touched_is_not_leased_by_the_other(searches, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    first, second = searches
    define(first, gpus, cue("wait", at="start"), space={"gib": 15}, resources={"gpu_memory": "16GiB"})
    define(second, gpus, space={"gib": 15}, resources={"gpu_memory": "16GiB"})
    holder = first.start_until_waiting()
    waiter = second.start()
    waiter.wait_to_say("in use by another search")
    assert second.diary() == []
    first.open_gate()
    holder.finish()
    waiter.finish()
    assert [outcomes(search.trial()) for search in searches] == [["completed"]] * 2


@shown_and_hidden
def test_both_run_at_once_where_both_fit(searches, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    for search in searches:
        define(search, gpus, cue("wait", at="end"), space={"gib": 3}, num_samples=2)
    commands = [search.start_until_waiting(trials=2, cpus=2) for search in searches]
    for search, command in zip(searches, commands):
        search.open_gate()
        command.finish()
        assert list(map(outcomes, search.trials())) == [["completed"]] * 2


@shown_and_hidden
def test_searches_that_race_for_a_card_take_turns_and_never_collide(searches, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    for search in searches:
        define(search, gpus, space={"gib": 15}, resources={"gpu_memory": "16GiB"}, num_samples=-1)
    commands = [search.start(cpus=2) for search in searches]
    for search, command in zip(searches, commands):
        goal = len(search.diary("ended")) + 2
        command.wait_until(lambda s=search, goal=goal: len(s.diary("ended")) >= goal, "it has had its turns")
    for search, command in zip(searches, commands):
        command.signal(signal.SIGINT)
        command.finish(status=75)
        assert "gpu_oom" not in column(search.events("attempt_ended"), "outcome")


@pytest.mark.parametrize("resources", [{"gpu_memory": "all"}, {"gpus": 2, "gpu_memory": "22GiB"}])
def test_a_large_or_wide_trial_is_not_starved_by_an_endless_search(searches, gpus, resources):
    gpus.add()
    gpus.add()
    endless, patient = searches
    define(
        endless,
        gpus,
        space={"gib": 3, "step_seconds": 0.02},
        resources={"gpu_memory": "4GiB"},
        num_samples=-1,
    )
    define(patient, gpus, space={"gib": 21}, resources=resources, num_samples=2)
    command = endless.start(cpus=4)
    command.wait_until(lambda: endless.diary("ended"), "it fills the cards")
    patient.run()
    assert "gpu_oom" not in column(patient.events("attempt_ended"), "outcome")
    ended = len(endless.diary("ended"))
    command.wait_until(lambda: len(endless.diary("ended")) > ended, "the endless search goes on")


@shown_and_hidden
def test_the_lease_of_a_killed_search_passes_to_the_one_that_waits(searches, gpus, pids):
    gpus.add(24 * GiB, pids=pids)
    doomed, heir = searches
    define(doomed, gpus, cue("wait", at=2), space={"gib": 15}, resources={"gpu_memory": "16GiB"})
    define(heir, gpus, space={"gib": 15}, resources={"gpu_memory": "16GiB"})
    holder = doomed.start_until_waiting()
    waiter = heir.start()
    waiter.wait_to_say("in use by another search")
    holder.kill()
    waiter.finish()
    assert outcomes(heir.trial()) == ["completed"]
