"""Pickles what a trial needs, with its large buffers apart so that all trials can map the same pages."""

from __future__ import annotations

import inspect
import io
import mmap
import pickle
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import tensors

_SMALL_BUFFER = 64 * 1024
_ALIGNMENT = 64


class Frozen(NamedTuple):
    #: The pickle, the packed tensors, and then each large buffer.
    parts: Sequence[memoryview]
    cuda_tensors: int = 0

    @property
    def size(self) -> int:
        return sum(part.nbytes for part in self.parts)


def freeze(value: object, what: str) -> Frozen:
    """The buffers are views of `value`'s own. `what` names it in errors."""
    try:
        return _freeze(value)
    except (TypeError, ValueError, RuntimeError, AttributeError, pickle.PicklingError) as error:
        culprit = " -> ".join(_path_to_unpicklable(value, depth=5))
        through = f", because of {culprit}" if culprit else ""
        raise TypeError(
            f"{what} cannot be sent to the trials{through}: {error}. "
            "Make that object inside the training function instead."
        ) from error


def thaw(parts: Sequence[memoryview], *, use_gpu: bool = True) -> Any:
    pickled, packed, *buffers = parts
    loaded = tensors.unpack(packed, use_gpu) if packed else []

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return loaded[index]

    return Unpickler(io.BytesIO(pickled), buffers=buffers).load()


def file_pieces(frozen: Frozen) -> Iterator[bytes | memoryview]:
    """The count of parts and the size of each, in 64 bits, and then the parts at multiples of 64 bytes."""
    sizes = [part.nbytes for part in frozen.parts]
    header = memoryview(struct.pack(f"<{len(sizes) + 1}Q", len(sizes), *sizes))
    for piece in (header, *frozen.parts):
        yield piece
        yield bytes(-piece.nbytes % _ALIGNMENT)


def map_file(path: Path) -> list[memoryview]:
    """A write to a part gives this process its own copy of that page."""
    with open(path, "rb") as file:
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    (count,) = struct.unpack_from("<Q", view)
    parts = []
    end = 8 * (count + 1)
    for size in struct.unpack_from(f"<{count}Q", view, 8):
        start = end + -end % _ALIGNMENT
        end = start + size
        parts.append(view[start:end])
    return parts


def _freeze(value: object) -> Frozen:
    from ... import cloudpickle
    from .object_refs import ObjectRef

    torch = sys.modules.get("torch")
    found: dict[int, tuple[int, Any]] = {}
    refs: dict[int, int] = {}
    buffers: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if view.nbytes >= _SMALL_BUFFER:
            buffers.append(view)
        return view.nbytes < _SMALL_BUFFER

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, item: object) -> int | None:
            if torch is not None and issubclass(type(item), torch.Tensor):
                return found.setdefault(id(item), (len(found), item))[0]
            if type(item) is ObjectRef:
                refs[id(item)] = item.cuda_tensors
            return None

    file = io.BytesIO()
    Pickler(file, protocol=5, buffer_callback=stays_inside).dump(value)
    held = [tensor for _, tensor in found.values()]
    packed = tensors.pack(held) if held else memoryview(b"")
    on_gpus = sum(tensor.is_cuda for tensor in held) + sum(refs.values())
    return Frozen([file.getbuffer(), packed, *buffers], on_gpus)


def _path_to_unpicklable(value: object, depth: int) -> list[str]:
    for name, member in _members(value).items() if depth else ():
        try:
            _freeze(member)
        except Exception:
            return [f"`{name}`", *_path_to_unpicklable(member, depth - 1)]
    return []


def _members(value: object) -> dict[Any, Any]:
    if inspect.isfunction(value):
        captured = inspect.getclosurevars(value)
        return {**captured.globals, **captured.nonlocals}
    if isinstance(value, dict):
        return value
    return {name: member for name, member in getattr(value, "__dict__", {}).items() if name[:2] != "__"}
