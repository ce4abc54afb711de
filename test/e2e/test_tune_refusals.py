"""What Perdure lacks of Ray is refused by name, with the alternative."""

FIT = "tune.Tuner({}, run_config=at_run({})).fit()".format

# The code, and words of its error: the cause, and then the way out.
REFUSED = [
    ("ray.init('auto')", "address='auto'", "perdure agent"),
    ("ray.init(runtime_env={'pip': ['x']})", "runtime_env['pip']", "sys.path"),
    ("ray.init(resources={'disk': 1})", "resources=", "num_cpus"),
    ("ray.remote", "perdure.remote", "concurrent.futures"),
    ("from perdure.tune import Stopper", "Stopper", "stop={"),
    ("from perdure.tune.search.hyperopt import HyperOptSearch", "hyperopt", "TPESearch"),
    ("from perdure.tune.schedulers import HyperBandForBOHB", "HyperBandForBOHB", "ASHAScheduler"),
    ("from perdure.train.lightning import RayDDPStrategy", "train.lightning", "perdure.lightning"),
    ("tune.RunConfig(callbacks=[print])", "callbacks", "training function"),
    ("tune.RunConfig(stop=lambda trial, result: True)", "`stop`", "stop={"),
    ("tune.run(print, storage_path='s3://bucket')", "s3://bucket", "mounted"),
    ("tune.run('PPO')", "'PPO'", "Pass the function"),
    ("tune.run(print, resume='LOCAL')", "'LOCAL'", "AUTO"),
    ("tune.run(print, name='absent', resume=True)", "absent", "AUTO"),
    ("tune.run(print, resources_per_trial={'tpu': 1})", "'tpu'", "max_concurrent_trials"),
    ("tune.schedulers.PopulationBasedTraining(synch=True)", "synch", "Leave it out"),
    ("tune.search.ConcurrencyLimiter(None, 2, batch=True)", "batch", "Leave it out"),
    ("tune.search.OptunaSearch(lambda trial: None)", "`space`", "tune.choice"),
    ("class Mine(tune.search.Searcher): suggest = print", "Mine", "TPESearch"),
    ("tune.Checkpoint.from_dict({})", "from_dict", "from_directory"),
    ("tune.Tuner.restore(HERE, print)", "holds no search", "can_restore"),
    ("tune.Tuner(lambda config, data: 0)", "'data'", "with_parameters"),
    (FIT("tune.with_resources(print, lambda config: {})", ""), "function", "plain numbers"),
    (
        FIT("print", "checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=2)"),
        "frequency",
        "checkpoint=",
    ),
    (
        FIT("print, tune_config=tune.TuneConfig(scheduler=tune.schedulers.ASHAScheduler())", ""),
        "metric",
        "TuneConfig",
    ),
    (FIT("print, tune_config=tune.TuneConfig(num_samples=-5)", ""), "num_samples", "-1"),
    (FIT("tune.with_resources(print, {'cpu': 9999})", ""), "9999", "CPU"),
    ("tune.run(print, stop={'time_since_restore': 1})", "time_since_restore", "time_total_s"),
    ("tune.run(print, loggers=[print])", "loggers", "tracker"),
    ("tune.TuneConfig(num_sample=3)", "num_sample=", "num_samples?"),
    ("tune.RunConfig(worker_runtime_env={'a': 1})", "worker_runtime_env", "ray-tune.md"),
    ("import perdure.tune.no_such_part", "no_such_part", "ray-tune.md"),
]


def test_each_refusal_names_its_cause_and_a_way_out_and_leaves_nothing(script):
    facts = script.run(f"""
        def refusal(code):
            try:
                exec(code)
            except (ValueError, TypeError, ImportError) as error:
                return str(error)
            return "accepted"

        say(errors=[refusal(code) for code, *_ in {REFUSED!r}])
    """)
    unclear = [
        (code, error)
        for (code, *words), error in zip(REFUSED, facts["errors"])
        if not all(map(error.count, words))
    ]
    assert unclear == []
    assert not [path for path in script.folder.rglob("*") if path.name == "tune" or ".new" in path.name]


def test_a_plain_trial_imports_none_of_this_layer(script):
    code = "import sys, perdure; hasattr(perdure, 'x'); print([m for m in sys.modules if 'tune' in m])"
    assert script.python("-c", code).finish().out == "[]\n"
