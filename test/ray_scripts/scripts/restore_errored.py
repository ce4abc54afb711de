"""A search with errored trials, restored once with each way to treat them."""

import os
import shutil
import tempfile
from pathlib import Path

import ray
from facts import of_grid, state
from ray import tune

BROKEN = Path("broken").resolve()


def train(config):
    checkpoint = tune.get_checkpoint()
    start = int(Path(checkpoint.path, "step").read_text()) if checkpoint else 0
    for step in range(start + 1, 5):
        if step == 3 and config["size"] > 1 and BROKEN.exists():
            raise ValueError("too large")
        folder = tempfile.mkdtemp()
        Path(folder, "step").write_text(str(step))
        tune.report({"loss": 1 / (config["size"] * step), "start": start}, checkpoint=tune.Checkpoint(folder))
        shutil.rmtree(folder)


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
facts = {}
for way in ("resume_errored", "restart_errored"):
    path = os.path.expanduser(f"~/ray_results/{way}")
    known_before = tune.Tuner.can_restore(path)
    BROKEN.touch()
    first = tune.Tuner(
        train,
        param_space={"size": tune.grid_search([1, 2])},
        tune_config=tune.TuneConfig(metric="loss", mode="min"),
        run_config=tune.RunConfig(name=way, checkpoint_config=tune.CheckpointConfig(num_to_keep=1)),
    ).fit()
    BROKEN.unlink()
    second = tune.Tuner.restore(path, train, **{way: True}).fit()
    facts[way] = {
        "known": [known_before, tune.Tuner.can_restore(path)],
        "errors": [isinstance(error, ValueError) and "too large" in str(error) for error in first.errors],
        "starts": sorted(result.metrics["start"] for result in second),
        **of_grid(second, "loss", "size"),
    }
state(**facts)
