"""A file as people write it gives the trial what a clean one does, or a message that names the cause."""

import json
import sys
from pathlib import Path

import pytest
from harness import SCRIPTED_TRIAL, Search, column, cue

COMMAND = f"command: {json.dumps([sys.executable, str(SCRIPTED_TRIAL)])}\n"
CLEAN = f"""{COMMAND}metric: loss
mode: max
space:
  epochs: 1
  head: {{lr: 0.001, steps: 1000}}
  body: {{lr: 0.001, steps: 2000}}
  norm: {{grid: ['no', 'on']}}
"""
GIVEN = [
    {"epochs": 1, "head": {"lr": 0.001, "steps": 1000}, "body": {"lr": 0.001, "steps": 2000}, "norm": norm}
    for norm in ("no", "on")
]
STYLES = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs between words": CLEAN.replace(": ", ":\t").replace("\n", "\t\n"),
    "anchors": CLEAN.replace("head:", "head: &head").replace("body: {lr: 0.001", "body: {<<: *head"),
    "numbers": CLEAN.replace("0.001", "1e-3").replace("000", "_000"),
    "bare words": CLEAN.replace("'", "").replace("mode: max", "mode: MAX"),
}
SLIPS = {
    "UTF-16": CLEAN.encode("utf-16"),
    "5: is not valid YAML (illegal map value). Indent with spaces": CLEAN.replace("  ", "\t").encode(),
    "9: mode: is given twice": f"{CLEAN}mode: min\n".encode(),
    "6: space.head.lr: `0,001` is split": CLEAN.replace("0.001", "0,001").encode(),
    "6: space.head: `lr:0.001`": CLEAN.replace("lr: ", "lr:").encode(),
}


def written(search: Search, content: bytes) -> Search:
    search.file = search.folder / "e.yaml"
    search.file.write_bytes(content)
    return search


def as_received(search: Search) -> str:
    """As text, under which 1 differs from 1.0."""
    return json.dumps(column(search.diary("started"), "params"))


@pytest.mark.parametrize("style", STYLES)
def test_style_does_not_change_what_trials_get(search: Search, style: str) -> None:
    assert "e.yaml:" not in written(search, STYLES[style].encode()).run().text
    assert as_received(search) == json.dumps(GIVEN)
    assert search.status()["mode"] == "max"


@pytest.mark.parametrize("cause", SLIPS)
def test_a_slip_is_refused_by_its_cause(search: Search, cause: str) -> None:
    assert cause in written(search, SLIPS[cause]).run(status=2).err


def test_a_quoted_number_stays_text_with_a_note(search: Search) -> None:
    said = written(search, f'{COMMAND}space:\n  epochs: 1\n  lr: "1e-3"\n'.encode()).run().text
    assert "e.yaml:4: space.lr: `1e-3` reaches the trial as text. For a number, remove the quotes." in said
    assert as_received(search) == '[{"epochs": 1, "lr": "1e-3"}]'


@pytest.mark.parametrize("searcher", ["random", "tpe"])
def test_numbers_arrive_exactly_and_with_their_type(search: Search, searcher: str) -> None:
    numbers = [-(2**63), 2**53 + 1, 2**64 - 1, 3, 3.0, -0.0, 0.1 + 0.2, 5e-324, 1e22, sys.float_info.max]
    space = {f"x{nth}": {"choice": [number]} for nth, number in enumerate(numbers)}
    search.define(space={"epochs": 1, **space, "n": {"randint": [2**63 - 2, 2**63 - 1]}}, search=searcher)
    search.run()
    expected = json.dumps([{"epochs": 1, **dict(zip(space, numbers, strict=True)), "n": 2**63 - 2}])
    assert as_received(search) == expected
    assert json.dumps(column(search.trials(), "params")) == expected


def test_a_live_run_is_reached_in_a_folder_too_deep_to_name_a_socket(search: Search) -> None:
    search.dir = search.folder / Path(*["мой поиск 探索"] * 12)
    search.define(cue("wait", at=2))
    live = search.start_until_waiting()
    assert search.trial()["state"] == "running"
    search.perdure("stop", search.dir, 0)
    search.open_gate()
    live.finish()
    assert search.trial()["stop"]["reason"] == "user"
