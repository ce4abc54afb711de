"""Drives a real Slurm cluster of three nodes, which scripts/local-slurm starts."""

import re
import shlex
import subprocess
import time

from harness import BIN, CHECKOUT
from processes import PATIENCE

LOCAL_SLURM = CHECKOUT / "scripts" / "local-slurm"
EXAMPLE = CHECKOUT / "examples" / "cluster" / "search.sbatch"
NODES = ("node1", "node2", "node3")
MiB = 1 << 20

# Saves only when it is asked to, and goes on until the file `gate` appears.
ENDLESS = """
    import json
    def note(what):
        with open("diary.jsonl", "a") as diary:
            entry = {"what": what, "trial": trial.id, "attempt": trial.attempt, "env": dict(os.environ)}
            diary.write(json.dumps(entry) + "\\n")
    def report():
        trial.report({"loss": 1}, save=lambda directory: (directory / "state").touch())
    report()
    note("running")
    while not os.path.exists("gate"):
        time.sleep(0.1)
        report()
"""


def define_endless(search, **settings):
    command = search.sdk_program(ENDLESS)
    search.define(command=command, checkpoints={"every": "1h"}, failure={"max_failures": 0}, **settings)


def attempts_of(search):
    return [attempt for trial in search.trials() for attempt in trial["attempts"]]


class Slurm:
    def __init__(self, folder, search):
        self._folder = folder
        self._search = search
        search.env["PATH"] = f"{BIN}:{search.env['PATH']}"

    def on_login_node(self, *command):
        return [LOCAL_SLURM, "login", self._folder, *map(str, command)]

    def call(self, *command, status=0):
        search = self._search
        result = subprocess.run(
            self.on_login_node(*command),
            cwd=search.folder,
            env=search.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )
        assert status in (None, result.returncode), result.stdout
        return result.stdout

    def head_command(self, *options):
        words = ["perdure", "run", self._search.file, "--dir", self._search.dir, "--slurm", *options]
        return shlex.join(map(str, words))

    def submit(self, *arguments):
        output = self._search.folder / "job.out"
        job = self.call("sbatch", "--parsable", f"--output={output}", "--open-mode=append", *arguments)
        return Job(self, job.strip(), output)

    def submit_example(self, *options):
        """Asks for no more than the nodes have."""
        search = self._search
        return self.submit(
            "--mem=1000", "--cpus-per-task=1", *options, EXAMPLE, search.file, "--dir", search.dir
        )

    def start_example(self, *options, trials=1):
        job = self.submit_example(*options)
        job.wait_until(lambda: len(self._search.diary("running")) >= trials, "trials run")
        return job


class Job:
    def __init__(self, slurm, name, output):
        self._slurm = slurm
        self._output = output
        self.id = name

    @property
    def output(self):
        return self._output.read_text() if self._output.exists() else ""

    def field(self, name):
        return re.search(rf"\b{name}=(\S*)", self._slurm.call("scontrol", "show", "job", self.id))[1]

    @property
    def over(self):
        return self.field("JobState") not in ("PENDING", "RUNNING", "COMPLETING")

    def agent_step(self, node):
        steps = self._slurm.call("squeue", "--noheader", "--steps", f"--jobs={self.id}", "--format=%i %N %j")
        found = re.search(rf"^(\S+) {node} perdure-", steps, re.MULTILINE)
        return found and found[1]

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while True:
            over = self.over
            if value := condition():
                return value
            assert not over, f"the job ended before {what}:\n{self.output}"
            assert time.monotonic() < deadline, f"gave up waiting until {what}:\n{self.output}"
            time.sleep(0.1)

    def finish(self, state="COMPLETED"):
        self.wait_until(lambda: self.over, "it ends")
        assert self.field("JobState") == state, self.output
        return self.output
