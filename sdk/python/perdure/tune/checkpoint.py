"""A checkpoint is a directory."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from .._unsupported import USE_LOCAL_STORAGE, UnsupportedError, refuse_if
from ._core.paths import local_path

_METADATA = ".metadata.json"
_USE_FILES = "Write files into a folder and use Checkpoint.from_directory; read them under as_directory()."


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], filesystem: object = None) -> None:
        refuse_if(filesystem, "Checkpoint(filesystem=...)", USE_LOCAL_STORAGE)
        self.path = str(local_path(path))

    @classmethod
    def from_directory(cls, path: str | os.PathLike[str]) -> Checkpoint:
        return cls(path)

    @classmethod
    def from_dict(cls, data: object) -> NoReturn:
        raise UnsupportedError("Checkpoint.from_dict", _USE_FILES)

    def to_dict(self) -> NoReturn:
        raise UnsupportedError("Checkpoint.to_dict", _USE_FILES)

    @contextlib.contextmanager
    def as_directory(self) -> Iterator[str]:
        """The directory itself. Do not change its files."""
        yield self._existing()

    def to_directory(self, path: str | os.PathLike[str] | None = None) -> str:
        """Copies the files into `path`, or into a new temporary directory."""
        source = self._existing()
        target = tempfile.mkdtemp(prefix="checkpoint-") if path is None else os.fspath(path)
        shutil.copytree(source, target, dirs_exist_ok=True, copy_function=_copy_or_fail)
        return target

    def get_metadata(self) -> dict[str, Any]:
        file = Path(self._existing(), _METADATA)
        return dict(json.loads(file.read_text())) if file.exists() else {}

    def set_metadata(self, metadata: Mapping[str, Any]) -> None:
        """For a checkpoint that has yet to be reported."""
        folder = Path(self._existing()).parent
        refuse_if(
            folder.name == "checkpoints" and (folder.parent / "journal").is_dir(),
            "changing a checkpoint that has been reported, which would then count as damaged",
            "Set the metadata before the report, or on a copy from to_directory().",
        )
        Path(self.path, _METADATA).write_text(json.dumps(dict(metadata)))

    def update_metadata(self, metadata: Mapping[str, Any]) -> None:
        self.set_metadata({**self.get_metadata(), **metadata})

    def _existing(self) -> str:
        if not os.path.isdir(self.path):
            raise FileNotFoundError(
                f"the checkpoint {self.path} is not a directory. Name the folder that holds the files, "
                "and report it while it still exists."
            )
        return self.path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"Checkpoint(path={self.path!r})"


def _copy_or_fail(source: str, target: str) -> None:
    """copytree would gather an OSError into a list of texts, and a full disk is known only by its errno."""
    try:
        shutil.copy2(source, target)
    except OSError as error:
        raise RuntimeError(f"cannot copy the checkpoint's file {source}: {error}") from error
