"""What pip installs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.heavy

CHECKOUT = Path(__file__).resolve().parents[2]
SEARCH = """
from perdure import tune

best = tune.run(lambda config: (config["x"] - 2) ** 2, config={"x": tune.grid_search([1, 2, 3])}, mode="min")
print("best:", best.best_config)
"""


def run(*command, status=0, **settings):
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
        **settings,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv" / "bin"


def test_the_wheel_runs_searches_with_none_of_the_systems_libraries(venv, tmp_path):
    run(CHECKOUT / "scripts" / "build-wheel", tmp_path / "wheel")
    run(venv / "pip", "install", *(tmp_path / "wheel").iterdir())
    outside = {"cwd": tmp_path, "env": {"HOME": str(tmp_path), "PATH": f"{venv}:{os.defpath}"}}
    run("perdure", "init", **outside)
    assert "Best trial" in run("perdure", "run", "experiment.yaml", **outside)
    assert "best: {'x': 2}" in run("python", "-c", SEARCH, **outside)

    (bundle,) = tmp_path.glob("venv/lib/*/site-packages/perdure/_bin")
    for program in (bundle / "libexec").iterdir():
        needed = run(bundle / "bin" / "ld.so", "--library-path", bundle / "lib", "--list", program)
        assert {Path(path).parent.parent for path in re.findall(r"=> (.*) \(", needed)} == {bundle}
    assert "librocksdb" in " ".join(os.listdir(bundle / "licences"))


def test_pip_names_a_missing_library_and_the_command_that_installs_it(venv):
    hidden = "cmake.define.CMAKE_DISABLE_FIND_PACKAGE_RocksDB=ON"
    output = run(venv / "pip", "install", "--config-settings", hidden, CHECKOUT, status=1)
    words = " ".join(output.split())
    assert "these were not found: RocksDB." in words
    assert re.search(r"sudo apt-get install g\+\+ .* librocksdb-dev .* libeigen3-dev Where", words)
