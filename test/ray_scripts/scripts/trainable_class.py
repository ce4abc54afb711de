"""A Trainable class that saves every third step and at its end, under the older names of the settings."""

import ray
from facts import of_grid, state
from ray import tune


class Descent(tune.Trainable):
    def setup(self, config, target):
        self.x, self.target = 0.0, target

    def step(self):
        self.x += self.config["lr"] * (self.target - self.x)
        return {"loss": abs(self.target - self.x), "done": abs(self.target - self.x) < 0.1}

    def save_checkpoint(self, checkpoint_dir):
        return {"x": self.x}

    def load_checkpoint(self, checkpoint):
        self.x = checkpoint["x"]


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
results = tune.Tuner(
    tune.with_parameters(Descent, target=3.0),
    param_space={"lr": tune.grid_search([0.125, 0.25, 0.5, 0.75])},
    tune_config=tune.TuneConfig(metric="loss", mode="min"),
    run_config=ray.air.RunConfig(
        stop={"training_iteration": 7},
        checkpoint_config=ray.air.config.CheckpointConfig(checkpoint_frequency=3),
    ),
).fit()
state(**of_grid(results, "loss", "lr"))
