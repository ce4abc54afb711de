"""What a param_space may hold, and that the script and its trials see the same configs."""

import json

import pytest

CONFIGS = """
    def train(config):
        return {"seen": repr(config)}

    results = tune.Tuner(train, param_space=space, tune_config=tuning, run_config=at_run()).fit()
    assert not results.errors, results.errors
    assert [result.metrics["seen"] for result in results] == [repr(result.config) for result in results]
    configs = [result.config for result in results]
"""


def configs_of(script, space, tuning="num_samples=1", then="say(configs=configs)", before=""):
    setup = f"\nspace, tuning = {space}, tune.TuneConfig({tuning})\n"
    return script.run(before, setup, CONFIGS, then)["configs"]


def test_each_distribution_gives_values_of_its_kind(script):
    space = """dict(
        uniform=tune.uniform(1, 2), quniform=tune.quniform(0, 4, 2), loguniform=tune.loguniform(1e-3, 1),
        qloguniform=tune.qloguniform(1, 3, 1), randint=tune.randint(0, 2), qrandint=tune.qrandint(0, 10, 10),
        lograndint=tune.lograndint(1, 3), qlograndint=tune.qlograndint(2, 4, 2), randn=tune.randn(100, 1),
        qrandn=tune.qrandn(0, 10, 5), choice=tune.choice("ab"), point=tune.uniform(3, 3))"""
    configs = configs_of(script, space, "num_samples=16, search_alg=tune.search.SobolSearch(seed=0)")
    drawn = {name: {config[name] for config in configs} for name in configs[0]}
    exact = {
        "quniform": {0, 2, 4},
        "qloguniform": {1, 2, 3},
        "randint": {0, 1},
        "qrandint": {0, 10},
        "lograndint": {1, 2},
        "qlograndint": {2, 4},
        "choice": {"a", "b"},
        "point": {3},
    }
    assert {name: drawn[name] for name in exact} == exact
    for name, low, high in (("uniform", 1, 2), ("loguniform", 1e-3, 1), ("randn", 95, 105)):
        assert len(drawn[name]) == 16
        assert all(low <= value < high for value in drawn[name])
    assert {value % 5 for value in drawn["qrandn"]} == {0}
    for name in drawn.keys() - {"choice"}:
        assert {type(value) for value in drawn[name]} == {int if name.endswith("randint") else float}


def test_values_and_keys_that_the_file_could_not_hold_arrive_unchanged(script):
    space = """{
        "when": 1, "": 2, 3: "three", "a.b": 4, "a": {"b": 5}, "only": {"constant": 6}, "<<": {"choice": [7]},
        "odd": [float("inf"), 2**70, (1, [2.0]), "007", "1e3", "\\x1b\\udc80é😀", b"x", {1, 2}, None, {}],
        "text": "{lr}", "long": list(range(5000)), "path": HERE,
        "twice": tune.grid_search([1, 1, True, 1.0, "1", (1,), [1], {"grid": [1]}]),
    }"""
    check = """
        for config, twice in zip(configs, space["twice"]["grid_search"]):
            assert repr(config) == repr({**space, "twice": twice})
        say(configs=len(configs))
    """
    assert configs_of(script, space, then=check) == 8


def test_distributions_may_lie_in_lists_and_in_options(script):
    space = """{"layers": (tune.randint(1, 2), 9), "optim": tune.grid_search([
        {"kind": "sgd", "momentum": tune.grid_search([0, 0.9])}, tune.randint(7, 8), "none"])}"""
    configs = configs_of(script, space)
    assert all(config["layers"] == [1, 9] for config in configs)
    wanted = [{"kind": "sgd", "momentum": 0}, {"kind": "sgd", "momentum": 0.9}, 7, "none"]
    assert sorted(repr(config["optim"]) for config in configs) == sorted(map(repr, wanted))


def test_sample_from_sees_the_other_values_in_any_order_and_spelling(script):
    space = """{"c": tune.sample_from(lambda spec: (spec.config.n.b, "c")),
        "n": {"b": tune.sample_from(lambda config: config["a"] * 10)}, "a": tune.grid_search([1, 2])}"""
    assert [config["c"] for config in configs_of(script, space)] == [[10, "c"], [20, "c"]]


@pytest.mark.parametrize("home", ["", "counting."])
def test_a_sample_from_with_a_state_moves_on_from_trial_to_trial(script, home):
    counter = "\nnumbers = iter(range(4))\n"
    (script.folder / "counting.py").write_text(counter)
    space = f'{{"n": tune.sample_from(lambda: next({home}numbers))}}'
    configs = configs_of(script, space, "num_samples=4", before="import counting" + counter)
    assert [config["n"] for config in configs] == [0, 1, 2, 3]


def test_a_retry_keeps_the_value_that_was_sampled(script):
    facts = script.run("""
        def train(config):
            report_with_checkpoint(saved_step() + 1, token=config["token"])
            assert saved_step()

        space = {"token": tune.sample_from(lambda: os.urandom(8).hex())}
        retrying = at_run(failure_config=tune.FailureConfig(max_failures=1))
        (result,) = tune.Tuner(train, param_space=space, run_config=retrying).fit()
        say(tokens=[result.config["token"], *result.metrics_dataframe["token"]])
    """)
    assert facts["tokens"] == [facts["tokens"][0]] * 3


def test_numpys_seed_repeats_a_search(script):
    facts = script.run("""
        import numpy

        def draws(seed):
            numpy.random.seed(seed)
            space = {"x": tune.uniform(0, 1), "y": tune.sample_from(lambda _: numpy.random.rand())}
            return [trial.config for trial in tune.run(lambda config: 0, config=space, num_samples=2).trials]

        say(draws=[draws(1), draws(1), draws(2)])
    """)
    first, again, other = facts["draws"]
    assert first == again != other
    assert first[0]["y"] != first[1]["y"]


def test_a_clone_gets_mutated_objects_and_its_sources_sampled_values(script):
    facts = script.run("""
        def train(config):
            assert config["shape"] in [(1,), (2,)] and 0.1 <= config["optim"]["lr"] <= 1
            checkpoint = tune.get_checkpoint()
            total = saved_step()
            while True:
                total += config["gain"]
                report_with_checkpoint(total, total=total, token=config["token"])

        mutations = {"shape": [(1,), (2,)], "optim": {"lr": tune.uniform(0.1, 1)}}
        pbt = tune.schedulers.PopulationBasedTraining(
            "training_iteration", "total", "max", 2, hyperparam_mutations=mutations, quantile_fraction=0.5)
        results = tune.Tuner(
            train,
            param_space={"gain": tune.grid_search([100, 1]),
                         "token": tune.sample_from(lambda c: str(c["gain"]))},
            tune_config=tune.TuneConfig(scheduler=pbt, max_concurrent_trials=1),
            run_config=at_run(stop={"training_iteration": 5}),
        ).fit()
        assert not results.errors, results.errors
        frame = results[1].metrics_dataframe
        say(columns=[list(frame[name]) for name in ("config/gain", "config/token", "token")])
    """)
    gains, recorded, seen = facts["columns"]
    assert (gains[0], gains[-1]) == (1, 100)
    assert recorded == seen == [str(gain) for gain in gains]


def test_a_function_as_a_mutation_becomes_the_distribution_that_it_draws_from(script, search):
    script.run("""
        import random

        mutations = {
            "flat": lambda: random.uniform(1, 2),
            "steep": lambda: 10 ** random.uniform(-4, -1),
            "whole": lambda: random.randint(1, 100),
            "word": lambda: random.choice("ab"),
        }
        pbt = tune.schedulers.PopulationBasedTraining(
            metric="loss", mode="min", hyperparam_mutations=mutations)
        tune.run(lambda config: {"loss": 1}, scheduler=pbt, num_samples=2, name="run", storage_path=HERE)
    """)
    written = json.loads((search.dir / "tune" / "experiment.json").read_text())["scheduler"][
        "hyperparam_mutations"
    ]
    assert sorted(written.pop("word")) == ["a", "b"]
    assert written == {
        "flat": {"uniform": pytest.approx([1, 2], rel=0.01)},
        "steep": {"loguniform": pytest.approx([1e-4, 1e-1], rel=0.02)},
        "whole": {"randint": [1, 101]},
    }
    assert script.output.count("takes its place") == 4


def test_a_starting_point_runs_with_each_value_of_an_open_grid(script):
    space = '{"in": {"a": tune.grid_search([0, 1, 2])}, "b": tune.randint(0, 10**6)}'
    configs = configs_of(script, space, "search_alg=tune.search.BasicVariantGenerator([{'b': 2}])")
    assert configs == [{"in": {"a": a}, "b": 2} for a in range(3)]


def test_options_that_are_not_json_may_be_added_but_not_moved(script):
    facts = script.run("""
        def search(*functions):
            space = {"f": tune.grid_search(functions)}
            try:
                found = tune.run(lambda config: config["f"](), config=space, name="run", resume="AUTO")
            except ValueError as error:
                return str(error)
            return [[trial.config["f"](), trial.last_result["_metric"]] for trial in found.trials]

        one, two, three = lambda: 1, lambda: 2, lambda: 3
        say(searches=[search(one, two), search(three, one, two), search(one, two, three)])
    """)
    _, moved, added = facts["searches"]
    assert "the options of `f` have moved" in moved
    assert added == [[1, 1], [2, 2], [3, 3]]
    assert "has changed" not in script.output


def test_restoring_with_a_space_whose_options_have_moved_is_refused(script):
    refusal = script.start("""
        one, two, train = lambda: 1, lambda: 2, lambda config: config["f"]()
        tune.Tuner(train, param_space={"f": tune.grid_search([one, two])}, run_config=at_run()).fit()
        tune.Tuner.restore(RUN, train, param_space={"f": tune.grid_search([two, one])}).fit()
    """).finish(1)
    assert "the options of `f` have moved" in refusal.err
