"""The files that travel between a head and agents that share no file system with it, and those that don't."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import column, cue, story
from processes import attempts_among

MiB = 1 << 20

# Prints what it finds around it, as the last line of its log.
LOOKER = """
    import json
    files = sorted(os.path.join(top, name)[2:] for top, _, names in os.walk(".") for name in names)
    shared = {name: [str(path), path.read_text()] for name, path in trial.shared.items()}
    trial.report({"loss": 1}, save=lambda directory: (directory / "where").write_text(str(directory)))
    print(json.dumps({"folder": os.getcwd(), "files": files, "shared": shared}))
"""

# Its first attempt saves a gibibyte in which no two mebibytes are alike, and its second checks every byte.
MOVER = """
    import json
    stage = os.environ["E2E_STAGE"]
    blocks = (number.to_bytes(8, "big") * (1 << 17) for number in range(1024))
    def save(directory):
        with open(directory / "weights", "wb") as weights:
            weights.writelines(blocks)
    if trial.checkpoint:
        with open(trial.checkpoint / "weights", "rb") as weights:
            assert all(weights.read(1 << 20) == block for block in blocks) and not weights.read()
        trial.report({"loss": 0})
    else:
        trial.report({"loss": 1}, save=save)
    with open(f"{stage}/diary.jsonl", "a") as diary:
        diary.write(json.dumps({"what": "waiting"}) + "\\n")
    while not os.path.exists(f"{stage}/gate"):
        time.sleep(0.01)
"""


def write(folder, **files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def log_of(search, trial=0):
    return search.perdure("logs", search.dir, trial).out


def look_around(cluster, /, copy=True, **settings):
    search = cluster.search
    search.define(command=search.sdk_program(LOOKER), **settings)
    cluster.start_head()
    agent = cluster.join("a", copy=copy)
    cluster.finish()
    return agent, json.loads(log_of(search).splitlines()[-1])


def kept_checkpoint(search):
    return Path(search.trial()["checkpoints"][-1]["path"])


def test_the_folder_and_shared_objects_travel_less_what_is_ignored(cluster):
    search = cluster.search
    unwanted = {".git/HEAD": "", "data/images": "", "old.pt": "", "notes.txt": ""}
    write(search.folder, **{"lib/model.py": "", "base.pt": "", "net.bin": "weights"}, **unwanted)
    write(search.folder, **{".perdureignore": "notes.txt\n"})
    agent, seen = look_around(
        cluster, shared={"net": "net.bin"}, cluster={"ignore": ["data/", "*.pt", "!base.pt"]}
    )
    wanted = [".perdureignore", "base.pt", "cues.json", "experiment.json", "lib/model.py", "train.py"]
    assert seen["files"] == wanted
    path, content = seen["shared"]["net"]
    assert content == "weights"
    for place in (seen["folder"], path, (kept_checkpoint(search) / "where").read_text()):
        assert Path(place).is_relative_to(agent.work)


def test_where_the_run_directory_is_shared_nothing_is_copied(cluster):
    search = cluster.search
    write(search.folder, **{"net.bin": "weights"})
    # No copy could be made within this limit.
    agent, seen = look_around(
        cluster, copy=False, shared={"net": "net.bin"}, cluster={"max_folder_size": "1B"}
    )
    assert "The run's directory is shared." in agent.so_far().out
    assert seen["folder"] == str(search.folder)
    for place in (seen["shared"]["net"][0], (kept_checkpoint(search) / "where").read_text()):
        assert Path(place).is_relative_to(search.dir)


def test_what_a_program_leaves_in_its_trial_dir_outlives_the_agent(cluster):
    command = ["sh", "-c", 'echo weights >"$0/model"; echo loss=1', "{trial_dir}"]
    cluster.search.define(command=command, parse={"loss": r"loss=(\d+)"})
    cluster.start_head()
    agent = cluster.join("a")
    cluster.finish()
    (model,) = agent.work.rglob("model")
    assert model.read_text() == "weights\n"
    assert f"stay in {model.parents[2]}." in agent.so_far().out


def test_a_log_that_grew_while_the_head_was_away_arrives_whole_though_the_run_ends_at_once(cluster):
    body = """
        trial.report({"loss": 1})
        while not os.path.exists(os.environ["E2E_STAGE"] + "/gate"):
            time.sleep(0.01)
        print("x" * (8 << 20))
    """
    search = cluster.search
    search.define(command=search.sdk_program(body))
    head = cluster.start_head()
    agent = cluster.join("a")
    cluster.wait_until(lambda: search.events("reported"), "it has reported")
    head.kill()
    cluster.open_gate()
    cluster.wait_until(lambda: not attempts_among(agent.processes()), "the trial has ended")
    cluster.start_head()
    cluster.finish()
    assert log_of(search).count("x") >= 8 * MiB


def test_too_large_a_folder_is_refused_with_its_largest_entries(cluster):
    write(cluster.search.folder, **{"data/images": "x" * MiB})
    cluster.define(cluster={"max_folder_size": "100KiB"})
    head = cluster.start_head()
    for message in (head.so_far().out, cluster.start_agent("a").finish(2).err):
        assert "Largest: data (1.0 MiB)" in message
        assert "cluster.ignore" in message
    assert cluster.diary() == []


def test_checkpoints_and_logs_reach_the_head_as_the_trial_runs_and_go_on_to_another_agent(cluster):
    search = cluster.search
    cluster.define(cue("wait", at=3, attempt=1), failure={"shutdown_grace": "0s"})
    cluster.start_head()
    first = cluster.join("a")
    cluster.wait_for("waiting")
    assert (kept_checkpoint(search) / "step").read_text() == "2"
    cluster.wait_until(lambda: "attempt 1 on stdout" in log_of(search), "the log reaches the head")
    first.signal(signal.SIGTERM)
    first.finish()
    cluster.join("b")
    cluster.finish()

    trial = search.trial()
    assert [(attempt["node"], attempt["from_step"]) for attempt in trial["attempts"]] == [("a", 0), ("b", 2)]
    assert trial["metrics"]["total"] == 1 + 1 / 2 + 1 / 3
    assert "attempt 2 on stderr" in log_of(search)


def test_an_edit_reaches_new_trials_with_the_next_resume_and_spares_those_that_run(cluster):
    search = cluster.search
    cluster.define(cue("wait", at=2), num_samples=2)
    head = cluster.start_head()
    cluster.join("a")
    cluster.wait_for("waiting")
    head.kill()
    program = search.folder / "scripted.py"
    program.write_text(program.read_text().replace("+ 1 / step", "+ 30 / step"))
    cluster.start_head()
    cluster.open_gate()
    cluster.finish()
    assert column(search.trials(), "score") == [1 / 3, 10]
    assert [story(trial) for trial in search.trials()] == 2 * [[(0, "completed", False)]]


def test_an_agent_drains_if_the_folder_has_outgrown_the_limit_by_the_next_resume(cluster):
    search = cluster.search
    cluster.define(cue("wait", at=2), cluster={"max_folder_size": "100KiB"})
    head = cluster.start_head()
    agent = cluster.join("a")
    cluster.wait_for("waiting")
    head.kill()
    write(search.folder, output="x" * MiB)
    cluster.start_head()
    cluster.wait_for_node("a", "draining")
    cluster.open_gate()
    assert "Largest: output (1.0 MiB)" in agent.finish(2).err
    cluster.join("b", copy=False)
    cluster.finish()
    assert column(cluster.diary("started"), "step") == [0, 2]
    assert search.trial()["failures"] == 0


def test_an_agent_that_shares_the_run_directory_follows_it_when_it_is_moved(cluster, tmp_path):
    search = cluster.search
    cluster.define(cue("wait", at=2, attempt=1))
    head = cluster.start_head()
    (tmp_path / "join.json").write_text(cluster.join_file.read_text())
    agent = cluster.join("a", copy=False, join_file=tmp_path / "join.json")
    cluster.wait_for("waiting")
    head.kill()
    search.dir = search.dir.rename(search.folder / "moved")
    cluster.start_head()
    cluster.finish()
    assert "starts afresh" in agent.so_far().out
    assert (search.trial()["step"], search.trial()["failures"]) == (3, 0)
    assert not (search.folder / "run").exists()


@pytest.mark.heavy
def test_a_gibibyte_moves_between_agents_in_little_memory(cluster, record_testsuite_property):
    search = cluster.search
    search.define(command=search.sdk_program(MOVER), failure={"shutdown_grace": "0s", "max_failures": 0})
    head = cluster.start_head()
    sender = cluster.join("sender")
    cluster.wait_for("waiting")
    peaks = {"sender": sender.peak_memory()}
    assert os.path.getsize(kept_checkpoint(search) / "weights") == 1024 * MiB
    sender.signal(signal.SIGTERM)
    sender.finish()
    receiver = cluster.join("receiver")
    cluster.wait_for("waiting", 2)
    peaks.update(head=head.peak_memory(), receiver=receiver.peak_memory())
    cluster.open_gate()
    cluster.finish()

    assert story(search.trial()) == [(0, "interrupted", False), (1, "completed", False)]
    # Tests keep their folders for a while.
    (kept_checkpoint(search) / "weights").unlink()
    record_testsuite_property("peak_bytes_moving_a_gibibyte", peaks)
    print(peaks)
    assert max(peaks.values()) < 200e6, peaks
