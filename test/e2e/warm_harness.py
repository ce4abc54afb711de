"""Searches of a program that notes each time it is really started."""

import textwrap

from harness import story

OPENING = """\
import json, os, pathlib, signal, subprocess, sys, time
import perdure

with open("imports", "a") as imports:
    print(os.getpid(), file=imports)

def wait_at_gate(name="gate"):
    pathlib.Path(f"waiting-{os.getpid()}").touch()
    while not os.path.exists(name):
        time.sleep(0.005)
"""


def program(search, before="", body="pass", after=""):
    """`body` may set `facts`, which the trial reports."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    train = f"def train(trial):\n    facts = {{}}\n{body}\n    trial.report(dict(facts, loss=1))\n"
    parts = (OPENING, textwrap.dedent(before), train, "perdure.main(train)", textwrap.dedent(after))
    return search.program("\n".join(parts))


def starts(search):
    """The process id of each real start."""
    return [int(pid) for pid in (search.folder / "imports").read_text().split()]


def facts(search, key):
    return [trial["metrics"][key] for trial in search.trials()]


def reasons(search):
    return [event["reason"] for event in search.events("started_fresh")]


def await_waiters(search, command, count):
    def waiters():
        pids = [int(file.name.removeprefix("waiting-")) for file in search.folder.glob("waiting-*")]
        return pids if len(pids) >= count else None

    return command.wait_until(waiters, f"{count} processes reach the gate")


def each_ran_once(search):
    return all(story(trial) == [(0, "completed", False)] for trial in search.trials())
