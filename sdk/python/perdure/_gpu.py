"""Holds PyTorch's CUDA allocator to the trial's lease, and reads its figures."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ._imports import when_imported
from ._link import Message

# What every public way of resetting the allocator's peak ends in.
_PEAK_RESETS = ("_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats")


def own_devices(cuda: Any) -> list[int]:
    """A rank of a gang also sees the other local ranks' devices, and must make no context there."""
    visible = list(range(cuda.device_count()))
    listed = [int(index) for index in os.environ.get("PERDURE_GPUS", "").split(",") if index]
    # A program that narrows CUDA_VISIBLE_DEVICES itself has numbered the devices anew.
    return listed if listed and max(listed) < len(visible) else visible


class GpuLease:
    """The trial's share of its devices. CUDA is left alone until the trial itself starts it."""

    def __init__(self, start: Message) -> None:
        self.bytes: int = start.get("gpu_memory", 0)
        self._limit: int = start.get("gpu_limit", 0)
        self._applied_limit = 0
        self._peak = 0
        self._cuda: Any = None
        if self.bytes:
            when_imported("torch", self._attach)

    def follow(self, reply: Message) -> None:
        """Takes up the new lease in a reply, if it has one."""
        self.bytes = reply.get("gpu_memory", self.bytes)
        self._limit = reply.get("gpu_limit", 0 if "gpu_memory" in reply else self._limit)
        if self._limit != self._applied_limit and self._in_use():
            self._cap()

    def with_figures(self, message: Message) -> Message:
        """Adds what the allocator holds on the fullest device, once there is an allocator."""
        if self._in_use() and (reserved := self._measure()) is not None:
            message["gpu"] = {"reserved": reserved, "peak": self._peak}
        return message

    def _in_use(self) -> bool:
        return self._cuda is not None and self._cuda.is_initialized()

    def _attach(self, torch: Any) -> None:
        if not hasattr(torch, "cuda"):  # Some other module of that name.
            return
        self._cuda = torch.cuda
        for name in _PEAK_RESETS:
            if reset := getattr(torch._C, name, None):
                setattr(torch._C, name, self._measuring_first(reset))
        # These run as CUDA starts, before the first allocation. A CPU-only torch never runs them.
        if not torch.cuda.is_initialized():
            torch.cuda._lazy_call(self._enter_own_device)
        torch.cuda._lazy_call(self._cap)

    def _enter_own_device(self) -> None:
        """Decides what plain "cuda" means. If the trial's own `set_device` started CUDA, that comes after."""
        if first := own_devices(self._cuda)[0]:
            self._cuda.set_device(first)

    def _measuring_first(self, reset: Callable[..., object]) -> Callable[..., object]:
        def measure_and_reset(*arguments: object) -> object:
            if self._in_use():
                self._measure()
            return reset(*arguments)

        return measure_and_reset

    def _cap(self) -> None:
        limit = self._limit
        if limit == self._applied_limit:
            return
        for device in own_devices(self._cuda):
            total = self._cuda.get_device_properties(device).total_memory
            # Older releases would leave `device` as the current one.
            with self._cuda.device(device):
                self._cuda.set_per_process_memory_fraction(min(limit / total, 1.0) if limit else 1.0, device)
        self._applied_limit = limit

    def _measure(self) -> int | None:
        """Raises the known peak, and returns what is reserved now. These counters are kept on the host."""
        try:
            devices = [
                self._cuda.memory_stats_as_nested_dict(device)["reserved_bytes"]["all"]
                for device in own_devices(self._cuda)
            ]
        except (RuntimeError, KeyError):  # A pluggable allocator keeps no figures.
            return None
        self._peak = max([self._peak, *(device["peak"] for device in devices)])
        return max((device["current"] for device in devices), default=None)
