"""Stores torch tensors through the CPU, and brings a CUDA tensor back on this process's own GPU."""

from __future__ import annotations

import io
from typing import Any

from ..._gpu import own_devices


def pack(tensors: list[Any]) -> memoryview:
    """All at once, so that tensors which share memory still do."""
    import torch

    from ... import cloudpickle

    file = io.BytesIO()
    torch.save(tensors, file, pickle_module=cloudpickle)
    return file.getbuffer()


def unpack(packed: memoryview, use_gpu: bool) -> list[Any]:
    import torch

    def place(storage: Any, location: str) -> Any:
        if use_gpu and location.startswith("cuda") and torch.cuda.is_available():
            return storage.cuda(own_devices(torch.cuda)[0])
        return storage

    reader: Any = _Reader(packed)
    tensors: list[Any] = torch.load(reader, map_location=place, weights_only=False)
    return tensors


class _Reader(io.RawIOBase):
    """BytesIO would copy all of a view first."""

    def __init__(self, view: memoryview) -> None:
        self._view = view
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._view))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._view[self._position : self._position + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
