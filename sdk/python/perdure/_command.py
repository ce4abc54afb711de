"""Finds the `perdure` program, and is the command of that name that pip installs."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE / "_bin" / "bin" / "perdure"


def find_program() -> Path:
    """The one that was installed with this package, or else that on PATH, or else a checkout's own."""
    in_checkout = _PACKAGE.parent.parent.parent / "build" / "bin" / "perdure"
    for candidate in (_INSTALLED, shutil.which("perdure"), in_checkout):
        if candidate and os.path.isfile(candidate):
            return Path(candidate)
    raise FileNotFoundError(
        "there is no `perdure` program beside this package or on PATH. "
        "In a checkout of Perdure, run `pip install .` or scripts/build"
    )


def program_version() -> str:
    import subprocess  # The command itself starts sooner without it.

    return subprocess.check_output([find_program(), "--version"], text=True).split()[-1]


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(_INSTALLED, [str(_INSTALLED), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"perdure: cannot start {_INSTALLED}: {error.strerror}. Install the package again.")
