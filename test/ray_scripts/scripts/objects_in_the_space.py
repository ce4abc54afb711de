"""Data passed by reference, values that are not JSON, and parameters computed from others."""

import math

import numpy as np
import ray
from facts import in_order, of_grid, state
from ray import tune


def fit(config, data):
    weights = ray.get(config["weights"])
    value = config["activation"](float(data @ weights)) / config["hidden"]
    tune.report({"value": np.float32(value), "is_tuple": isinstance(config["shape"], tuple)})


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
results = tune.Tuner(
    tune.with_resources(
        tune.with_parameters(fit, data=np.ones(100_000)),
        tune.PlacementGroupFactory([{"CPU": 0.5}, {"CPU": 0.5}]),
    ),
    param_space={
        "weights": ray.put(np.full(100_000, 0.01)),
        "activation": tune.grid_search([math.sqrt, lambda x: x / 8]),
        "shape": tune.grid_search([(2, 2), (4, 2)]),
        "hidden": tune.sample_from(lambda config: math.prod(config["shape"])),
    },
    tune_config=tune.TuneConfig(metric="value", mode="max"),
).fit()
state(
    **of_grid(results, "value", "shape", "hidden"),
    activations=[result.config["activation"](16) for result in in_order(results)],
    tuples=[result.metrics["is_tuple"] for result in in_order(results)],
)
