"""Where a run lives, and what `run` does about what is already there."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import SCRIPTED_TRIAL, column, cue


def test_a_file_needs_only_a_command(search):
    (search.folder / "tiny.yaml").write_text(f"command: [{sys.executable}, {SCRIPTED_TRIAL}]\n")
    search.perdure("run", "tiny.yaml")
    search.dir = search.folder / "perdure-runs" / "tiny"
    status = search.status()
    assert (status["name"], column(status["trials"], "state")) == ("tiny", ["completed"])


def test_running_again_continues_and_new_starts_a_numbered_sibling(search):
    search.define(name="demo")
    search.perdure("run", search.file)
    assert re.search("continu|resum", search.perdure("run", search.file).text, re.IGNORECASE)
    assert len(search.diary("started")) == 1

    search.perdure("run", search.file, "--new")
    first, second = sorted(path.name for path in (search.folder / "perdure-runs").iterdir())
    assert first == "demo"
    assert re.fullmatch(r"demo\W\d+", second)
    assert len(search.diary("started")) == 2


def test_a_changed_program_is_noted(search):
    search.define(command=search.sdk_program("trial.report({'loss': 1})"))
    search.run()
    assert "train.py" not in search.run().text
    search.sdk_program("trial.report({'loss': 2})")
    assert "train.py" in search.run().text


def test_a_live_directory_is_refused(search):
    search.define(cue("wait", at=2))
    live = search.start_until_waiting()
    for refusal in (search.run(status=2), search.resume(status=2)):
        assert str(live.process.pid) in refusal.err
    search.open_gate()
    live.finish()
    assert len(search.events("session_started")) == 1
    assert column(search.trial()["attempts"], "outcome") == ["completed"]


def test_trials_run_in_the_folder_of_the_file_with_its_env(search):
    command = search.sdk_program("trial.report({'loss': 1, 'cwd': os.getcwd(), 'data': os.environ['DATA']})")
    search.define(command=command, env={"DATA": "./data"})
    inner = search.folder / "inner"
    inner.mkdir()
    (search.folder / "train.py").rename(inner / "train.py")
    search.file = search.file.rename(inner / search.file.name)
    search.run()
    assert search.trial()["metrics"] == {"loss": 1, "cwd": str(inner.resolve()), "data": "./data"}


def test_a_command_in_one_string_is_split_into_words_without_a_shell(search):
    search.sdk_program("import sys; trial.report({'loss': 1, 'words': sys.argv[1:]})")
    search.define(command=f"{sys.executable} train.py 'two words' $HOME *.py")
    search.run()
    assert search.trial()["metrics"]["words"] == ["two words", "$HOME", "*.py"]


def test_a_run_can_be_moved_to_a_deep_folder_with_any_name(search):
    search.define(cue("raise", at=3, attempt=1), failure={"max_failures": 0})
    search.run(status=1)
    parent = search.folder / ("deep" * 40)
    parent.mkdir()
    search.dir = search.dir.rename(parent / "探索 run")
    search.resume("--errored")
    trial = search.trial()
    assert column(trial["attempts"], "from_step") == [0, 2]
    assert all(kept["path"].startswith(str(search.dir.resolve())) for kept in trial["checkpoints"])


def test_a_copy_goes_its_own_way(search):
    search.define(cue("raise", at=3, attempt=1), failure={"max_failures": 0})
    search.run(status=1)
    copy = shutil.copytree(search.dir, search.folder / "copy")
    search.perdure("resume", copy, "--errored")
    assert search.trial()["state"] == "errored"
    search.perdure("verify", search.dir)
    search.perdure("verify", copy)


def test_a_run_that_is_read_only_can_be_looked_at(search):
    search.define()
    search.run()
    before = search.status()
    as_user = ["--map-root-user"] * (os.geteuid() != 0)
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    search.prefix = ("unshare", "--mount", *as_user, "sh", "-c", mount, search.dir)
    if subprocess.run([*search.prefix, "true"], check=False).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    assert search.status() == before
    for command in (["results", "--history"], ["best"], ["verify"], ["prune", "--dry-run"]):
        search.perdure(*command, search.dir)
    assert "Read-only file system" in search.resume(status=2).err


def test_resume_refuses_a_directory_with_no_run(search):
    assert str(search.dir) in search.resume(status=2).err
    assert not search.dir.exists()


@pytest.mark.sanitized
def test_a_damaged_journal_exits_70(search):
    search.define()
    search.run()
    for manifest in search.dir.glob("journal/MANIFEST-*"):
        manifest.write_bytes(b"damage" * 100)
    assert "journal" in search.resume(status=70).err
    assert "journal" in search.run(status=70).err
    assert len(search.diary("started")) == 1


def test_another_file_of_the_same_name_does_not_join_the_run(search):
    search.define()
    search.perdure("run", search.file)
    other = search.folder / "other" / search.file.name
    other.parent.mkdir()
    other.write_text(search.file.read_text())
    assert "holds the search of another file" in search.perdure("run", other, status=2).text
