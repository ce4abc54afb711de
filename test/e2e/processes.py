"""Finding the processes that one test started, however far they have wandered."""

import contextlib
import os
import time
from pathlib import Path

MARK = "E2E_SEARCH"
PATIENCE = 60


def wait_until(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.002)
    return value


def marked(mark, variable=MARK):
    """Maps id to program name for live processes with this value of the variable. Zombies have none."""
    found = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.fsencode(f"{variable}={mark}") in Path("/proc", entry, "environ").read_bytes().split(b"\0"):
                found[int(entry)] = Path("/proc", entry, "comm").read_text().strip()
    return found


def attempts_among(processes):
    """Of what `marked` found. A warm parent and its forkers are Python too, but block their signals."""
    attempts = set()
    for pid, name in processes.items():
        with contextlib.suppress(OSError):
            if name.startswith("python") and "SigBlk:\t0" in Path(f"/proc/{pid}/status").read_text():
                attempts.add(pid)
    return attempts


def signal_each(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
