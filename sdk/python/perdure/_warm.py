"""Warm start: the program waits in `perdure.main`, and each attempt is forked from it.

The warm parent forks a keeper for each attempt that runs at once. Each keeper has a forker as its child,
which forks one attempt after another. docs/protocol.md describes the messages.
"""

from __future__ import annotations

# Without their wrappers, which take longer to import and to call than an attempt does to start.
import _signal as signal  # type: ignore[import-not-found]
import _socket
import contextlib
import gc
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import _quick_exit
from ._link import USUAL_FD, Message, Socket, decode
from ._own_code import OwnCode

_CONTROL_FD = 4
_MOST_DESCRIPTORS = 253
_PR_SET_PDEATHSIG = 1


def offer(socket: Socket, variables: dict[str, str], train: object) -> bool:
    """Returns False at once if the runtime declines. Otherwise it returns True, in each forked attempt."""
    code = OwnCode()
    message: Message = {"type": "warm", "pid": os.getpid(), "files": code.files()}
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        prctl = libc.prctl
        _flush_output(libc)
        objection = (
            _find_objection(variables)
            or code.find_value_of_one_attempt(variables)
            or code.find_early_use(variables, train)
        )
    except Exception as error:  # A fresh start needs none of this, so the trial is not to fail for it.
        objection = f"the program could not be examined: {type(error).__name__}: {error}"
    if objection:
        message["unsafe"] = objection
    else:
        _let_idle_pools_stop()
    socket.send(message)

    link = _Link()
    request, descriptors = link.receive()
    if request.get("type") != "keeper":
        link.detach()
        return False
    signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    # A collection writes to every object that it looks at, which would copy their pages.
    gc.freeze()
    quick_exit = _quick_exit.prepare()
    try:
        _fork_keepers(link, request, descriptors)
        _fork_attempts(link, lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
    except BaseException as error:
        _give_up(error)
    link.detach()
    quick_exit.allow()
    signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
    return True


def _flush_output(libc: Any) -> None:
    """Or every attempt would print what is left in the buffers."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            with contextlib.suppress(ValueError):  # It has been closed, or detached.
                stream.flush()
    libc.fflush(None)


def _find_objection(variables: dict[str, str]) -> str | None:
    too_early = "the program {} before perdure.main. Do that in the training function instead".format
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is not None and cuda.is_initialized():
        return too_early("initialises CUDA")
    for name, value in variables.items():
        if os.environ.get(name) != value:
            return too_early(f"changes {name}")
    if any(variables["PERDURE_TRIAL_DIR"] in word for word in sys.argv):
        return "a wrapper has put the trial's folder in the program's arguments"
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        return too_early("sets an alarm")
    if _holds_a_temporary_directory():
        return too_early("makes a temporary directory")
    return None


def _holds_a_temporary_directory() -> bool:
    """The first attempt to exit would remove it. PyTorch can do without its own, on `sys.path`."""
    if "tempfile" not in sys.modules:
        return False
    kind = sys.modules["tempfile"].TemporaryDirectory
    finalizers = list(sys.modules["weakref"].finalize._registry)
    owners = [pending[0] for finalizer in finalizers if (pending := finalizer.peek())]
    return any(isinstance(owner, kind) and owner.name not in sys.path for owner in owners)


def _let_idle_pools_stop() -> None:
    """OpenBLAS, which NumPy loads, stops its threads at a fork. The runtime counts those that are left."""
    with contextlib.suppress(OSError):
        if len(os.listdir("/proc/self/task")) == 1:
            return
        child = os.fork()
        if child == 0:
            os._exit(0)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


class _Link:
    """Lines, and the descriptors that come with them. Its own descriptor is replaced in each fork."""

    def __init__(self) -> None:
        self._socket = _socket.socket(fileno=USUAL_FD)
        self._socket.setblocking(True)  # Whatever `socket.setdefaulttimeout` says.

    def receive(self) -> tuple[Message, list[int]]:
        """The kernel ends a read where a message with descriptors ends, so none is read too early."""
        line = b""
        descriptors: list[int] = []
        while not line.endswith(b"\n"):
            chunk, extras, _, _ = self._socket.recvmsg(8192, _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS))
            if not chunk:
                raise EOFError
            line += chunk
            for _, _, numbers in extras:
                descriptors += memoryview(numbers).cast("i")
        return decode(line), descriptors

    def wait(self) -> None:
        self._socket.recv(1, _socket.MSG_PEEK)

    def detach(self) -> None:
        self._socket.detach()


def _fork_keepers(link: _Link, request: Message, descriptors: list[int]) -> None:
    """Returns in each forker."""
    while os.fork() != 0:
        os.close(descriptors[0])
        request, descriptors = link.receive()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0] != 0:
                pass
    os.setsid()
    keepers_end, forkers_end = (end.detach() for end in _socket.socketpair())
    forker = os.fork()
    os.dup2(keepers_end if forker else forkers_end, USUAL_FD)
    os.set_blocking(USUAL_FD, True)
    if forker:
        os.dup2(descriptors[0], _CONTROL_FD)
        os.execve(request["command"][0], [*request["command"], str(forker)], request["env"])
    for descriptor in (keepers_end, forkers_end, *descriptors):
        os.close(descriptor)


def _fork_attempts(link: _Link, die_with_parent: Callable[[], Any]) -> None:
    """Returns in each attempt. The loop is bare, since each page that it writes to is copied after a fork."""
    die_with_parent()
    forker = os.getpid()
    link.wait()  # Until the keeper is ready to have descendants.
    # Ahead of the request, so that no attempt waits for its fork.
    while child := os.fork():
        _, status, usage = os.wait4(child, 0)
        os.write(USUAL_FD, b'{"status":%d,"max_rss_kib":%d}\n' % (status, usage.ru_maxrss))
    os.setpgid(0, 0)
    die_with_parent()
    if os.getppid() != forker:
        raise EOFError
    request, descriptors = link.receive()
    os.write(USUAL_FD, b'{"pid":%d}\n' % os.getpid())
    _take_over(request, descriptors)


def _take_over(request: Message, descriptors: list[int]) -> None:
    numbers = request["descriptors"]
    for number, descriptor in zip(numbers, descriptors):
        os.dup2(descriptor, number, os.get_inheritable(number))
    for cgroup in descriptors[len(numbers) :]:
        # If this fails, the keeper's measurements still hold the attempt to its limit.
        with contextlib.suppress(OSError):
            os.write(cgroup, b"0")
    for descriptor in descriptors:
        os.close(descriptor)
    for name, value in request["env"].items():
        os.environ[name] = value


def _give_up(error: BaseException) -> NoReturn:
    """Exit handlers are for attempts. The runtime notices the end, and starts the program afresh."""
    if not isinstance(error, (EOFError, ConnectionError)):
        with contextlib.suppress(OSError):
            os.write(2, f"perdure: a warm start failed: {error!r}\n".encode(errors="replace"))
    os._exit(1)
