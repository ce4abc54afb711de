"""What the machine needs for the bare mechanisms. Run by itself, it prints them as JSON."""

from __future__ import annotations

import json
import os
import socket
import sys
import time
from collections.abc import Callable


def seconds_each(action: Callable[[], object], count: int) -> float:
    began = time.monotonic()
    for _ in range(count):
        action()
    return (time.monotonic() - began) / count


def fork_and_wait() -> None:
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)


def round_trip_seconds() -> float:
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        ours.close()
        while theirs.recv(4096):
            theirs.send(b'{"type":"continue"}\n')
        os._exit(0)

    def exchange() -> None:
        ours.send(json.dumps({"type": "report", "metrics": {"loss": 0.5}}).encode() + b"\n")
        json.loads(ours.recv(4096))

    seconds = seconds_each(exchange, 20_000)
    ours.close()
    os.waitpid(child, 0)
    return seconds


def sync_seconds(path: str) -> float:
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def append() -> None:
        os.write(log, bytes(200))
        os.fdatasync(log)

    return seconds_each(append, 1000)


if __name__ == "__main__":
    floors = {
        "fork": seconds_each(fork_and_wait, 1000),
        "round_trip": round_trip_seconds(),
        "sync": sync_seconds(sys.argv[1]),
    }
    print(json.dumps(floors))
