import os
import shutil
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "processes", "slurm_harness")

from harness import Search  # noqa: E402
from slurm_harness import LOCAL_SLURM, Slurm  # noqa: E402


@pytest.fixture
def namespaces():
    probe = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "true"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("needs root, and the right to make namespaces")


@pytest.fixture
def search(tmp_path):
    made = Search(tmp_path)
    yield made
    made.clean_up()


@pytest.fixture
def slurm(namespaces, tmp_path, search):
    """A cluster of the test's own, which takes under a second to start."""
    path = os.environ["PATH"] + ":/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip")):
        pytest.skip("needs Slurm and MUNGE; run scripts/test --all")
    folder = tmp_path / "slurm"
    subprocess.run([LOCAL_SLURM, "start", folder], check=True)
    yield Slurm(folder, search)
    subprocess.run([LOCAL_SLURM, "stop", folder], check=True)
