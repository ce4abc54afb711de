"""What is measured of any tool. All times are those that the trials wrote down."""

from __future__ import annotations

import os
import signal
import time

from . import processes
from .search import Load, Search, Tool

_SETTLING_SECONDS = 5
_IDLE_SECONDS = 10


def trials_per_second(tool: Tool, load: Load, *, clean: bool) -> float:
    """From the start of the second trial, when both places are in use, to that of the last."""
    with Search(tool, load) as search:
        search.launch()
        search.finish()
        began = search.stamps("began")
    if len(began) != load.trials:
        raise RuntimeError(f"{len(began)} trials ran, and not {load.trials}")
    # Process ids wrap around, but not within a thousand.
    if clean and len({stamp.pid for stamp in began[:1000]}) != len(began[:1000]):
        raise RuntimeError("trials that should have had a process each shared one")
    return (len(began) - 2) / (began[-1].time - began[1].time)


def reports_per_second(tool: Tool, load: Load) -> float:
    """Of all its trials together."""
    with Search(tool, load) as search:
        search.launch()
        search.finish()
        took = search.stamps("reported")[-1].time - search.stamps("began")[0].time
    return load.trials * load.reports / took


def life_of_one_trial(tool: Tool, *, is_a_process: bool) -> dict[str, float]:
    """It reports once and sleeps. It is killed, and then everything is."""
    with Search(tool, Load(idle_seconds=3600)) as search:
        launched_at = search.launch()
        (first,) = search.wait_for("began")
        figures = {"launch": first.time - launched_at}

        time.sleep(_SETTLING_SECONDS)
        before = processes.cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        figures["idle_cpu"] = (processes.cpu_seconds() - before) / _IDLE_SECONDS
        figures["memory"] = processes.proportional_bytes()

        if is_a_process:
            killed_at = time.monotonic()
            os.kill(first.pid, signal.SIGKILL)
            figures["retry"] = search.wait_for("began", 2)[1].time - killed_at

        processes.kill_all()
        launched_at = search.launch()
        figures["relaunch"] = search.wait_for("began")[0].time - launched_at
    return figures
