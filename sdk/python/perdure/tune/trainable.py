"""Trainable classes, and wrappers that give any trainable its data and resources."""

from __future__ import annotations

import functools
import inspect
import os
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._unsupported import refuse_if
from ._core.object_refs import ObjectRef, get
from ._core.session import get_context
from ._core.trainer import BaseTrainer
from .checkpoint import Checkpoint
from .execution.placement_groups import PlacementGroupFactory
from .run_config import ScalingConfig

RESOURCES_ATTRIBUTE = "_perdure_resources"
_DICT_FILE = "_dict_checkpoint.pkl"


class Trainable:
    """Training as an object. Override `step`, and for checkpoints `save_checkpoint` and `load_checkpoint`."""

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        self.config = config or {}
        self._iteration = 0
        self.setup(self.config)

    def setup(self, config: dict[str, Any]) -> None:
        """Called in each new process, before any checkpoint is loaded."""

    def step(self) -> Mapping[str, Any]:
        """Trains one step and returns its metrics. With `"done": True` among them, it is the last."""
        raise NotImplementedError(f"{type(self).__name__} needs a step() method")

    def save_checkpoint(self, checkpoint_dir: str) -> dict[str, Any] | str | None:
        """Writes into the directory, or returns a dict to be pickled there."""
        raise NotImplementedError(f"{type(self).__name__} needs a save_checkpoint() method")

    def load_checkpoint(self, checkpoint: Any) -> None:
        """Gets the directory, or the dict that `save_checkpoint` returned."""
        raise NotImplementedError(f"{type(self).__name__} saves checkpoints, so it needs load_checkpoint()")

    def cleanup(self) -> None:
        """Called before the process ends."""

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Never called, since no process is reused."""
        return False

    @classmethod
    def default_resource_request(cls, config: Mapping[str, Any]) -> object:
        """Called once, with the `param_space`."""
        return None

    @property
    def iteration(self) -> int:
        """The steps so far."""
        return self._iteration

    training_iteration = iteration

    @property
    def logdir(self) -> str:
        return get_context().get_trial_dir()

    @property
    def trial_id(self) -> str:
        return get_context().get_trial_id()

    @property
    def trial_name(self) -> str:
        return get_context().get_trial_name()

    @property
    def trial_resources(self) -> PlacementGroupFactory:
        return get_context().get_trial_resources()

    def get_config(self) -> dict[str, Any]:
        return self.config

    def train(self) -> dict[str, Any]:
        result = self.step()
        if not isinstance(result, Mapping):
            raise TypeError(f"step() must return a dict of metrics, not {type(result).__name__}")
        self._iteration += 1
        return dict(result)

    def save(self, checkpoint_dir: str | os.PathLike[str] | None = None) -> Checkpoint:
        directory = Path(checkpoint_dir or tempfile.mkdtemp(prefix="checkpoint-"))
        directory.mkdir(parents=True, exist_ok=True)
        state = self.save_checkpoint(str(directory))
        if isinstance(state, dict):
            from .. import cloudpickle

            with open(directory / _DICT_FILE, "wb") as file:
                cloudpickle.dump(state, file)
        elif state is not None and Path(state) != directory:
            raise ValueError(f"save_checkpoint must return a dict, its directory or nothing, not {state!r}")
        return Checkpoint(directory)

    def restore(self, checkpoint_path: str | os.PathLike[str] | Checkpoint) -> None:
        checkpoint = (
            checkpoint_path if isinstance(checkpoint_path, Checkpoint) else Checkpoint(checkpoint_path)
        )
        with checkpoint.as_directory() as directory:
            file = Path(directory, _DICT_FILE)
            self.load_checkpoint(pickle.loads(file.read_bytes()) if file.exists() else directory)

    def stop(self) -> None:
        self.cleanup()


def with_parameters(trainable: Any, **parameters: Any) -> Any:
    """Passes these to the function, or to the class's `setup`. They are stored once for all trials."""
    refuse_if(
        isinstance(trainable, BaseTrainer), "with_parameters on a trainer", "Wrap its training function."
    )

    def values() -> dict[str, Any]:
        return {name: get(item) if isinstance(item, ObjectRef) else item for name, item in parameters.items()}

    if inspect.isclass(trainable):

        def setup(self: Any, config: dict[str, Any]) -> None:
            trainable.setup(self, config, **values())

        return type(trainable.__name__, (trainable,), {"setup": setup})
    return _named_like(trainable, lambda config: trainable(config, **values()))


def with_resources(
    trainable: Any,
    resources: Mapping[str, Any] | PlacementGroupFactory | ScalingConfig,
    *,
    gpu_memory: str | None = None,
) -> Any:
    """Asks for `{"cpu": ..., "gpu": ...}` for each trial.

    A whole `gpu` is the trial's alone, and a fraction is the first guess at what it needs.
    `gpu_memory="auto"` puts as many trials on a GPU as fit, and a size such as "6GiB" is a limit.
    """
    refuse_if(isinstance(trainable, BaseTrainer), "with_resources on a trainer", "Give it a ScalingConfig.")
    if gpu_memory is not None:
        amounts = resources.required_resources if isinstance(resources, PlacementGroupFactory) else resources
        if not isinstance(amounts, Mapping):
            raise TypeError("gpu_memory goes with a dict of resources; a ScalingConfig has its own")
        resources = {**amounts, "gpu_memory": gpu_memory}
    if inspect.isclass(trainable):
        return type(trainable.__name__, (trainable,), {RESOURCES_ATTRIBUTE: resources})
    wrapper = _named_like(trainable, lambda config: trainable(config))
    setattr(wrapper, RESOURCES_ATTRIBUTE, resources)
    return wrapper


def name_of(trainable: Any) -> str:
    if isinstance(trainable, functools.partial):
        return name_of(trainable.func)
    return str(getattr(trainable, "__name__", type(trainable).__name__))


def _named_like(function: Any, wrapper: Any) -> Any:
    if not callable(function):
        raise TypeError(f"a function or a Trainable class is needed, not {function!r}")
    wrapper.__name__ = name_of(function)
    setattr(wrapper, RESOURCES_ATTRIBUTE, getattr(function, RESOURCES_ATTRIBUTE, None))
    return wrapper
