"""Helpers for trials."""

from .util import wait_for_gpu

__all__ = ["wait_for_gpu"]
