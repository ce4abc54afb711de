"""A run that a release has written opens whole in this build, and one from a later release is left alone."""

import json
import tarfile

import pytest
from harness import CHECKOUT, column, story
from rocksdb_log import log_record

ARCHIVES = sorted((CHECKOUT / "test" / "released_runs").glob("*.tar.gz"))


def check_holds(now, then, where="status"):
    """A later release may add fields. Paths have moved."""
    if isinstance(then, dict):
        for key in then.keys() - {"path"}:
            check_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then)):
            check_holds(*pair, f"{where}[{index}]")
    else:
        assert now == then, where


def test_there_is_a_run_of_each_format():
    assert [archive.name for archive in ARCHIVES if archive.name.startswith("format-1")] != []


@pytest.mark.sanitized
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_it_opens_whole_and_finishes(search, archive):
    with tarfile.open(archive) as files:
        files.extractall(search.folder)
    then = json.loads((search.folder / "status.json").read_text())
    assert column(then["trials"], "state")[2:] == ["errored", "pending"]
    check_holds(search.status(), then)
    history = [json.loads(line) for line in (search.folder / "history.jsonl").read_text().splitlines()]
    check_holds(search.history("--logs"), history)
    search.perdure("verify", search.dir)

    search.resume("--errored")
    trials = search.trials()
    assert len(trials) == 8
    assert set(column(trials, "state")) <= {"completed", "stopped"}
    assert [story(trial)[-1][0] for trial in trials[2:4]] == [1, 2]
    for trial in trials:
        losses = [0.5 + trial["params"]["x"] / step for step in range(1, trial["step"] + 1)]
        assert trial["metrics"]["total"] == pytest.approx(sum(losses))
    search.perdure("verify", search.dir)


def snapshot(folder):
    paths = folder.rglob("*")
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def test_a_newer_format_is_refused_untouched(search):
    search.define()
    search.run()
    (log,) = (search.dir / "journal").glob("*.log")
    log.write_bytes(log.read_bytes() + log_record(b"format", b"2"))
    before = snapshot(search.dir)
    for command in (["status"], ["results"], ["resume"], ["prune"], ["verify"], ["verify", "--repair"]):
        assert "Upgrade Perdure" in search.perdure(*command, search.dir, status=2).err
    assert "Upgrade Perdure" in search.run(status=2).err
    assert snapshot(search.dir) == before
