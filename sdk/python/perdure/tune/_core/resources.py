"""Ray's requests for resources, as the experiment file's `resources`."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

from ..._unsupported import UnsupportedError, refuse_if
from ..execution.placement_groups import PlacementGroupFactory
from ..run_config import ScalingConfig
from .space import Json

_LEAST_CPUS = 0.001
_USUAL_TRIALS_PER_GPU = 8
_MOST_TRIALS_PER_GPU = 1024
_SAME_FOR_ALL = "All trials ask alike, and memory is measured for each. Give plain numbers."


def resources_setting(request: object) -> Json:
    """For one process. Ray's `memory` is bookkeeping and ours is a limit, so only a size in words is one."""
    if isinstance(request, ScalingConfig):
        refuse_if(
            request.num_workers != 1,
            "several workers for a plain function",
            "Pass a TorchTrainer to the Tuner.",
        )
        return {**scaling_setting(request), "num_workers": None}
    if isinstance(request, PlacementGroupFactory):
        request = request.required_resources
    if not isinstance(request, Mapping):
        raise UnsupportedError(f"a {type(request).__name__} as a trial's resources", _SAME_FOR_ALL)
    amounts = {str(name).lower(): amount for name, amount in request.items() if amount}
    for name in sorted(amounts.keys() - {"cpu", "gpu", "gpu_memory", "memory", "object_store_memory"}):
        raise UnsupportedError(f"the resource {name!r}", "Ask for cpu and gpu, or set max_concurrent_trials.")
    cpus, gpus = amounts.get("cpu", 0), amounts.get("gpu", 0)
    refuse_if(
        not all(isinstance(amount, numbers.Real) for amount in (cpus, gpus)),
        "resources that differ between trials",
        _SAME_FOR_ALL,
    )
    setting: Json = {
        "cpus": float(cpus or _LEAST_CPUS),
        **_gpu_setting(float(gpus), amounts.get("gpu_memory")),
    }
    if isinstance(amounts.get("memory"), str):
        setting["memory"] = amounts["memory"]
    return setting


def scaling_setting(scaling: ScalingConfig) -> Json:
    refuse_if(not isinstance(scaling.num_workers, numbers.Integral), "a varying num_workers", _SAME_FOR_ALL)
    given = {name.lower(): amount for name, amount in (scaling.resources_per_worker or {}).items()}
    if bool(given.get("gpu", scaling.use_gpu)) != bool(scaling.use_gpu):
        raise ValueError(f"use_gpu={scaling.use_gpu} contradicts resources_per_worker. Change one of them.")
    usual: dict[str, Any] = {"gpu": 1} if scaling.use_gpu else {"cpu": 1}
    request = {**usual, "gpu_memory": scaling.gpu_memory, **given}
    return {**resources_setting(request), "num_workers": int(scaling.num_workers)}


def _gpu_setting(gpus: float, gpu_memory: object) -> Json:
    if gpus == 0:
        return {"gpus": 1, "gpu_memory": gpu_memory} if gpu_memory else {}
    if not 0 < gpus < 1:
        return {"gpus": int(gpus) if gpus.is_integer() else gpus, "gpu_memory": gpu_memory or "all"}
    fitting = min(max(int(1 / gpus), _USUAL_TRIALS_PER_GPU), _MOST_TRIALS_PER_GPU)
    guess = {"gpu_memory_guess": f"{gpus * 100:.6g}%"} if gpu_memory in (None, "auto") else {}
    return {"gpus": 1, "gpu_memory": gpu_memory or "auto", "max_trials_per_gpu": fitting, **guess}
