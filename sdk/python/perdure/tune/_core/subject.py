"""What a search trains: a function, a Trainable class or a trainer."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping
from typing import Any

from ..._unsupported import USE_A_FUNCTION, UnsupportedError, refuse_if
from ..run_config import RunConfig, ScalingConfig
from ..trainable import RESOURCES_ATTRIBUTE, Trainable, name_of
from .resources import resources_setting, scaling_setting
from .space import Json
from .trainer import BaseTrainer


class Subject:
    def __init__(self, trainable: Any) -> None:
        refuse_if(isinstance(trainable, str), f"a trainable given by its name, {trainable!r}", USE_A_FUNCTION)
        self.trainable = trainable
        self.is_class = inspect.isclass(trainable) and issubclass(trainable, Trainable)
        self._trainer = trainable if isinstance(trainable, BaseTrainer) else None
        self.name = re.sub(r"[^\w.-]", "", name_of(trainable)) or "trainable"
        first = self._trainer.resume_from_checkpoint if self._trainer else None
        #: What a trial starts from while it has no checkpoint of its own.
        self.first_checkpoint = first.path if first else None
        if not self.is_class and self._trainer is None:
            _check_function(trainable)

    @property
    def run_config(self) -> RunConfig | None:
        return self._trainer.run_config if self._trainer else None

    def own_space(self, param_space: Mapping[str, Any]) -> Mapping[str, Any]:
        if self._trainer is None:
            return param_space
        for key in sorted(param_space.keys() - {"train_loop_config", "scaling_config"}):
            raise UnsupportedError(
                f"`{key}` at the top of a trainer's param_space",
                'Put parameters inside param_space={"train_loop_config": {...}}.',
            )
        return param_space

    def resources(self, param_space: Mapping[str, Any]) -> Json | None:
        """None if the trainable does not say."""
        if self._trainer is not None:
            scaling = param_space.get("scaling_config", self._trainer.scaling_config)
            scaling = (
                ScalingConfig(**scaling)
                if isinstance(scaling, Mapping) and "grid_search" not in scaling
                else scaling
            )
            refuse_if(
                not isinstance(scaling, ScalingConfig), "tuning scaling_config", "Run a search for each."
            )
            return scaling_setting(scaling)
        request = getattr(self.trainable, RESOURCES_ATTRIBUTE, None)
        if request is None and self.is_class:
            request = self.trainable.default_resource_request(param_space)
        return None if request is None else resources_setting(request)


def _check_function(function: Any) -> None:
    if inspect.isclass(function) or not callable(function):
        raise TypeError(
            f"a trainable is a function, perdure.tune.Trainable class or a TorchTrainer, not {function!r}"
        )
    try:
        inspect.signature(function).bind({})
    except TypeError as error:
        raise TypeError(
            f"{name_of(function)} must take one argument, the config ({error}). "
            "Give it the others with tune.with_parameters."
        ) from None
    except ValueError:  # It is built in, and has no signature.
        pass
