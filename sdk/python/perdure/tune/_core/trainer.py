"""A training function for several workers, and their settings."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from ..._unsupported import USE_OWN_LOADER, UnsupportedError, refuse_if
from ..checkpoint import Checkpoint
from ..result import Result
from ..run_config import RunConfig, ScalingConfig
from ..search.sample import takes_an_argument
from .arguments import explains_arguments, settings_of
from .errors import TrainingFailedError
from .space import merged


@explains_arguments
class BaseTrainer:
    def __init__(
        self,
        train_loop_per_worker: Callable[..., object],
        *,
        train_loop_config: Mapping[str, Any] | None = None,
        scaling_config: ScalingConfig | None = None,
        run_config: RunConfig | None = None,
        datasets: object = None,
        dataset_config: object = None,
        metadata: Mapping[str, Any] | None = None,
        resume_from_checkpoint: Checkpoint | None = None,
    ) -> None:
        refuse_if(datasets, "datasets", USE_OWN_LOADER)
        refuse_if(dataset_config, "dataset_config", USE_OWN_LOADER)
        if not callable(train_loop_per_worker):
            raise TypeError(f"train_loop_per_worker must be a function, not {train_loop_per_worker!r}")
        self.train_loop_per_worker = train_loop_per_worker
        self.train_loop_config = dict(train_loop_config or {})
        self.scaling_config = settings_of(ScalingConfig, scaling_config)
        self.run_config = run_config
        self.metadata = dict(metadata or {})
        self.resume_from_checkpoint = resume_from_checkpoint

    def fit(self) -> Result:
        """Runs it as a new search of one trial, and raises `TrainingFailedError` if that fails.

        After Ctrl-C it raises KeyboardInterrupt, so that half a training does not pass for a whole one.
        """
        from ..tuner import Tuner

        results = Tuner(self, param_space={"train_loop_config": self.train_loop_config}).fit()
        if results.num_terminated + results.num_errors == 0:
            raise KeyboardInterrupt
        result: Result = results[0]
        if result.error:
            raise TrainingFailedError(
                f"training failed. Continue it with Tuner.restore({results.experiment_path!r}, trainer, "
                "resume_errored=True).fit()."
            ) from result.error
        return result

    @classmethod
    def restore(cls, path: str | os.PathLike[str], **settings: object) -> NoReturn:
        raise UnsupportedError(f"{cls.__name__}.restore", "Use Tuner.restore(path, trainer).fit().")

    @classmethod
    def can_restore(cls, path: str | os.PathLike[str]) -> NoReturn:
        raise UnsupportedError(f"{cls.__name__}.can_restore", "Use Tuner.can_restore and Tuner.restore.")

    def join_workers(self, sampled: dict[str, Any]) -> dict[str, Any]:
        """Connects a trial's processes, and gives them all the `sample_from` values of rank 0."""
        raise NotImplementedError

    def run_worker(self, config: Mapping[str, Any]) -> None:
        loop = self.train_loop_per_worker
        if takes_an_argument(loop):
            loop(merged(self.train_loop_config, config.get("train_loop_config", {})))
        else:
            loop()
