"""The table of bench/overhead."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from search_bench.report import Verdict, print_table

from . import figures, floors, measures, processes
from .figures import Unit, median_text
from .search import PROGRAMS, Command, Load, Tool, perdure_run

SDK, TUNE, RAY, OPTUNA = COLUMNS = ("Perdure", "perdure.tune", "Ray Tune", "Optuna")

#: Each measurement of a row, by (row, column).
Samples = Mapping[tuple[str, str], Sequence[float]]


class Row(NamedTuple):
    name: str
    title: str
    unit: Unit
    #: How many times better than Ray Tune it is to be, or None.
    target: float | None
    #: The row of Ray Tune's that it is held against, if not the same.
    against: str | None = None


ROWS = (
    Row("launch", "Launch to first trial running", figures.seconds, 50),
    Row("reused", "No-op trials, two at a time, in reused processes", figures.rate, None),
    Row("clean", "The same, each in a clean process", figures.rate, 10, against="reused"),
    Row("torch", "The same, with `import torch` at the top", figures.rate, 50),
    Row("reports", "Reports from one Python trial", figures.rate, 10),
    Row("cpp_reports", "Reports from one C++ trial", figures.rate, 20, against="reports"),
    Row("memory", "Memory of all processes, one idle trial (PSS)", figures.mebibytes, 15),
    Row("retry", "Trial killed, to running again", figures.seconds, 20),
    Row("relaunch", "Runtime relaunched after SIGKILL, to running again", figures.seconds, 30),
    Row("idle_cpu", "Idle CPU, of one core", figures.percent, None),
)
FLOORS = {
    "fork": "Python forks, and waits for the child",
    "round_trip": "A line of JSON to another Python process and back",
    "sync": "200 bytes appended and synced",
}
MOST_IDLE_CPU = 0.005


class Tools:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options

    def _python(self, load: Load) -> Path:
        # Where torch is installed, Ray imports it unasked.
        return Path(self._options.torch_python if load.torch else self._options.python)

    def sdk(self, folder: Path, load: Load) -> Command:
        return perdure_run(self._options.build, folder, load, [self._python(load), PROGRAMS / "with_sdk.py"])

    def cpp(self, folder: Path, load: Load) -> Command:
        return perdure_run(self._options.build, folder, load, [self._options.build / "bench/overhead_trial"])

    def tune(self, package: str, reuse: str) -> Tool:
        return lambda folder, load: [self._python(load), PROGRAMS / "with_tune.py", package, reuse, folder]

    def optuna(self, folder: Path, load: Load) -> Command:
        return [self._python(load), PROGRAMS / "with_optuna.py", folder]


def measure_perdure(tool: Tool) -> dict[str, float]:
    return {
        **measures.life_of_one_trial(tool, is_a_process=True),
        "clean": measures.trials_per_second(tool, Load(trials=2000), clean=True),
        "torch": measures.trials_per_second(tool, Load(trials=300, torch=True), clean=True),
        "reports": measures.reports_per_second(tool, Load(reports=20_000)),
    }


def measure(column: str, tools: Tools) -> dict[str, float]:
    if column == SDK:
        in_cpp = measures.reports_per_second(tools.cpp, Load(reports=20_000))
        return {**measure_perdure(tools.sdk), "cpp_reports": in_cpp}
    if column == TUNE:
        return measure_perdure(tools.tune("perdure", "clean"))
    if column == OPTUNA:
        return {
            **measures.life_of_one_trial(tools.optuna, is_a_process=False),
            "reused": measures.trials_per_second(tools.optuna, Load(trials=500), clean=False),
            "reports": measures.reports_per_second(tools.optuna, Load(reports=1000)),
        }
    clean = tools.tune("ray", "clean")
    return {
        **measures.life_of_one_trial(clean, is_a_process=True),
        "reused": measures.trials_per_second(tools.tune("ray", "reuse"), Load(trials=300), clean=False),
        "clean": measures.trials_per_second(clean, Load(trials=10), clean=True),
        "torch": measures.trials_per_second(clean, Load(trials=6, torch=True), clean=True),
        "reports": measures.reports_per_second(clean, Load(reports=2000)),
    }


def measure_floors(python: str) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as log:
        return dict(json.loads(subprocess.check_output([python, "-I", floors.__file__, log.name])))


def advantages(row: Row, column: str, samples: Samples) -> list[float]:
    """How many times better each measurement is than Ray Tune's median."""
    rays = samples.get((row.against or row.name, RAY))
    if not rays:
        return []
    ratios = [value / statistics.median(rays) for value in samples.get((row.name, column), [])]
    return ratios if row.unit is figures.rate else [1 / ratio for ratio in ratios]


def verdicts(samples: Samples) -> Iterator[Verdict]:
    for row in ROWS:
        if row.target is not None and (ratios := advantages(row, SDK, samples)):
            yield figures.at_least(f"{row.title}, against Ray Tune", ratios, row.target, figures.times)
    if idle := samples.get(("idle_cpu", SDK)):
        yield figures.under("Idle CPU", idle, MOST_IDLE_CPU, figures.percent)


def print_tables(samples: Samples) -> None:
    rows = [
        [
            row.title,
            *(median_text(samples.get((row.name, column), []), row.unit) for column in COLUMNS),
            *(median_text(advantages(row, column, samples), figures.times) for column in (SDK, TUNE)),
        ]
        for row in ROWS
    ]
    print_table("Medians", ["Measure", *COLUMNS, f"{SDK} over Ray", f"{TUNE} over Ray"], rows)
    times = {title: statistics.median(samples[name, "floor"]) for name, title in FLOORS.items()}
    floor_rows = [[title, figures.seconds(each), figures.rate(1 / each)] for title, each in times.items()]
    print_table("Floors", ["Mechanism", "Each", "One after another"], floor_rows)


def version_of(package: str, python: str) -> str:
    code = f"from importlib.metadata import version; print(version({package!r}))"
    return f"{package} {subprocess.check_output([python, '-c', code], text=True).strip()}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/overhead")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--python", required=True)
    parser.add_argument("--torch-python", required=True)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--only", nargs="+", choices=COLUMNS, default=COLUMNS)
    options = parser.parse_args()
    processes.confine()

    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    # In turns, so that a slow spell of the machine does not fall on one tool.
    for number in range(1, options.rounds + 1):
        for column in ("floor", *options.only):
            figures.progress(f"Round {number} of {options.rounds}: {column}")
            found = measure_floors(options.python) if column == "floor" else measure(column, Tools(options))
            for name, value in found.items():
                samples[name, column].append(value)

    versions = [version_of(name, options.torch_python) for name in ("ray", "optuna", "torch")]
    print(f"{figures.machine()}; {', '.join(versions)}; {options.rounds} rounds.\n")
    print_tables(samples)
    return figures.conclude(verdicts(samples))


if __name__ == "__main__":
    sys.exit(main())
