"""Runs the `perdure` program."""

from __future__ import annotations

import codecs
import contextlib
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._command import find_program
from .errors import TuneError

_TICK_SECONDS = 0.5


class Ending(NamedTuple):
    status: int
    #: What the program wrote to standard error.
    complaint: str
    #: The first signal that this process got meanwhile, or 0.
    signal: int


def query(command: str, run: Path, *flags: str) -> bytes:
    done = subprocess.run([find_program(), command, run, *flags], capture_output=True, check=False)
    if done.returncode != 0:
        raise TuneError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def run_session(
    arguments: Sequence[str | Path], show: Callable[[str], None], tick: Callable[[], None]
) -> Ending:
    """Waits for `perdure run`. Its output passes through here, since a notebook shows only Python's."""
    process: subprocess.Popen[bytes] | None = None
    signals: list[int] = []

    def pass_on(number: int) -> None:
        signals.append(number)
        if process is not None:
            process.send_signal(signal.SIGTERM if number == signal.SIGUSR1 else number)

    with _catching_signals(pass_on):
        # In a session of its own, so that it gets each Ctrl-C once, whether from a terminal or a notebook.
        process = subprocess.Popen(
            [find_program(), "run", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "PERDURE_PARENT": str(os.getpid())},
            start_new_session=True,
        )
        with process:
            try:
                if signals:
                    process.terminate()
                complaint = _relay(process, show, tick)
            except BaseException:
                process.kill()  # As safe as any crash.
                raise
    return Ending(process.returncode, complaint, signals[0] if signals else 0)


def _relay(process: subprocess.Popen[bytes], show: Callable[[str], None], tick: Callable[[], None]) -> str:
    assert process.stdout
    assert process.stderr
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    complaint = b""
    with selectors.DefaultSelector() as selector:
        for stream in (process.stdout, process.stderr):
            selector.register(stream, selectors.EVENT_READ)
        while selector.get_map():
            ended = process.poll() is not None
            ready = selector.select(0 if ended else _TICK_SECONDS)
            if ended and not ready:  # A descendant may still hold the pipes.
                break
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stdout or not (complaint or chunk.startswith(b"perdure: ")):
                    show(decoder.decode(chunk))
                else:
                    complaint += chunk
            tick()
    return complaint.decode(errors="replace").removeprefix("perdure: ").strip()


@contextlib.contextmanager
def _catching_signals(handle: Callable[[int], None]) -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                earlier[number] = signal.signal(number, lambda caught, _: handle(caught))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
