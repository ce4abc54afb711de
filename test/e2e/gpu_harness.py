"""Searches of trials/hungry.py on the pretended GPUs of the `gpus` fixture."""

import os
import sys

import pytest
from fake_gpus import GiB, MiB
from harness import CHECKOUT, SCRIPTED_TRIAL, column

# What the pretended cards charge for a context.
CONTEXT = 300 * MiB

# Each source of figures: the driver's list, the allocator, and with neither the card's total.
each_source_of_figures = pytest.mark.parametrize(
    ("kind", "pids"), [("torch", "shown"), ("torch", "hidden"), ("bare", "shown"), ("bare", "hidden")]
)
shown_and_hidden = pytest.mark.parametrize("pids", ["shown", "hidden"])


def define(search, gpus, *cues, kind="torch", **settings):
    """By default a trial asks for one GPU with `auto`, and its first charged failure is its last."""
    gpus.attach(search.env)["PYTHONPATH"] += os.pathsep + str(CHECKOUT / "test" / "stand_in")
    defaults = {
        "command": [sys.executable, str(SCRIPTED_TRIAL.with_name("hungry.py")), kind],
        "resources": {"gpus": 1},
        "failure": {"max_failures": 0},
    }
    if kind == "bare":
        defaults["command"] += ["{params_file}", "{trial_dir}"]
        defaults["parse"] = {"step": r"step=(\d+)", "loss": r"loss=(\S+)"}
    search.define(*cues, **{**defaults, **settings})


def footprint(gib):
    return gib * GiB + CONTEXT


def outcomes(trial):
    return column(trial["attempts"], "outcome")


def charges(trial):
    return column(trial["attempts"], "charged")


def leases(trial):
    """Of each attempt, on its one GPU."""
    return [lease for attempt in trial["attempts"] for lease in attempt["gpus"]]


def most_at_once(search, device=None):
    """For a search in which every attempt that starts also reaches its end."""
    running, most = set(), 0
    for entry in search.diary("started", "ended"):
        if entry["what"] == "ended":
            running.discard(entry["trial"])
        elif device is None or device.uuid in entry["devices"]:
            running.add(entry["trial"])
        most = max(most, len(running))
    return most
