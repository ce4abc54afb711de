"""This process's descendants, which are all of the tool that is being measured."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def confine() -> None:
    """Holds all that this process starts to two cores, and keeps their orphans among its descendants."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> list[int]:
    family = [os.getpid()]
    for parent in family:
        for text in _of_each_thread(parent, "children"):
            family += map(int, text.split())
    return family[1:]


def kill_all() -> None:
    while family := descendants():
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()


def proportional_bytes() -> int:
    return sum(figure_of(pid, "smaps_rollup", "Pss") for pid in descendants())


def figure_of(pid: int, file: str, label: str) -> int:
    """In bytes; 0 for a process that has ended."""
    found = re.search(rf"^{label}:\s+(\d+) kB", _read(Path(f"/proc/{pid}/{file}")), re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def cpu_seconds() -> float:
    """Of the threads that are alive. The scheduler's count is exact, where ticks would miss brief work."""
    counts = [text.split() for pid in descendants() for text in _of_each_thread(pid, "schedstat")]
    return sum(int(fields[0]) for fields in counts if fields) / 1e9


def _of_each_thread(pid: int, file: str) -> list[str]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [_read(Path(f"/proc/{pid}/task/{thread}/{file}")) for thread in threads]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
