"""Checkpoints and pretrained weights for PyTorch trials."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch.optim import Optimizer, lr_scheduler

from ._main import params_at_start
from ._torch_random import capture_random, restore_random
from ._torch_weights import load_weights, map_safetensors, put_back_frozen, take_out_frozen

__all__ = ["load", "load_weights", "map_safetensors", "save"]

_FILE = "torch.pt"

# The base class has had a public name since torch 2.0.
_Schedule: Any = getattr(lr_scheduler, "LRScheduler", None) or lr_scheduler._LRScheduler


def save(
    directory: str | os.PathLike[str],
    model: torch.nn.Module,
    optimizer: Optimizer | None = None,
    *,
    skip_frozen: bool = False,
    **more: Any,
) -> None:
    """Writes the state of the given objects, and of the global random generators, into `directory`.

    Each of `more` is a `torch.Generator` or has `state_dict` and `load_state_dict`. With `skip_frozen`,
    the parameters of `model` that need no gradient are left out, and `load` expects the model to have them.
    Of a `DistributedDataParallel` the module inside is saved, so it loads with or without the wrapper.
    """
    objects = _unwrapped(_by_name(model, optimizer, more))
    saved = {name: _capture(item) for name, item in objects.items()}
    if skip_frozen:
        saved["model"]["frozen"] = take_out_frozen(saved["model"]["state"], objects["model"])
    checkpoint = {
        "unwrapped": True,
        "params": params_at_start(),
        "objects": saved,
        "random": capture_random(),
    }
    with open(Path(directory, _FILE), "wb") as file:
        writer: Any = _ErrorKeepingWriter(file)
        torch.save(checkpoint, writer)
        if writer.error:
            raise writer.error


def load(
    directory: str | os.PathLike[str], model: torch.nn.Module, optimizer: Optimizer | None = None, **more: Any
) -> None:
    """Restores what `save` wrote into freshly built objects, which stay on their devices.

    With unchanged hyperparameters, training continues exactly. Otherwise optimizers keep the settings
    they were built with, and learning-rate schedulers advance along their own schedule to the saved step.
    """
    objects = _by_name(model, optimizer, more)
    # Scheduler and NumPy state are more than weights, and the file is the search's own work.
    checkpoint = torch.load(Path(directory, _FILE), map_location="cpu", weights_only=False)
    saved = checkpoint["objects"]
    if checkpoint.get("unwrapped"):  # Older checkpoints hold the wrapper's state.
        objects = _unwrapped(objects)
    if missing := [name for name in objects if name not in saved]:
        raise ValueError(
            f"the checkpoint in {directory} holds {list(saved)} but not {missing}; pass them to save"
        )
    unchanged = checkpoint["params"] == params_at_start() and all(
        _built_alike(item, saved[name]) for name, item in objects.items() if isinstance(item, Optimizer)
    )
    restore = _restore if unchanged else _restore_progress
    # Schedulers go last, because advancing one changes its optimizer.
    for name in sorted(objects, key=lambda name: _is_scheduler(objects[name])):
        restore(objects[name], saved.pop(name))
    restore_random(checkpoint["random"])


class _ErrorKeepingWriter:
    """Hides a failed write from torch, which would lose its errno and might abort the process."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> None:
        if self.error is None:
            try:
                self._file.write(data)
            except OSError as error:
                self.error = error

    def flush(self) -> None:
        """Left to closing the file, where an error can be raised safely."""


def _by_name(model: torch.nn.Module, optimizer: Optimizer | None, more: dict[str, Any]) -> dict[str, Any]:
    named = {"model": model, "optimizer": optimizer, **more}
    objects = {name: item for name, item in named.items() if item is not None}
    for name, item in objects.items():
        if not isinstance(item, torch.Generator) and not hasattr(item, "state_dict"):
            raise TypeError(
                f"{name} ({type(item).__name__}) has no state_dict(); keep it in a file of its own"
            )
    return objects


def _unwrapped(objects: dict[str, Any]) -> dict[str, Any]:
    wrapper = torch.nn.parallel.DistributedDataParallel
    return {name: item.module if isinstance(item, wrapper) else item for name, item in objects.items()}


def _capture(item: Any) -> dict[str, Any]:
    if isinstance(item, torch.Generator):
        return {"state": item.get_state()}
    saved = {"state": item.state_dict()}
    if isinstance(item, Optimizer):
        saved.update(kind=type(item).__name__, settings=_settings(item), shapes=_shapes(item))
    elif _is_scheduler(item):
        saved.update(position=_position(item))
    return saved


def _restore(item: Any, saved: dict[str, Any]) -> None:
    if isinstance(item, torch.Generator):
        item.set_state(saved["state"])
    elif isinstance(item, Optimizer):
        _restore_optimizer(item, saved)
    else:
        if "frozen" in saved:
            put_back_frozen(saved["state"], saved["frozen"], item)
        item.load_state_dict(saved["state"])


def _restore_optimizer(optimizer: Optimizer, saved: dict[str, Any]) -> None:
    # Moments are matched by position, so parameters in another order would get each other's.
    if saved.get("shapes", _shapes(optimizer)) != _shapes(optimizer):
        raise ValueError(
            "the checkpoint does not fit this optimizer: its parameters had other shapes or another order; "
            "build it as it was built when the checkpoint was saved"
        )
    # Some optimizers start with moments, which would share the device with those read.
    if type(optimizer).load_state_dict is Optimizer.load_state_dict:
        optimizer.state.clear()
    optimizer.load_state_dict(saved["state"])


def _shapes(optimizer: Optimizer) -> list[list[tuple[int, ...]]]:
    return [[tuple(parameter.shape) for parameter in group["params"]] for group in optimizer.param_groups]


def _restore_progress(item: Any, saved: dict[str, Any]) -> None:
    """Restores what was learnt, but none of the hyperparameters it was learnt with."""
    if isinstance(item, Optimizer):
        # Another algorithm's moments mean nothing to this one.
        if saved["kind"] == type(item).__name__:
            own_groups = [dict(group) for group in item.param_groups]
            _restore_optimizer(item, saved)
            item.param_groups[:] = own_groups
    elif _is_scheduler(item):
        _advance(item, saved["position"])
    else:
        _restore(item, saved)


def _settings(optimizer: Optimizer) -> dict[str, Any]:
    """The values an optimizer was built with, which schedulers leave alone."""
    plain = (int, float, str, tuple)
    settings = {key: value for key, value in optimizer.defaults.items() if isinstance(value, plain)}
    return {**settings, "initial_lr": [group.get("initial_lr") for group in optimizer.param_groups]}


def _built_alike(optimizer: Optimizer, saved: dict[str, Any]) -> bool:
    # Loading adds defaults to some optimizers, so the saved settings may have extra keys.
    return saved["kind"] == type(optimizer).__name__ and all(
        saved["settings"].get(key) == value for key, value in _settings(optimizer).items()
    )


def _is_scheduler(item: Any) -> bool:
    return not isinstance(item, (Optimizer, torch.nn.Module)) and isinstance(
        getattr(item, "optimizer", None), Optimizer
    )


def _is_replayable(scheduler: Any) -> bool:
    """Whether `step` takes no input, so that the schedule is a function of the step count."""
    return isinstance(scheduler, _Schedule) and not isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)


def _position(scheduler: Any) -> int:
    if isinstance(scheduler, lr_scheduler.ChainedScheduler):
        return _position(scheduler._schedulers[0])
    return int(scheduler.last_epoch) if _is_replayable(scheduler) else 0


def _advance(scheduler: Any, position: int) -> None:
    if not _is_replayable(scheduler):
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns of scheduler steps with no optimizer step between.
        for _ in range(position - _position(scheduler)):
            scheduler.step()
