"""The callbacks, against the real Hugging Face Trainer and Lightning. An epoch has eight steps."""

import pytest
from harness import CHECKOUT, SCRIPTED_TRIAL, column

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("frameworks")]

METRICS = {"huggingface": "eval_loss", "lightning": "val_loss"}
each_framework = pytest.mark.parametrize("framework", METRICS)


def define(search, framework, trainer=None, die_in=(), space=None, **settings):
    """Every log saves, so a kill goes back to the step before it."""
    usual = {"lr": 0.003, "weight_decay": 0, "epochs": 3, "trainer": trainer or {}, "die_in": list(die_in)}
    search.define(
        command=["python3", str(SCRIPTED_TRIAL.with_name("in_framework.py")), framework],
        metric=METRICS[framework],
        space={**usual, **(space or {})},
        **{"checkpoints": {"every": "1ms", "num_to_keep": 1}, **settings},
    )


def finish(search, *options, cpus=1, status=0):
    return search.start(*options, cpus=cpus).finish(status, patience=300)


def curves(search, framework):
    rows = search.history("--logs")
    keys = {"report": METRICS[framework], "log": "loss"}
    return [
        (row["kind"], row["step"], row["metrics"]["global_step"], row["metrics"][keys[row["kind"]]])
        for row in rows
        if keys[row["kind"]] in row["metrics"]
    ]


@pytest.mark.parametrize(
    ("framework", "trainer", "die_in", "ranks"),
    [
        ("huggingface", {}, [4, 9, 16], 1),
        # In the first epoch, since an older Accelerate gives several ranks that epoch's order on any resume.
        (
            "huggingface",
            {"eval_strategy": "steps", "eval_steps": 2, "use_cpu": True, "ddp_backend": "gloo"},
            [3, 4],
            2,
        ),
        ("lightning", {}, [4, 9, 16], 1),
        ("lightning", {"val_check_interval": 3, "accumulate_grad_batches": 2}, [5, 12], 1),
        ("lightning", {"devices": 2, "strategy": "ddp", "accelerator": "cpu"}, [7], 2),
    ],
)
def test_a_trial_killed_in_mid_epoch_goes_on_exactly(new_search, framework, trainer, die_in, ranks):
    straight, killed = new_search(), new_search()
    gang = {"resources": {"num_workers": ranks}} if ranks > 1 else {}
    for search, deaths in ((straight, []), (killed, die_in)):
        define(search, framework, trainer, deaths, **gang)
        finish(search, cpus=ranks)
    wanted = curves(straight, framework)
    assert column(wanted, 0).count("log") == 24 // ranks
    assert column(wanted, 0).count("report") >= 2
    assert curves(killed, framework) == wanted
    assert column(killed.trial()["attempts"], "outcome") == ["crashed"] * len(die_in) + ["completed"]
    trained = [event for event in killed.events("logged") if "loss" in event["metrics"]]
    assert len(trained) <= 24 // ranks + len(die_in)


@each_framework
def test_a_trial_that_ignores_its_checkpoint_is_told_so(search, framework):
    define(search, framework, die_in=[3], space={"forgets": True}, failure={"max_failures": 1})
    assert "callback.checkpoint" in finish(search, status=1).out


@each_framework
def test_a_clone_trains_at_its_own_learning_rate(search, framework):
    constant = {"lr_scheduler_type": "constant"} if framework == "huggingface" else {}
    mutations = {"lr": {"loguniform": [1e-9, 1]}}
    pbt = {
        "type": "pbt",
        "time_attr": "training_iteration",
        "perturbation_interval": 1,
        "resample_probability": 0,
    }
    define(
        search,
        framework,
        constant,
        space={"lr": {"grid": [0.01, 1e-8]}, "epochs": 9},
        scheduler={**pbt, "quantile_fraction": 0.5, "hyperparam_mutations": mutations},
        stop={"training_iteration": 2},
        checkpoints={},
    )
    finish(search)
    (clone,) = [trial for trial in search.trials() if "clonings" in trial]
    last = [row for row in search.history("--logs") if (row["trial"], row["kind"]) == (clone["id"], "log")][
        -1
    ]
    decay = 0.9 ** last["metrics"]["epoch"] if framework == "lightning" else 1
    assert clone["params"]["lr"] not in (0.01, 1e-8)
    assert last["metrics"]["learning_rate"] == pytest.approx(clone["params"]["lr"] * decay)


@each_framework
def test_the_example_learns(search, framework):
    search.file = CHECKOUT / "examples" / framework / "experiment.yaml"
    finish(search, "--set", "num_samples=1", "--set", "space.lr=0.01")
    losses = [row["metrics"][METRICS[framework]] for row in search.history()]
    assert losses[-1] < 0.8 * losses[0]


def test_a_callback_reports_to_a_tuner(script):
    facts = script.run(f"""
        import sys

        sys.path.insert(0, {str(CHECKOUT / "examples" / "lightning")!r})

        def fit(config):
            import train, types
            train.train(types.SimpleNamespace(params=config))

        (result,) = tune.Tuner(fit, param_space={{"lr": 0.01, "width": 4, "epochs": 2}}).fit()
        assert not result.error, result.error
        say(steps=list(result.metrics_dataframe["global_step"]), files=os.listdir(result.checkpoint.path))
    """)
    assert facts["steps"] == [8, 16]
    assert "checkpoint.ckpt" in facts["files"]
