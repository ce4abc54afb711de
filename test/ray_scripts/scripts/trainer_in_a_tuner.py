"""Two-worker DistributedDataParallel, as a trainer that is passed straight to a Tuner."""

import os
import tempfile

import ray
import torch
from facts import of_grid, state
from ray import train, tune
from ray.train.torch import TorchTrainer, prepare_data_loader, prepare_model


def train_loop(config):
    inputs = torch.arange(16.0).reshape(-1, 1) / 16
    data = torch.utils.data.TensorDataset(inputs, 3 * inputs + 1)
    loader = prepare_data_loader(torch.utils.data.DataLoader(data, batch_size=config["sgd"]["batch"]))
    torch.manual_seed(0)
    model = prepare_model(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=config["sgd"]["lr"])
    for _ in range(config["epochs"]):
        for x, y in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(x), y)
            loss.backward()
            optimizer.step()
        context = train.get_context()
        metrics = {"loss": round(loss.item(), 4), "batches": len(loader), "workers": context.get_world_size()}
        with tempfile.TemporaryDirectory() as folder:
            torch.save(model.module.state_dict(), os.path.join(folder, "model.pt"))
            checkpoint = train.Checkpoint.from_directory(folder) if context.get_world_rank() == 0 else None
            train.report(metrics, checkpoint=checkpoint)


ray.init(num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
trainer = TorchTrainer(
    train_loop,
    train_loop_config={"epochs": 4, "sgd": {"lr": 1e-6, "batch": 4}},
    scaling_config=train.ScalingConfig(num_workers=2),
    run_config=train.RunConfig(name="the-trainers"),
)
kept = tune.CheckpointConfig(num_to_keep=2, checkpoint_score_attribute="loss", checkpoint_score_order="min")
results = tune.Tuner(
    trainer,
    param_space={"train_loop_config": {"sgd": {"lr": tune.grid_search([0.01, 0.2])}}},
    tune_config=tune.TuneConfig(metric="loss", mode="min", max_concurrent_trials=1),
    run_config=tune.RunConfig(name="the-tuners", checkpoint_config=kept),
).fit()
best = results.get_best_result()
state(
    **of_grid(results, "loss", "train_loop_config/sgd/lr"),
    name=os.path.basename(results.experiment_path),
    shares=[best.metrics["batches"], best.metrics["workers"]],
    weights=sorted(torch.load(os.path.join(best.checkpoint.path, "model.pt"))),
)
