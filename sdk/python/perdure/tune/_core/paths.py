"""Where things are kept. The run directory's own layout is in docs/recovery.md."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..._unsupported import USE_LOCAL_STORAGE, refuse_if

# In a trial's own folder. The first is also in the checkpoints of a space with `sample_from`.
SAMPLED_FILE = ".perdure-sampled"
ERROR_FILE = ".perdure-error"


def local_path(path: str | os.PathLike[str]) -> Path:
    text = os.fspath(path).removeprefix("file://")
    refuse_if(re.match(r"\w+://", text), f"remote storage such as {text}", USE_LOCAL_STORAGE)
    return Path(os.path.abspath(os.path.expanduser(text)))


def trial_folder(run: Path, trial: int) -> Path:
    return run / "trials" / str(trial) / "work"


def trial_id_text(trial: int) -> str:
    return f"{trial:05d}"


def replace_file(path: Path, *pieces: bytes | memoryview) -> None:
    """After any crash, the file is the old one or the new one."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.new")
    try:
        with open(draft, "wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
