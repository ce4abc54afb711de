"""tune.run with a stop rule, and a trial that fails once and goes on from its checkpoint."""

import os
import tempfile

import ray
from facts import of_analysis, state
from ray import cloudpickle as pickle
from ray import tune
from ray.tune import CLIReporter


def train(config):
    start = 0
    if checkpoint := tune.get_checkpoint():
        with open(os.path.join(checkpoint.to_directory(), "step.pkl"), "rb") as file:
            start = pickle.load(file)
    for step in range(start + 1, 100):
        if step == 3 and config["rate"] == 2 and not checkpoint:
            raise RuntimeError("a passing fault")
        with tempfile.TemporaryDirectory() as folder:
            with open(os.path.join(folder, "step.pkl"), "wb") as file:
                pickle.dump(step, file)
            metrics = {"total": step * config["rate"], "start": start}
            tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder))


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
analysis = tune.run(
    train,
    config={"rate": tune.grid_search([1, 2, 3])},
    metric="total",
    mode="max",
    stop={"training_iteration": 5, "total": 11},
    resources_per_trial={"cpu": 1, "gpu": 0},
    max_failures=1,
    checkpoint_config=tune.CheckpointConfig(num_to_keep=2),
    progress_reporter=CLIReporter(metric_columns=["total"]),
)
with open(os.path.join(analysis.best_checkpoint.path, "step.pkl"), "rb") as file:
    state(
        **of_analysis(analysis, "total", "rate"),
        starts=list(analysis.results_df.sort_index()["start"]),
        step=pickle.load(file),
    )
