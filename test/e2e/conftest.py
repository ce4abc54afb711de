import os
from pathlib import Path

import pytest
from cluster_harness import Cluster
from harness import BIN, CHECKOUT, Search
from tune_harness import Script


@pytest.fixture
def new_search(tmp_path):
    """Makes searches, and afterwards ends whatever they left running."""
    assert (BIN / "perdure").exists(), f"{BIN / 'perdure'} is not built; run scripts/test"
    searches = []

    def make():
        searches.append(Search(tmp_path / str(len(searches))))
        return searches[-1]

    yield make
    for each in reversed(searches):
        each.clean_up()


@pytest.fixture
def search(new_search):
    return new_search()


@pytest.fixture
def cluster(search):
    return Cluster(search)


@pytest.fixture
def script(search):
    return Script(search)


@pytest.fixture
def frameworks(monkeypatch):
    """Gives later searches the Python that has Hugging Face, Lightning and Jupyter."""
    venv = Path(os.environ.get("FRAMEWORK_VENV", CHECKOUT / ".cache" / "framework-venv"))
    assert venv.exists(), f"{venv} is missing; scripts/test --all makes it"
    monkeypatch.setattr("sys.executable", str(venv / "bin" / "python3"))
