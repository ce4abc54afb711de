"""Medians of repeated measurements, as text, and whether they meet a target."""

from __future__ import annotations

import os
import platform
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from search_bench.report import Verdict

Unit = Callable[[float], str]


def number(value: float) -> str:
    """To three figures."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def seconds(value: float) -> str:
    return f"{number(value)} s" if value >= 1 else f"{number(value * 1000)} ms"


def rate(value: float) -> str:
    return f"{number(value)}/s"


def mebibytes(value: float) -> str:
    return f"{number(value / 2**20)} MiB"


def percent(value: float) -> str:
    return f"{number(value * 100)}%"


def times(value: float) -> str:
    return f"{number(value)}x"


def spread(values: Sequence[float], unit: Unit) -> str:
    return f"{unit(min(values))} to {unit(max(values))}"


def median_text(values: Sequence[float], unit: Unit) -> str:
    return unit(statistics.median(values)) if values else "n/a"


def at_least(what: str, values: Sequence[float], least: float, unit: Unit) -> Verdict:
    return Verdict(
        statistics.median(values) >= least, f"{what}, at least {unit(least)}", _all_of(values, unit)
    )


def under(what: str, values: Sequence[float], most: float, unit: Unit) -> Verdict:
    return Verdict(statistics.median(values) < most, f"{what}, under {unit(most)}", _all_of(values, unit))


def _all_of(values: Sequence[float], unit: Unit) -> str:
    return median_text(values, unit) + (f" ({spread(values, unit)})" if len(values) > 1 else "")


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else platform.machine()}, Linux {platform.release()}"


def progress(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def conclude(verdicts: Iterable[Verdict]) -> int:
    """Prints them, and returns the exit status."""
    missed = False
    for verdict in verdicts:
        print(verdict.line())
        missed = missed or not verdict.met
    return int(missed)
