"""The other end of a trial's reports: the runtime's socket, or the terminal when started by hand."""

from __future__ import annotations

import json
import os
import stat
from typing import Any, Protocol

Message = dict[str, Any]

#: Where the runtime puts the socket, and where a forked attempt finds its own. A wrapper may move it.
USUAL_FD = 3

_DECODER = json.JSONDecoder()
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_MAX_MESSAGE_BYTES = 16 * 1024 * 1024
_RUNTIME_GONE = "the Perdure runtime has gone; `perdure resume` continues this trial from its last checkpoint"


class Link(Protocol):
    def exchange(self, request: Message) -> Message:
        """Sends a request and waits for its reply."""


class SetupError(Exception):
    """The process runs under Perdure but cannot reach it."""


class Console:
    """Prints each request and lets the trial go on."""

    def __init__(self) -> None:
        self._step = 0

    def exchange(self, request: Message) -> Message:
        label = "log"
        if request["type"] == "report":
            self._step += 1
            label = f"step {self._step}"
        print(f"{label}: {json.dumps(request['metrics'])}", flush=True)
        return {"type": "continue"}


class Socket:
    """JSON lines on the descriptor that the runtime passed down."""

    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self.fd = fd
        self._identity = _socket_identity(fd)
        self._unread = b""
        self.last_line = b""
        self._awaiting_reply = False

    def exchange(self, request: Message) -> Message:
        if self._awaiting_reply:
            raise RuntimeError("an earlier report was cut short by an exception, so this attempt must end")
        line = _encode(request)
        self._awaiting_reply = True
        self._write(line)
        reply = self.receive()
        self._awaiting_reply = False
        return reply

    def send(self, message: Message) -> None:
        self._write(_encode(message))

    def receive(self) -> Message:
        while (end := self._unread.find(b"\n")) < 0:
            try:
                chunk = os.read(self.fd, 8192 + len(self._unread))
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise ConnectionError(_RUNTIME_GONE)
            self._unread += chunk
        self.last_line, self._unread = self._unread[:end], self._unread[end + 1 :]
        return decode(self.last_line)

    def _write(self, line: bytes) -> None:
        # A closed descriptor's number is soon reused, perhaps for one of the user's files.
        if _socket_identity(self.fd) != self._identity:
            raise ConnectionError(
                f"the trial closed descriptor {self.fd}, its socket to Perdure; keep it open"
            )
        unsent = memoryview(line)
        try:
            while unsent:
                unsent = unsent[os.write(self.fd, unsent) :]
        except ConnectionError:
            raise ConnectionError(_RUNTIME_GONE) from None


def claim_socket() -> Socket | None:
    """Takes the runtime's socket out of the environment. None means the program was started by hand."""
    number = os.environ.pop("PERDURE_FD", None)
    if number is None:
        if "PERDURE_TRIAL_ID" not in os.environ:
            return None
        raise SetupError(
            "PERDURE_TRIAL_ID is set but PERDURE_FD is not. If the experiment file has `parse:`, remove it: "
            "a program that uses the SDK reports over a socket. A trial's subprocesses cannot report"
        )
    if not number.isdecimal() or _socket_identity(int(number)) is None:
        raise SetupError(
            f"PERDURE_FD={number} is not an open socket. "
            "A wrapper around this program closed the descriptor; make it pass the descriptor on"
        )
    return Socket(int(number))


def _socket_identity(fd: int) -> int | None:
    try:
        status = os.fstat(fd)
    except (OSError, OverflowError):
        return None
    return status.st_ino if stat.S_ISSOCK(status.st_mode) else None


def decode(line: bytes) -> Message:
    message: Message = _DECODER.raw_decode(line.decode())[0]
    return message


def _encode(message: Message) -> bytes:
    # Lone surrogates, as in undecodable file names, have no UTF-8 form and become "?".
    line = (_ENCODER.encode(message) + "\n").encode(errors="replace")
    if len(line) > _MAX_MESSAGE_BYTES:
        raise ValueError(
            f"this report takes {len(line)} bytes, over the 16 MiB limit; put bulk data in trial.dir"
        )
    return line
