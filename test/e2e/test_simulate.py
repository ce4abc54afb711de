"""`simulate`: the campaign of seeds, and forecasts whose answers can be worked out by hand."""

import json
import re
import textwrap

import pytest
from harness import CHECKOUT, strict_json

# Steps of exactly 100 seconds and nothing else, but for the runtime's own fraction of a second.
EXACT = {"steps": 10, "step_time": "100s", "start_time": 0, "checkpoint_time": 0, "restart_time": "500s"}
LR = {"lr": {"loguniform": [1e-4, 1]}}


def about(seconds):
    return pytest.approx(seconds, abs=3)


def simulate(search, *options, model=None, faults=None, status=0):
    (search.folder / "model.json").write_text(json.dumps({**EXACT, **(model or {})}))
    if faults:
        (search.folder / "plan.json").write_text(json.dumps({"faults": faults}))
        options += ("--faults", "plan.json")
    return search.perdure("simulate", search.file, "--model", "model.json", *options, status=status)


def forecast(search, *options, **more):
    return strict_json(simulate(search, "--json", *options, **more).out)


def campaign(search, *options):
    return strict_json(search.perdure("simulate", "--json", *options).out)


def test_a_campaign_depends_on_its_seeds_and_not_on_its_threads(search):
    result = campaign(search, "--seeds", 6, "--seed", 3, "--jobs", 1)
    assert result == campaign(search, "--seeds", 6, "--seed", 3, "--jobs", 4)
    assert result["trace_hash"] != campaign(search, "--seeds", 6)["trace_hash"]
    assert re.fullmatch("[0-9a-f]{16}", result["trace_hash"])
    assert (result["seeds"], result["first_seed"], result["violations"], result["failures"]) == (6, 3, 0, [])
    assert result["trials"] > 0
    assert sum(result["faults"].values()) > 0


def test_tracing_a_seed_does_not_change_it(search):
    plain = campaign(search, "--seed", 7)
    assert plain["seeds"] == 1
    assert plain["faults"].keys() >= {"trial_crash", "power_loss", "link_repeat"}
    traced = search.perdure("simulate", "--seed", 7, "--trace").out
    assert "session_started" in traced
    assert plain["trace_hash"] in traced
    assert campaign(search, "--seed", 7, "--trace") == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "needs an experiment file"),
        (["--seeds", 0], "at least 1"),
        (["--seed", 2**64], "at most"),
        (["--seed", 2**64 - 1, "--seeds", 2], "64 bits"),
        (["--seeds", 2, "--trace"], "one seed"),
        (["--nodes", 2], "requires FILE"),
        (["experiment.json", "--seeds", 2], "excludes"),
        (["experiment.json", "--nodes", 0], "at least 1"),
        (["experiment.json", "--cpus", 0.5], "raise --cpus"),
        (["experiment.json", "--set", "resources.gpus=2", "--gpus", 1], "raise --gpus"),
        (["experiment.json", "--set", "resources.gpus=1", "--gpus", 0], "raise --gpus"),
        (["experiment.json", "--set", "resources.gpu_memory=81GiB"], "raise card_memory"),
        (["experiment.json", "--set", "resources.memory=1TiB"], "raise node_memory"),
        (["experiment.json", "--model", "missing.yaml"], "missing.yaml: cannot be read"),
        (["experiment.json", "--model", "."], "is a folder. Name a file that holds a model"),
        (["experiment.json", "--set", "num_samples=-1"], "stop.time_budget"),
    ],
)
def test_bad_input_is_refused(search, options, message):
    search.define()
    result = search.perdure("simulate", *options, status=2)
    assert message in result.err
    assert not result.out


@pytest.mark.parametrize(
    ("options", "at_once", "rounds", "utilisation"),
    [
        (["--nodes", 2, "--gpus", 2], 4, 3, 1),
        (["--nodes", 5, "--gpus", 1], 5, 3, 12 / 15),
        (["--nodes", 1, "--gpus", 4, "--cpus", 4], 2, 6, 1 / 2),
        (["--nodes", 3, "--gpus", 0, "--cpus", 5], 6, 2, 4 / 5),
        (["--nodes", 3, "--gpus", 4, "--set", "max_concurrent_trials=3"], 3, 4, 1 / 4),
    ],
)
def test_equal_trials_run_in_rounds(search, options, at_once, rounds, utilisation):
    search.define(num_samples=12, resources={"cpus": 2})
    result = forecast(search, *options)
    assert result["trials_at_once"] == at_once
    assert result["makespan"] == about(rounds * 1000)
    assert result["utilisation"] == pytest.approx(utilisation, abs=0.01)
    assert (result["trials"]["completed"], result["work_lost"]) == (12, 0)


@pytest.mark.release_only("too long without optimisation; sim_test runs the same code")
def test_a_hundred_agents_outlive_the_loss_of_nodes_and_of_their_head(search):
    search.define(space={"epochs": 3}, num_samples=1000, resources={"num_workers": 2})
    kinds = ("node_crash", "node_partition", "node_drain", "runtime_crash")
    faults = [{"what": kind, "rate": 0.002} for kind in kinds]
    result = forecast(search, "--nodes", 100, "--cpus", 3, faults=faults)
    assert all(result["faults"][kind] > 0 for kind in kinds)
    assert (result["violations"], result["trials"]["completed"]) == (0, 1000)
    assert 0 < result["work_lost"] < result["work"] / 10


def test_more_nodes_are_never_slower(search):
    search.define(num_samples=30, space=LR)
    model = {"step_time": {"noise": 0.5}}
    makespans = [forecast(search, "--nodes", n, "--gpus", 2, model=model)["makespan"] for n in (1, 2, 4, 15)]
    assert makespans == sorted(set(makespans), reverse=True)


@pytest.mark.parametrize("mode", ["min", "max"])
@pytest.mark.parametrize(("time_attr", "unit"), [("training_iteration", 1), ("epoch", 1), ("tokens", 1e6)])
def test_asha_is_cheaper_than_fifo(search, mode, time_attr, unit):
    asha = {"type": "asha", "time_attr": time_attr, "max_t": 10 * unit, "grace_period": unit}
    search.define(num_samples=30, space=LR, mode=mode, scheduler=asha)
    assert forecast(search, "--set", "scheduler=fifo")["work"] == pytest.approx(30 * 1000, rel=0.01)
    assert 1000 + 29 * 100 < forecast(search)["work"] < 30 * 1000 / 2


@pytest.mark.parametrize(
    ("stop", "makespan", "reason"),
    [
        ({"training_iteration": 4}, 400, "exhausted"),
        ({"tokens": 5e6}, 300, "exhausted"),
        ({"trial_time": "150s"}, 200, "exhausted"),
        ({"target": 0.3}, 200, "target"),
    ],
)
def test_stop_rules_apply(search, stop, makespan, reason):
    search.define(stop=stop)
    result = forecast(search, model={"per_step": {"tokens": 2e6}, "curve": {"half_life": 1, "noise": 0}})
    assert (result["makespan"], result["end_reason"]) == (about(makespan), reason)


def test_a_time_budget_ends_an_unlimited_search(search):
    search.define(num_samples=-1, stop={"time_budget": "2450s"})
    result = forecast(search, "--gpus", 1)
    assert (result["makespan"], result["end_reason"]) == (about(2500), "time_budget")
    assert (result["trials"]["completed"], result["trials"]["stopped"]) == (2, 1)


@pytest.mark.parametrize(("every", "lost"), [(1, 100), (4, 300), (8, 700)])
def test_sparser_checkpoints_lose_more_work(search, every, lost):
    search.define(checkpoints={"every": every})
    result = forecast(search, faults=[{"what": "trial_crash", "step": 7}])
    assert (result["work_lost"], result["makespan"]) == (about(lost), about(1000 + lost))
    assert result["faults"]["trial_crash"] == 1


def test_a_program_with_no_sdk_starts_over(search):
    search.define(parse={"loss": r"loss=(\S+)"})
    result = forecast(search, faults=[{"what": "trial_crash", "step": 7}])
    assert (result["work_lost"], result["makespan"]) == (about(700), about(1700))


@pytest.mark.parametrize("fault", ["runtime_crash", "power_loss", "interrupt", "disk_full"])
def test_a_session_that_a_fault_ends_is_resumed(search, fault):
    search.define(checkpoints={"every": 4})
    result = forecast(search, faults=[{"what": fault, "step": 6}])
    assert result["resumes"] == result["faults"][fault] >= 1
    assert result["trials"]["completed"] == 1
    assert (result["work_lost"] > 100) == (fault != "interrupt")
    assert result["makespan"] == about(1000 + result["work_lost"] + 500 * result["resumes"])


def test_trials_that_do_not_fit_a_card_fail(search):
    search.define(space={"width": {"grid": [1, 2, 4]}})
    model = {"memory": {"base": "5GiB", "scale": {"width": {"reference": 1}}}, "card_memory": "10GiB"}
    result = forecast(search, "--gpus", 3, model=model)
    assert (result["out_of_memory"], result["trials"]["infeasible"], result["trials"]["completed"]) == (
        1,
        1,
        2,
    )
    assert result["memory_utilisation"] == pytest.approx(15 / 30, abs=0.01)
    assert "1 trial did not fit" in simulate(search, "--gpus", 3, model=model).out


SMALL_ON_A_CARD = {"memory": "5GiB", "card_memory": "24GiB", "gpu_load": 0.25}


@pytest.mark.parametrize(
    ("resources", "load", "options", "at_once", "per_card", "makespan", "utilisation"),
    [
        ({"gpu_memory": "all"}, 0.25, [], 1, 1, 8000, 1),
        ({"gpu_memory": "50%"}, 0.25, [], 2, 2, 4000, 1),
        ({"gpu_memory": "6GiB"}, 0.25, [], 4, 4, 2000, 1),
        ({"gpu_memory": "6GiB"}, 0.5, [], 4, 4, 4000, 1),
        ({"gpu_memory": "6GiB"}, 1, [], 4, 4, 8000, 1),
        ({"gpu_memory": "6GiB", "memory": "128GiB"}, 0.25, [], 2, 2, 4000, 1),
        ({"gpu_memory": "all", "gpus": 2}, 1, [], 1, 1, 8000, 1),
        ({"gpu_memory": "all", "gpus": 2}, 1, ["--gpus", 5], 2, 1, 4000, 4 / 5),
        ({"gpu_memory": "50%", "gpus": 2}, 0.5, ["--gpus", 4], 4, 2, 2000, 1),
    ],
)
def test_trials_share_cards_or_take_several(
    search, resources, load, options, at_once, per_card, makespan, utilisation
):
    search.define(num_samples=8, resources=resources)
    result = forecast(search, *options, model={**SMALL_ON_A_CARD, "gpu_load": load})
    assert (result["trials_at_once"], result["trials_per_card"]) == (at_once, per_card)
    assert result["makespan"] == pytest.approx(makespan, rel=0.01)
    assert result["mean_trials_at_once"] == pytest.approx(at_once, rel=0.01)
    assert result["utilisation"] == pytest.approx(utilisation, abs=0.01)
    assert result["memory_utilisation"] == pytest.approx(utilisation * per_card * 5 / 24, abs=0.01)
    assert (result["trials"]["completed"], result["work_lost"], result["oom_attempts"]) == (8, 0, 0)


def test_auto_packs_as_many_as_fit_once_one_is_measured(search):
    search.define(num_samples=8, resources={"gpu_memory": "auto"})
    result = forecast(search, model=SMALL_ON_A_CARD)
    assert (result["gpus"], result["trials_at_once"], result["oom_attempts"]) == (1, 4, 0)
    assert 2100 < result["makespan"] < 3000
    assert "up to 4 trials on a card" in simulate(search, model=SMALL_ON_A_CARD).out


@pytest.mark.parametrize("setting", ["gpu_memory", "memory"])
def test_a_trial_above_its_limit_spends_its_retries(search, setting):
    search.define(space={"width": {"grid": [1, 2]}}, resources={setting: "6GiB"}, failure={"max_failures": 2})
    model = {"memory": {"base": "4GiB", "scale": {"width": {"reference": 1}}}, "gpu_load": 0.1}
    result = forecast(search, model=model)
    assert (result["trials"]["errored"], result["out_of_memory"], result["oom_attempts"]) == (1, 1, 3)
    out = simulate(search, model=model).out
    assert f"resources.{setting} allows 6.0 GiB" in out
    assert "3 attempts ran out of memory" in out


def test_host_memory_holds_trials_back(search):
    search.define(num_samples=8)
    model = {"memory": "10GiB", "node_memory": "32GiB"}
    limited = forecast(search, "--set", "resources.memory=16GiB", model=model)
    assert (limited["trials_at_once"], limited["makespan"], limited["oom_attempts"]) == (2, about(4000), 0)
    learnt = forecast(search, model=model)
    assert (learnt["trials"]["completed"], learnt["out_of_memory"]) == (8, 0)
    assert learnt["oom_attempts"] > 0
    assert learnt["mean_trials_at_once"] < 3.2
    assert forecast(search, model={**model, "memory": "33GiB"})["trials"]["infeasible"] > 0


@pytest.mark.parametrize("fault", ["gpu_late_release", "gpu_leak", "gpu_intruder", "gpu_lost"])
@pytest.mark.parametrize("resources", [{}, {"gpu_memory": "auto"}])
def test_a_search_outlasts_the_faults_of_its_cards(search, fault, resources):
    search.define(num_samples=6, resources=resources)
    result = forecast(search, "--gpus", 2, model=SMALL_ON_A_CARD, faults=[{"what": fault, "rate": 0.2}])
    assert result["faults"][fault] > 0
    assert (result["trials"]["completed"], result["end_reason"]) == (6, "exhausted")


def test_a_run_that_loses_its_last_card_is_resumed(search):
    search.define(resources={"gpus": 1}, checkpoints={"every": 4})
    result = forecast(search, faults=[{"what": "gpu_lost", "step": 6}])
    assert (result["resumes"], result["work_lost"], result["makespan"]) == (1, about(200), about(1700))


def test_long_steps_on_idle_cards_are_not_taken_for_silence(search):
    search.define(resources={"gpus": 1})
    result = forecast(search, "--gpus", 8, model={"steps": 2, "step_time": "100d"})
    assert result["makespan"] == about(200 * 86400)


def test_a_search_that_the_runtime_gives_up_says_so(search):
    search.define(num_samples=20, failure={"fail_fast": True})
    assert "cut short:" in simulate(search, "--gpus", 1, model={"memory": "1TiB"}).out


@pytest.mark.parametrize(
    ("model", "faults", "message"),
    [
        ({}, [{"what": "runtime_crash", "rate": 1}], "trial 0 got no further"),
        ({}, [{"what": "trial_crash", "rate": 1}], "trial 0 got no further"),
        ({"step_time": "3000d"}, None, "simulated years"),
    ],
)
def test_a_search_that_cannot_finish_is_given_up(search, model, faults, message):
    search.define(failure={"max_failures": -1}, checkpoints={"every": 5})
    assert message in simulate(search, model=model, faults=faults, status=2).err


def test_the_seed_decides_the_output(search):
    search.define(num_samples=10, space=LR, scheduler="asha")
    inputs = {"model": {"step_time": {"noise": 0.3}}, "faults": [{"what": "power_loss", "rate": 0.1}]}
    first, again, other = (simulate(search, "--seed", seed, **inputs).out for seed in (1, 1, 2))
    assert first == again != other


def test_the_assumed_model_is_printed_ready_for_use_and_nothing_is_run(search):
    search.define(command=search.program("open('ran', 'w')"), num_samples=3, space={**LR, "epochs": 4})
    before = set(search.folder.iterdir())
    assumed, report = search.perdure("simulate", search.file, "--nodes", 2, "--gpus", 1).out.split("\n\n")
    assert set(search.folder.iterdir()) == before
    assert "steps: epochs" in assumed
    assert "gpu_load: 1\n" in assumed
    assert "--model" in assumed
    assert all(word in report for word in ("8 CPUs", "makespan", "utilisation", "work lost", "simulated"))

    (search.folder / "model.yaml").write_text(textwrap.dedent(assumed.split("\n", 1)[1]))
    again = search.perdure("simulate", search.file, "--nodes", 2, "--gpus", 1, "--model", "model.yaml")
    assert again.out == report


def test_the_example_model_fits_its_search(search):
    example = CHECKOUT / "examples" / "fashion_mnist"
    out = search.perdure("simulate", example / "experiment.yaml", "--model", example / "model.yaml").out
    assert "stopped by the scheduler" in out
    assert "stopped by max_t" in out


@pytest.mark.release_only("too long without optimisation; sim_test runs the same code")
def test_a_thousand_seeds_break_no_promise_and_reach_every_recovery_path(search):
    campaign = strict_json(search.launch("simulate", "--seeds", 1000, "--json").finish(patience=600).out)
    assert (campaign["seeds"], campaign["violations"], campaign["unreached"]) == (1000, 0, [])
    assert campaign["trials"] >= 20 * 1000
    assert sum(count for kind, count in campaign["faults"].items() if not kind.startswith("link")) >= 5 * 1000
    assert min(campaign["faults"].values()) > 0
