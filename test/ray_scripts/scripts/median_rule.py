"""The median rule, one trial at a time."""

import ray
from facts import of_grid, state
from ray import tune
from ray.tune.schedulers import MedianStoppingRule


def train(config):
    for step in range(1, 7):
        yield {"loss": config["floor"] + 1 / step}


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
results = tune.Tuner(
    train,
    param_space={"floor": tune.grid_search([2, 1, 3, 9, 0])},
    tune_config=tune.TuneConfig(
        metric="loss",
        mode="min",
        scheduler=MedianStoppingRule(time_attr="training_iteration", grace_period=2, min_samples_required=3),
        max_concurrent_trials=1,
    ),
).fit()
state(**of_grid(results, "loss", "floor"))
