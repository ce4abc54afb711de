"""Settings of a run, as Ray names them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from .._unsupported import USE_LOCAL_STORAGE, USE_OWN_LOGGER, USE_STOP_KEYS, refuse_if
from ._core.arguments import explains_arguments, settings_of

if TYPE_CHECKING:
    from .progress_reporter import CLIReporter


@explains_arguments
@dataclass
class FailureConfig:
    """`max_failures` is the retries for each trial's own failures; -1 has no limit.

    With `fail_fast` the first errored trial ends the run, and with `fail_fast="raise"` its error is raised.
    """

    max_failures: int = 0
    fail_fast: bool | str = False

    def __post_init__(self) -> None:
        if isinstance(self.fail_fast, str) and self.fail_fast.lower() != "raise":
            raise ValueError(f'fail_fast must be True, False or "raise", not {self.fail_fast!r}')


@explains_arguments
@dataclass
class CheckpointConfig:
    """Each trial keeps its `num_to_keep` best checkpoints and its latest; with no score, that many newest.

    `checkpoint_frequency` and `checkpoint_at_end` are for `Trainable` classes.
    """

    num_to_keep: int | None = None
    checkpoint_score_attribute: str | None = None
    checkpoint_score_order: str = "max"
    checkpoint_frequency: int = 0
    checkpoint_at_end: bool | None = None


@explains_arguments
@dataclass
class ScalingConfig:
    """The processes of one trial of a trainer. `gpu_memory` is as in `tune.with_resources`.

    No process coordinates the workers, so `trainer_resources` does nothing.
    """

    num_workers: int = 1
    use_gpu: bool = False
    resources_per_worker: Mapping[str, Any] | None = None
    trainer_resources: Mapping[str, Any] | None = None
    placement_strategy: str = "PACK"
    accelerator_type: str | None = None
    gpu_memory: str | None = None

    def __post_init__(self) -> None:
        refuse_if(
            self.placement_strategy != "PACK",
            f"placement_strategy={self.placement_strategy!r}",
            "Leave it out: workers go on one node if they fit, and otherwise across nodes.",
        )
        refuse_if(self.accelerator_type, "accelerator_type", "Choose GPUs with CUDA_VISIBLE_DEVICES.")


@explains_arguments
@dataclass
class RunConfig:
    """The run is kept in `storage_path/name`, by default under ~/ray_results. `verbose=0` prints no progress.

    A trial's output is always kept, for `perdure logs`, so `log_to_file` does nothing.
    """

    name: str | None = None
    storage_path: str | PathLike[str] | None = None
    storage_filesystem: object = None
    failure_config: FailureConfig | None = None
    checkpoint_config: CheckpointConfig | None = None
    sync_config: object = None
    verbose: int | None = None
    stop: Mapping[str, float] | None = None
    callbacks: Sequence[object] | None = None
    progress_reporter: CLIReporter | None = None
    log_to_file: object = False
    local_dir: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        refuse_if(self.storage_filesystem, "storage_filesystem", USE_LOCAL_STORAGE)
        refuse_if(self.sync_config, "sync_config", USE_LOCAL_STORAGE)
        refuse_if(self.callbacks, "callbacks", USE_OWN_LOGGER)
        refuse_if(
            self.stop and not isinstance(self.stop, Mapping), "a function or Stopper as `stop`", USE_STOP_KEYS
        )
        self.storage_path = self.storage_path or self.local_dir
        self.failure_config = settings_of(FailureConfig, self.failure_config)
        self.checkpoint_config = settings_of(CheckpointConfig, self.checkpoint_config)
