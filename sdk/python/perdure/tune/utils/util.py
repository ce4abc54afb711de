"""Helpers for trials."""

from __future__ import annotations


def wait_for_gpu(
    gpu_id: int | str | None = None,
    target_util: float = 0.01,
    retry: int = 20,
    delay_s: int = 5,
    gpu_memory_limit: float | None = None,
) -> bool:
    """Returns at once: a trial starts only when the memory that it is leased has been seen to be free."""
    return True
