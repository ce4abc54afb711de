"""Keeps the heavy tests out of an ordinary run, and offers pretended GPUs."""

import pytest

pytest.register_assert_rewrite(
    "cluster_harness",
    "gpu_harness",
    "harness",
    "page",
    "processes",
    "terminal",
    "tune_harness",
    "warm_harness",
)

from fake_gpus import FakeGpus  # noqa: E402
from harness import IS_SANITIZED  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--heavy",
        action="store_true",
        help="also run the tests that need ML frameworks, Slurm, a browser or pip",
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("heavy") and not item.config.getoption("--heavy"):
        pytest.skip("needs ML frameworks, Slurm, a browser or pip; run scripts/test --all")
    if IS_SANITIZED and (marker := item.get_closest_marker("release_only")):
        pytest.skip(marker.args[0])


@pytest.fixture
def gpus(tmp_path):
    """A machine with no card yet. `gpus.add(...)` makes one, and `gpus.attach(env)` shows it to a process."""
    machine = FakeGpus(tmp_path / "gpus")
    yield machine
    machine.close()
