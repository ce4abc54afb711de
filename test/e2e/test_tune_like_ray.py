"""Perdure's half of scripts/compare-with-ray, against the results that Ray gave there."""

import json

import pytest
from comparison import SCRIPTS, facts_of, for_perdure, record_of


def case(path):
    needs_torch = "import torch" in path.read_text()
    return pytest.param(path, id=path.stem, marks=[pytest.mark.heavy] if needs_torch else [])


@pytest.mark.parametrize("path", map(case, SCRIPTS))
def test_a_ray_script_gives_rays_results_with_only_its_imports_changed(script, path):
    facts = facts_of(for_perdure(path.read_text()), script.folder, script.search.env)
    assert facts == json.loads(record_of(path).read_text())
