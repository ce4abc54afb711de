"""A guided search over every kind of distribution, with a starting point that cannot be beaten."""

import ray
from facts import state
from ray import tune
from ray.tune.search import ConcurrencyLimiter
from ray.tune.search.optuna import OptunaSearch

IDEAL = {"x": 0.25, "lr": 0.01, "layers": 3, "batch": 32, "dropout": 0.5, "activation": "relu"}


def objective(config):
    distance = sum(abs(config[key] - IDEAL[key]) for key in IDEAL if key != "activation")
    return {"distance": distance + (config["activation"] != "relu")}


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
results = tune.Tuner(
    objective,
    param_space={
        "x": tune.uniform(-1, 1),
        "lr": tune.loguniform(1e-4, 1e-1),
        "layers": tune.randint(1, 6),
        "batch": tune.qrandint(16, 64, 16),
        "dropout": tune.quniform(0, 0.75, 0.25),
        "activation": tune.choice(["relu", "tanh"]),
    },
    tune_config=tune.TuneConfig(
        metric="distance",
        mode="min",
        search_alg=ConcurrencyLimiter(OptunaSearch(points_to_evaluate=[IDEAL], seed=1), max_concurrent=2),
        num_samples=12,
        reuse_actors=True,
    ),
).fit()
best = results.get_best_result()
state(
    trials=len(results),
    best=[best.config, best.metrics["distance"]],
    types={key: sorted({type(result.config[key]).__name__ for result in results}) for key in IDEAL},
)
