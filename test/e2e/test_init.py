"""`perdure init`, and the JSON Schema that it writes."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import CHECKOUT

SCHEMA = json.loads((CHECKOUT / "experiment_file" / "experiment.schema.json").read_text())
FILES = [*CHECKOUT.glob("examples/*/experiment.yaml"), CHECKOUT / "cli/init/starter/experiment.yaml"]


def test_the_starter_runs_and_resumes_correctly(search):
    assert "perdure run 'my search/experiment.yaml'" in search.perdure("init", "my search").out
    search.file = search.folder / "my search" / "experiment.yaml"
    assert "arning" not in search.run(cpus=2).text
    assert search.best()["score"] < 0.5
    search.perdure("drill", search.file)
    assert json.loads(search.file.with_name("experiment.schema.json").read_text()) == SCHEMA
    assert json.loads(search.perdure("init", "--schema").out) == SCHEMA


def test_init_replaces_nothing(search):
    (search.folder / "train.py").write_text("mine")
    assert "train.py is there already" in search.perdure("init", status=2).err
    assert (search.folder / "train.py").read_text() == "mine"
    assert not list(search.folder.glob("experiment.*"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.parent.name)
def test_the_schema_accepts_the_examples(file):
    jsonschema.validate(yaml.safe_load(file.read_text()), SCHEMA)


@pytest.mark.parametrize(
    "wrong",
    [
        "num_sample: 3",
        "mode: best",
        "scheduler: {type: asha, min_samples_required: 3}",
        "scheduler: pbt",
        "space: {a: {b: {uniform: [1]}}}",
        "resources: {gpus: 0.5}",
        "resources: {gpu_memory: 6}",
        "resources: {gpu_memory_guess: 0.25}",
        "stop: {time_budget: soon}",
    ],
)
def test_the_schema_and_the_reader_refuse_alike(search, wrong):
    search.define(**yaml.safe_load(wrong))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(search.file.read_text()), SCHEMA)
    search.run(status=2)


def test_the_schema_has_every_key_that_the_reader_takes():
    sources = "".join(path.read_text() for path in CHECKOUT.glob("experiment_file/*_section.cpp"))
    taken = set(re.findall(r'\btake\("(\w+)"', sources))
    assert "num_samples" in taken
    assert taken <= set(re.findall(r'"(\w+)": \{', json.dumps(SCHEMA)))
