"""Exports, read back with pandas and with TensorBoard's own reader."""

import json
import math
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from harness import CHECKOUT, cue

TENSORBOARD_PYTHON = CHECKOUT / ".cache" / "tensorboard-venv" / "bin" / "python3"

# The first attempt reports three steps, saves after the first, and fails; the second has other values.
ROLLED_BACK = """
    for step in range(trial.step + 1, 4):
        trial.log({"batch": 10 * trial.attempt + step})
        if (trial.attempt, step) == (2, 3) and os.path.exists("slowly"):
            open("waiting", "w").close()
            while not os.path.exists("gate"): time.sleep(0.01)
        metrics = {"loss": -step / trial.attempt, "val": {"odd": float("nan")}, "note": "=SUM(A1)", "done": 7}
        trial.report(metrics, save=(lambda folder: (folder / "w").write_text("x")) if step == 1 else None)
    if trial.attempt == 1:
        raise RuntimeError("once")
"""
PARAMS = {"lr": -0.5, "optim": {"name": "<b>adam"}, "decay": True}


def define(search, **settings):
    search.define(command=search.sdk_program(ROLLED_BACK), space=PARAMS, **settings)


def export(search, kind, *flags, status=0):
    return search.perdure("export", search.dir, "--to", kind, *flags, status=status)


@pytest.fixture
def tensorboard():
    """Reads a folder on from where it was at the last call, as a running TensorBoard does."""
    assert TENSORBOARD_PYTHON.exists(), f"{TENSORBOARD_PYTHON} is missing; scripts/test --all makes it"
    arguments = [TENSORBOARD_PYTHON, Path(__file__).with_name("tensorboard_reader.py")]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:

        def read(folder):
            print(folder, file=reader.stdin, flush=True)
            return json.loads(reader.stdout.readline())

        yield read


@pytest.mark.sanitized
def test_pandas_reads_rays_folders_with_rolled_back_steps_replaced(search):
    define(search)
    search.run()
    export(search, "ray")
    folder = search.folder / "run-ray" / "trial_00000"
    table, lines = pd.read_csv(folder / "progress.csv"), pd.read_json(folder / "result.json", lines=True)
    for frame in table, lines:
        assert frame["training_iteration"].tolist() == [1, 2, 3]
        assert frame["loss"].tolist() == [-1, -1, -1.5]
        assert frame["done"].tolist() == [False, False, True]
        assert frame["reported_done"].tolist() == [7] * 3
        assert frame["time_total_s"].is_monotonic_increasing
    assert table["val/odd"].isna().all()
    assert (table["note"][0], lines["note"][0]) == ("'=SUM(A1)", "=SUM(A1)")
    first = json.loads((folder / "result.json").read_text().splitlines()[0])
    assert math.isnan(first["val"]["odd"])
    assert first["config"] == json.loads((folder / "params.json").read_text()) == PARAMS
    assert (folder / first["checkpoint_dir_name"] / "w").read_text() == "x"


def test_a_second_export_replaces_the_first(search):
    search.define(cue("raise", at=3, attempt=1), failure={"max_failures": 0})
    search.run(status=1)
    export(search, "ray", "--out", "out")
    folder = search.folder / "out" / "trial_00000"
    assert "failing on cue" in (folder / "error.txt").read_text()
    search.resume("--errored")
    export(search, "ray", "--out", "out", "--no-checkpoints")
    assert sorted(path.name for path in folder.iterdir()) == ["params.json", "progress.csv", "result.json"]
    assert len(pd.read_csv(folder / "progress.csv")) == 3


def test_nothing_else_is_written_over(search):
    search.define()
    search.run()
    assert "holds other files" in export(search, "ray", "--out", ".", status=2).err
    export(search, "ray", "--out", "out")
    assert "holds another export" in export(search, "tensorboard", "--out", "out", status=2).err
    assert "--out" in export(search, "ray", "--out", "cues.json", status=2).err
    search.dir = search.folder / "other"
    search.run()
    assert "holds another export" in export(search, "ray", "--out", "out", status=2).err


@pytest.mark.sanitized
def test_a_run_keeps_the_files_that_an_export_would_write(search):
    search.define(tensorboard=True, num_samples=2)
    search.run()
    export(search, "tensorboard")
    kept, exported = (
        [path.read_bytes() for path in sorted(folder.glob("*/events*")) if path.stat().st_size]
        for folder in (search.dir / "tensorboard", search.folder / "run-tensorboard")
    )
    assert len(kept) == 2
    assert kept == exported


def test_trouble_with_those_files_does_not_harm_the_run(search):
    search.define()
    search.run()
    (search.dir / "tensorboard").write_text("in the way")
    out = search.resume("--set", "tensorboard=true", "--set", "num_samples=2").out
    assert out.count("warning: TensorBoard's files are not up to date") == 1


@pytest.mark.heavy
def test_tensorboard_reads_scalars_and_hparams(search, tensorboard):
    define(search)
    search.run()
    export(search, "tensorboard", "--out", "out")
    trial = tensorboard(search.folder / "out")["trial_00000"]
    assert trial["scalars"]["loss"] == [[1, -1], [2, -1], [3, -1.5]]
    assert trial["scalars"]["log/batch"] == [[1, 11], [2, 22], [3, 23]]
    assert math.isnan(trial["scalars"]["val/odd"][0][1])
    assert trial["hparams"] == {"lr": -0.5, "optim.name": "<b>adam", "decay": True}
    assert trial["status"] == "STATUS_SUCCESS"


@pytest.mark.heavy
def test_a_running_tensorboard_follows_a_live_run_through_a_rollback(search, tensorboard):
    define(search, tensorboard=True, failure={"max_failures": 0})
    search.run(status=1)

    def losses():
        return tensorboard(search.dir / "tensorboard")["trial_00000"]["scalars"]["loss"]

    assert losses() == [[1, -1], [2, -2], [3, -3]]
    (search.folder / "slowly").touch()
    command = search.launch("resume", search.dir, "--errored")
    command.wait_until(lambda: losses() == [[1, -1], [2, -1]], "TensorBoard has the repeated step")
    search.open_gate()
    command.finish()
    assert losses() == [[1, -1], [2, -1], [3, -1.5]]
