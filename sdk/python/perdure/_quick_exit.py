"""Spares a forked attempt the interpreter's teardown, where that has nothing left to do.

Freeing every module copies most of the pages that the attempt shares, and with PyTorch takes longer than many
a trial. Python has by then waited for threads and run the exit handlers.
"""

from __future__ import annotations

import atexit
import fcntl
import gc
import opcode
import os
import sys
from types import FrameType

from ._link import USUAL_FD

_RETURNS = {number for name, number in opcode.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}


def prepare() -> QuickExit:
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    # Python lets go of the handlers' arguments only after the last handler has run.
    atexit.register(id, quick_exit := QuickExit(frame))
    return quick_exit


class QuickExit:
    def __init__(self, outermost: FrameType) -> None:
        self._outermost = outermost
        self._pid = 0

    def allow(self) -> None:
        """To this process, and not to its forks."""
        self._pid = os.getpid()

    def __del__(self) -> None:
        # Only a program that has run to its end is known to have the exit status 0.
        has_returned = self._outermost.f_code.co_code[self._outermost.f_lasti] in _RETURNS
        if has_returned and os.getpid() == self._pid and _is_unbuffered() and not _may_have_unwritten_data():
            os._exit(0)
        gc.unfreeze()  # Or a file that only a cycle holds would never be flushed.


def _is_unbuffered() -> bool:
    """As PYTHONUNBUFFERED makes the standard streams, C's included."""
    streams = ((sys.stdout, sys.__stdout__), (sys.stderr, sys.__stderr__))
    return all(used is first and getattr(used, "write_through", False) for used, first in streams)


def _may_have_unwritten_data() -> bool:
    try:
        descriptors = [int(name) for name in os.listdir("/proc/self/fd")]
    except OSError:
        return True
    return any(fd > USUAL_FD and _is_open_for_writing(fd) for fd in descriptors)


def _is_open_for_writing(fd: int) -> bool:
    try:
        return fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    except OSError:  # It was the listing's own.
        return False
