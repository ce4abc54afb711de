"""ASHA, which alone names the metric, with two checkpoints kept by score."""

import json
import os
import tempfile

import ray
from facts import of_grid, state
from ray import tune
from ray.tune.schedulers import ASHAScheduler


def train(config):
    for epoch in range(1, 20):
        accuracy = config["skill"] - abs(epoch - 5) / 100
        with tempfile.TemporaryDirectory() as folder:
            with open(os.path.join(folder, "state.json"), "w") as file:
                json.dump({"epoch": epoch}, file)
            tune.report({"accuracy": accuracy}, checkpoint=tune.Checkpoint.from_directory(folder))


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
results = tune.Tuner(
    tune.with_resources(train, {"cpu": 2}),
    param_space={"skill": tune.grid_search([0.5, 0.3, 0.8, 0.6, 0.9])},
    tune_config=tune.TuneConfig(
        scheduler=ASHAScheduler(metric="accuracy", mode="max", max_t=8, grace_period=2, reduction_factor=2)
    ),
    run_config=tune.RunConfig(
        checkpoint_config=tune.CheckpointConfig(num_to_keep=2, checkpoint_score_attribute="accuracy")
    ),
).fit()
best = results.get_best_result("accuracy", "max")
with (
    best.get_best_checkpoint("accuracy", "max").as_directory() as folder,
    open(f"{folder}/state.json") as file,
):
    state(**of_grid(results, "accuracy", "skill", mode="max"), best_checkpoint=json.load(file))
