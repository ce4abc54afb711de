"""One search by one tool, in a scratch folder, as its trials' diary tells it."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from . import processes

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
_PATIENCE = 1800


@dataclass(frozen=True)
class Load:
    trials: int = 1
    reports: int = 1
    idle_seconds: float = 0
    torch: bool = False
    #: More of the experiment file, and of the environment.
    settings: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)


Command = Sequence["str | Path"]
#: Gives the command that starts the search in a folder, and continues it the next time.
Tool = Callable[[Path, Load], Command]


class Stamp(NamedTuple):
    time: float
    pid: int


def perdure_run(build: Path, folder: Path, load: Load, trial: Command) -> Command:
    experiment = {
        "command": [str(word) for word in trial],
        "space": {"x": {"uniform": [0, 1]}},
        "metric": "loss",
        "mode": "min",
        "num_samples": load.trials,
        **load.settings,
    }
    file = folder / "experiment.json"
    file.write_text(json.dumps(experiment))
    return [build / "bin" / "perdure", "run", file, "--dir", folder / "run", "--cpus", "2"]


class Search:
    def __init__(self, tool: Tool, load: Load) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="perdure-bench-"))
        # No sooner: for a while after many files have gone, ext4 is slow to make new ones.
        atexit.register(shutil.rmtree, self.folder)
        self._tool = tool
        self._load = load
        self._diary = self.folder / "diary"
        self._diary.touch()
        # With this file in its home, Ray does not ask whether it runs in a cloud.
        (self.folder / "ray_bootstrap_config.yaml").touch()

    def __enter__(self) -> Search:
        return self

    def __exit__(self, *_: object) -> None:
        processes.kill_all()
        os.sync()  # Or the next search would pay for this one's files.

    def launch(self, load: Load | None = None) -> float:
        """Returns the time just before. The diary starts anew."""
        load = load or self._load
        command = self._tool(self.folder, load)
        env = {
            **os.environ,
            "HOME": str(self.folder),
            "RAY_TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "PYTHONPATH": os.pathsep.join([str(CHECKOUT / "sdk" / "python"), str(CHECKOUT / "bench")]),
            "BENCH_DIARY": str(self._diary),
            "BENCH_TRIALS": str(load.trials),
            "BENCH_REPORTS": str(load.reports),
            "BENCH_IDLE": str(load.idle_seconds),
            "BENCH_TORCH": "1" if load.torch else "",
            **load.env,
        }
        self._diary.write_text("")
        with open(self.folder / "output", "wb") as output:
            launched_at = time.monotonic()
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        return launched_at

    def stamps(self, what: str) -> list[Stamp]:
        rows = (line.split() for line in self._diary.read_text().split("\n")[:-1])
        return sorted(Stamp(float(moment), int(pid)) for kind, moment, pid in rows if kind == what)

    def wait_for(self, what: str, count: int = 1) -> list[Stamp]:
        deadline = time.monotonic() + _PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            if len(stamps := self.stamps(what)) >= count:
                return stamps
            if has_ended or time.monotonic() > deadline:
                raise self._failure(f"{len(stamps)} of {count} trials had `{what}`")
            time.sleep(0.25)

    def finish(self) -> int:
        """Waits without polling. Returns the most bytes that one of its processes had resident."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if status != 0:
            raise self._failure(f"its exit status was {self.process.returncode}")
        return usage.ru_maxrss * 1024

    def _failure(self, what: str) -> RuntimeError:
        output = (self.folder / "output").read_text(errors="replace")[-3000:]
        return RuntimeError(f"{self.process.args!r} went wrong: {what}. It said:\n{output}")
