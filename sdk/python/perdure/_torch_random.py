"""The state of the global random generators."""

from __future__ import annotations

import random
import sys
from typing import Any

import torch

from ._gpu import own_devices


def capture_random() -> dict[str, Any]:
    numpy = sys.modules.get("numpy")
    devices = own_devices(torch.cuda) if torch.cuda.is_initialized() else []
    return {
        "python": random.getstate(),
        "numpy": numpy.random.get_state() if numpy else None,
        "cpu": torch.get_rng_state(),
        "cuda": [torch.cuda.get_rng_state(device) for device in devices],
    }


def restore_random(states: dict[str, Any]) -> None:
    random.setstate(states["python"])
    if states["numpy"] is not None:
        sys.modules["numpy"].random.set_state(states["numpy"])  # Unpickling the state imported NumPy.
    torch.set_rng_state(states["cpu"])
    if states["cuda"] and torch.cuda.is_available():
        torch.cuda.init()  # Otherwise the states would wait for it, and the seed would then replace them.
        for state, device in zip(states["cuda"], own_devices(torch.cuda)):
            torch.cuda.set_rng_state(state, device)
