"""Tells two spirals apart with DistributedDataParallel. It also runs by hand, under torchrun."""

import math
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import perdure
import perdure.torch


def spirals(count: int, seed: int) -> TensorDataset:
    noise = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 2
    radius = torch.rand(count, generator=noise)
    angle = math.pi * (3 * radius + labels)
    points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
    return TensorDataset(3 * points + 0.1 * torch.randn(count, 2, generator=noise), labels)


def evaluate(model: nn.Module, examples: TensorDataset, device: torch.device) -> dict[str, float]:
    """Each rank scores its share. Only rank 0's metrics count, so the shares are summed first."""
    points, labels = (part.to(device) for part in examples[dist.get_rank() :: dist.get_world_size()])
    with torch.no_grad():
        scores = model(points)
    loss = nn.functional.cross_entropy(scores, labels, reduction="sum")
    sums = torch.stack([loss, (scores.argmax(1) == labels).sum()])
    dist.all_reduce(sums)
    return dict(zip(("loss", "accuracy"), (sums / len(examples)).tolist()))


def fit(trial: perdure.Trial, device: torch.device) -> None:
    training, validation = spirals(4096, seed=1), spirals(1024, seed=2)
    sampler = DistributedSampler(training, seed=trial.seed)
    batches = DataLoader(training, batch_size=64, sampler=sampler)

    width = trial.params["width"]
    layers = [nn.Linear(2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2)]
    model = DistributedDataParallel(nn.Sequential(*layers).to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=trial.params["lr"])
    if trial.checkpoint:
        perdure.torch.load(trial.checkpoint, model, optimizer)

    for epoch in range(trial.step, trial.params["epochs"]):
        sampler.set_epoch(epoch)
        for points, labels in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(points.to(device)), labels.to(device)).backward()
            optimizer.step()
        # Every rank reports. All of them save, or raise perdure.Stop, at the same step.
        trial.report(
            evaluate(model.module, validation, device),
            save=lambda directory: perdure.torch.save(directory, model, optimizer),
        )


def train(trial: perdure.Trial) -> None:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    fit(trial, device)
    dist.destroy_process_group()


if __name__ == "__main__":
    perdure.main(train, defaults={"lr": 0.01, "width": 64, "epochs": 9})
