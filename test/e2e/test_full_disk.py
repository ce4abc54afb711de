"""A real file system that runs out: exit status 75, nobody charged, nothing lost."""

import pytest
from harness import column, cue
from small_disk import MiB, SmallDisk


@pytest.fixture
def disk(search):
    small = SmallDisk(search, 8 * MiB)
    yield small
    small.close()


@pytest.fixture
def quota(search, disk):
    pytest.importorskip("fusepy")
    disk.turn_into_a_quota(search)
    return disk


def check_that_it_finishes_whole(search, trials, epochs):
    search.run()
    assert column(search.trials(), "state") == ["completed"] * trials
    assert column(search.trials(), "failures") == [0] * trials
    assert len(search.history()) == trials * epochs
    search.perdure("verify", search.dir)


def check_that_it_stops_and_goes_on(search, disk, pages_left, saves):
    search.define(cue("wait", at=2, trial=0), space={"epochs": 4, "saves": saves}, num_samples=30)
    command = search.start_until_waiting()
    disk.fill(leaving=pages_left * 4096)
    search.open_gate()
    assert "room" in command.finish(status=75).text
    journalled = {(row["trial"], row["step"]) for row in search.history()}
    assert {(entry["trial"], entry["step"]) for entry in search.diary("acknowledged")} <= journalled
    assert search.processes() == {}

    search.run(status=75)
    disk.make_room()
    check_that_it_finishes_whole(search, 30, 4)


@pytest.mark.parametrize("pages_left", [0, 1, 2, 3, 5, 8, 13, 21, 34])
@pytest.mark.parametrize("saves", [True, False])
def test_it_fills_up_during_a_run(search, disk, pages_left, saves):
    check_that_it_stops_and_goes_on(search, disk, pages_left, saves)


@pytest.mark.parametrize(("pages_left", "saves"), [(0, False), (0, True), (3, True), (13, False)])
def test_a_full_quota_is_a_full_disk(search, quota, pages_left, saves):
    check_that_it_stops_and_goes_on(search, quota, pages_left, saves)


def test_the_quota_is_full_from_the_start(search, quota):
    search.define(num_samples=2)
    quota.fill()
    assert "quota exceeded" in search.run(status=75).text
    quota.make_room()
    check_that_it_finishes_whole(search, 2, 3)


@pytest.mark.parametrize("pages_left", [0, 1, 2, 3, 4, 5, 6, 8])
def test_it_is_full_from_the_start(search, disk, pages_left):
    search.define(num_samples=8)
    disk.fill(leaving=pages_left * 4096)
    advice = search.run(status=75).text
    disk.make_room()
    if "perdure resume" in advice:
        search.resume()
    check_that_it_finishes_whole(search, 8, 3)


def test_prune_makes_room_on_a_disk_that_has_none(search, disk):
    body = f"""
        for _ in range(trial.step, 4):
            trial.report({{"loss": trial.id}}, lambda to: (to / "weights").write_bytes(bytes({MiB // 2})))
    """
    search.define(command=search.sdk_program(body), num_samples=5)
    search.run(status=75)
    disk.fill()
    search.perdure("prune", search.dir, "--set", "checkpoints.num_to_keep=1")
    search.edit(checkpoints={"num_to_keep": 1})
    check_that_it_finishes_whole(search, 5, 4)


def test_a_save_that_fills_the_disk_and_does_not_say_so_is_not_charged(search, disk):
    """As with torch.save, whose error has no errno. The log's last page still takes the traceback."""
    body = f"""
        def save(to):
            try:
                (to / "weights").write_bytes(bytes({4 * MiB}))
                return
            except OSError:
                pass
            raise RuntimeError("file write failed")

        print("training")
        trial.report({{"loss": 1}}, save)
    """
    search.define(command=search.sdk_program(body), failure={"max_failures": 0})
    disk.fill(leaving=2 * MiB)
    search.run(status=75)
    disk.make_room()
    check_that_it_finishes_whole(search, 1, 1)


def test_a_checkpoint_whose_writer_ignored_the_full_disk_is_not_committed(search, disk):
    body = f"""
        def save(to):
            try:
                (to / "weights").write_bytes(bytes({2 * MiB}))
            except OSError:
                pass

        if trial.checkpoint:
            assert (trial.checkpoint / "weights").stat().st_size == {2 * MiB}
        for _ in range(trial.step, 2):
            trial.report({{"loss": 1}}, save)
    """
    search.define(command=search.sdk_program(body), checkpoints={"num_to_keep": 1})
    disk.fill(leaving=3 * MiB)
    search.run(status=75)
    assert column(search.trial()["checkpoints"], "step") == [1]
    disk.make_room()
    check_that_it_finishes_whole(search, 1, 2)
