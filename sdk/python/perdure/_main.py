"""The life of a trial process: connect, seed, train, and say how it ended."""

from __future__ import annotations

import contextlib
import json
import os
import random
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ._gpu import GpuLease
from ._link import USUAL_FD, Console, Message, SetupError, Socket, claim_socket, decode
from ._trial import Stop, Trial

Train = Callable[[Trial], object]

_PROTOCOL = 1
_start_line = b""
_running: Trial | None = None


def main(
    train: Train,
    defaults: Mapping[str, Any] | None = None,
    shared: Mapping[str, str | os.PathLike[str]] | None = None,
) -> None:
    """Runs `train` as one attempt of a trial. If it raises, the process exits with status 1.

    With a warm start, what comes before this call runs once, and each attempt is forked from here.

    Started by hand, the program runs once with `defaults` as its parameters and `shared` as its shared
    paths, and prints its reports.
    """
    try:
        socket = claim_socket()
    except SetupError as error:
        sys.exit(f"perdure: {error}")
    if socket is None:
        _run_by_hand(train, dict(defaults or {}), dict(shared or {}))
    else:
        _run_attempt(train, socket)


def params_at_start() -> str:
    """The running attempt's parameters as text, unaffected by later edits to `trial.params`."""
    return json.dumps(decode(_start_line)["params"], sort_keys=True) if _start_line else ""


def running_trial() -> Trial | None:
    return _running


def _run_attempt(train: Train, socket: Socket) -> None:
    global _start_line, _running
    pid = os.getpid()
    lease = GpuLease({})
    try:
        start = socket.receive()
        if "warm" in start and socket.fd == USUAL_FD and _was_forked(socket, start, train):
            pid = os.getpid()
            socket = Socket(USUAL_FD)
            start = socket.receive()
        lease = GpuLease(start)
        trial = _running = Trial(start, socket, lease)
        _start_line = socket.last_line
        seed_generators(trial.seed)
        socket.send({"type": "ready", "protocol": _PROTOCOL})
        train(trial)
    except Stop:
        pass
    except Exception as error:
        from ._failure import failure_message  # Only a failing trial pays for importing traceback.

        # A forked child that unwinds to here does not speak for the trial.
        if os.getpid() == pid:
            with contextlib.suppress(OSError):
                socket.send(lease.with_figures(failure_message(error)))
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


def _was_forked(socket: Socket, start: Message, train: Train) -> bool:
    from . import _warm

    seed_generators(start["seed"])  # For what seeding imports the first time.
    return _warm.offer(socket, start["warm"], train)


def _run_by_hand(train: Train, params: dict[str, Any], shared: dict[str, Any]) -> None:
    global _running
    import tempfile  # Slow to import, and unused under the runtime.

    print(f"perdure: started by hand, so running once with the defaults {params}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="perdure-") as directory, contextlib.suppress(Stop):
        trial = _running = Trial(_start_by_hand(params, shared, directory), Console())
        seed_generators(trial.seed)
        train(trial)


def _start_by_hand(params: dict[str, Any], shared: dict[str, Any], directory: str) -> Message:
    return {
        "trial": 0,
        "attempt": 1,
        # "By hand" may be by torchrun.
        "rank": _count_in("RANK", 0),
        "world_size": _count_in("WORLD_SIZE", 1),
        "seed": 0,
        "params": params,
        "step": 0,
        "checkpoint": None,
        "dir": directory,
        "gpu_memory": 0,
        "shared": {name: os.path.abspath(path) for name, path in shared.items()},
    }


def _count_in(variable: str, fallback: int) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else fallback


def seed_generators(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
