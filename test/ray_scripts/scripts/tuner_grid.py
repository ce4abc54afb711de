"""The first search of any tutorial: two grids, a random value, and the best result."""

import ray
from facts import of_grid, state
from ray import tune


def score(config):
    for step in range(1, 4):
        height = (config["width"] - 2) ** 2 + config["optim"]["lr"] / step
        tune.report({"height": height, "nested": {"step": step}})


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
tuner = tune.Tuner(
    score,
    param_space={
        "width": tune.grid_search([1, 2, 4]),
        "optim": {"lr": tune.grid_search([0.5, 0.1]), "unused": tune.loguniform(1e-4, 1e-1)},
        "label": "fixed",
    },
    tune_config=tune.TuneConfig(metric="height", mode="min", num_samples=2, reuse_actors=True),
)
results = tuner.fit()
frame = results.get_dataframe()
state(
    **of_grid(results, "height", "width", "optim/lr"),
    columns=sorted(name for name in frame.columns if name.startswith(("config/", "nested", "height"))),
    highest=results.get_best_result("height", "max", scope="all").config["width"],
    curve=list(results.get_best_result().metrics_dataframe["height"]),
)
