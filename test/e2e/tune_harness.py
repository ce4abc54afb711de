"""Runs scripts that use perdure.tune, as their users would. The search's queries then read their run."""

import json
import os
import sys
import textwrap

from harness import BIN, Command

PRELUDE = """\
import json, os, pathlib, tempfile, time
import perdure as ray
from perdure import tune

HERE = pathlib.Path({folder!r})
RUN = str(HERE / "run")

def at_run(**settings):
    return tune.RunConfig(name="run", storage_path=HERE, **settings)

def say(**facts):
    (HERE / "facts.json").write_text(json.dumps(facts))

def wait_at_gate():
    (HERE / "waiting").touch()
    while not (HERE / "gate").exists():
        time.sleep(0.005)

def report_with_checkpoint(step, **metrics):
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "step").write_text(str(step))
        tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder))

def saved_step():
    checkpoint = tune.get_checkpoint()
    return int(pathlib.Path(checkpoint.path, "step").read_text()) if checkpoint else 0

"""


class Script:
    def __init__(self, search):
        self.search = search
        self.folder = search.folder
        search.env["PATH"] = os.pathsep.join([str(BIN), search.env["PATH"]])
        search.env["HOME"] = str(search.folder)

    def text(self, *parts):
        return PRELUDE.format(folder=str(self.folder)) + "".join(map(textwrap.dedent, parts))

    def python(self, *arguments):
        for name in ("facts.json", "waiting"):
            (self.folder / name).unlink(missing_ok=True)
        return self.search.keep(Command(arguments, self.folder, self.search.env, program=sys.executable))

    def start(self, *parts):
        (self.folder / "script.py").write_text(self.text(*parts))
        return self.python("script.py")

    def start_until_waiting(self, *parts):
        command = self.start(*parts)
        command.wait_until((self.folder / "waiting").exists, "a trial reaches the gate")
        return command

    def run(self, *parts):
        """Returns what the script gave to `say`. Its output is then in `output`."""
        self.output = self.start(*parts).finish(patience=180).text
        return self.facts()

    def facts(self):
        file = self.folder / "facts.json"
        return json.loads(file.read_text()) if file.exists() else None
