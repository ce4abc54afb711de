"""The trial that every tool runs. It times itself, by a clock that all processes share."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

if os.environ.get("BENCH_TORCH"):
    import torch  # noqa: F401

TRIALS = int(os.environ["BENCH_TRIALS"])
REPORTS = int(os.environ["BENCH_REPORTS"])
IDLE_SECONDS = float(os.environ["BENCH_IDLE"])


def stamp(what: str) -> None:
    diary = os.open(os.environ["BENCH_DIARY"], os.O_WRONLY | os.O_APPEND)
    os.write(diary, f"{what} {time.monotonic()} {os.getpid()}\n".encode())
    os.close(diary)


def train(x: float, report: Callable[[dict[str, float]], object]) -> float:
    stamp("began")
    for _ in range(REPORTS):
        report({"loss": x})
    if REPORTS > 1:
        stamp("reported")
    if IDLE_SECONDS:
        time.sleep(IDLE_SECONDS)
    return x
