"""Data-parallel PyTorch trials."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, IterableDataset, RandomSampler, SequentialSampler

from .._gpu import own_devices
from .._unsupported import refuse_if
from ..tune._core.object_refs import get, put
from ..tune._core.session import get_context
from ..tune._core.trainer import BaseTrainer

__all__ = ["TorchConfig", "TorchTrainer", "get_device", "get_devices", "prepare_data_loader", "prepare_model"]

_LOADER_SETTINGS = (
    "batch_size",
    "num_workers",
    "collate_fn",
    "pin_memory",
    "drop_last",
    "timeout",
    "worker_init_fn",
    "multiprocessing_context",
    "generator",
    "prefetch_factor",
    "persistent_workers",
)


@dataclass
class TorchConfig:
    """The default backend is NCCL with GPUs and Gloo without. Workers always meet as under torchrun."""

    backend: str | None = None
    init_method: str = "env"
    timeout_s: float = 1800


class TorchTrainer(BaseTrainer):
    """Runs `train_loop_per_worker` in each of `scaling_config.num_workers` processes of one process group."""

    def __init__(
        self,
        train_loop_per_worker: Callable[..., object],
        *,
        torch_config: TorchConfig | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(train_loop_per_worker, **settings)
        self.torch_config = torch_config or TorchConfig()

    def join_workers(self, sampled: dict[str, Any]) -> dict[str, Any]:
        device = get_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        dist.init_process_group(
            self.torch_config.backend or ("nccl" if device.type == "cuda" else "gloo"),
            timeout=datetime.timedelta(seconds=self.torch_config.timeout_s),
        )
        if not sampled or dist.get_world_size() == 1:
            return sampled
        carried = [put(sampled)]
        dist.broadcast_object_list(carried)
        return dict(get(carried[0]))

    def run_worker(self, config: Mapping[str, Any]) -> None:
        super().run_worker(config)
        if dist.is_initialized():
            dist.destroy_process_group()


def get_devices() -> list[torch.device]:
    """This worker's own GPUs, or else the CPU."""
    own = own_devices(torch.cuda) if torch.cuda.is_available() else []
    return [torch.device("cuda", index) for index in own] or [torch.device("cpu")]


def get_device() -> torch.device:
    return get_devices()[0]


def prepare_model(
    model: torch.nn.Module,
    move_to_device: bool | torch.device = True,
    parallel_strategy: str | None = "ddp",
    parallel_strategy_kwargs: Mapping[str, Any] | None = None,
) -> torch.nn.Module:
    """Moves the model to this worker's device, and with several workers wraps it for "ddp" or "fsdp"."""
    if parallel_strategy not in ("ddp", "fsdp", None):
        raise ValueError(f'parallel_strategy must be "ddp", "fsdp" or None, not {parallel_strategy!r}')
    device = move_to_device if isinstance(move_to_device, torch.device) else get_device()
    if move_to_device:
        model = model.to(device)
    options = dict(parallel_strategy_kwargs or {})
    if parallel_strategy is None or get_context().get_world_size() == 1:
        return model
    if parallel_strategy == "fsdp":
        from torch.distributed.fsdp import FullyShardedDataParallel

        return FullyShardedDataParallel(model, **options)
    if device.type == "cuda":
        options = {"device_ids": [device], "output_device": device, **options}
    return torch.nn.parallel.DistributedDataParallel(model, **options)


def prepare_data_loader(
    data_loader: Any, add_dist_sampler: bool = True, move_to_device: bool = True, auto_transfer: bool = True
) -> Any:
    """Gives each worker its share of the data, on its device. Call `sampler.set_epoch` to shuffle anew."""
    is_shared_out = isinstance(data_loader.sampler, DistributedSampler) or isinstance(
        data_loader.dataset, IterableDataset
    )
    if add_dist_sampler and get_context().get_world_size() > 1 and not is_shared_out:
        data_loader = _shared_out(data_loader)
    device = get_device()
    return _OnDevice(data_loader, device) if move_to_device and device.type != "cpu" else data_loader


def _shared_out(loader: Any) -> Any:
    has_own_batches = loader.batch_size is None and loader.batch_sampler is not None
    refuse_if(
        has_own_batches or type(loader.sampler) not in (RandomSampler, SequentialSampler),
        "sharing out a DataLoader that has a sampler of its own",
        "Make that sampler take each worker's share, and pass add_dist_sampler=False.",
    )
    sampler = DistributedSampler(loader.dataset, shuffle=isinstance(loader.sampler, RandomSampler))
    return DataLoader(
        loader.dataset, sampler=sampler, **{name: getattr(loader, name) for name in _LOADER_SETTINGS}
    )


class _OnDevice:
    def __init__(self, loader: Any, device: torch.device) -> None:
        self._loader = loader
        self._device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        return map(self._moved, self._loader)

    def _moved(self, batch: Any) -> Any:
        if isinstance(batch, torch.Tensor):
            return batch.to(self._device, non_blocking=True)
        if hasattr(batch, "to"):
            return batch.to(self._device)
        if isinstance(batch, Mapping):
            return {key: self._moved(item) for key, item in batch.items()}
        if isinstance(batch, (list, tuple)):
            return getattr(batch, "_make", type(batch))(map(self._moved, batch))
        return batch
