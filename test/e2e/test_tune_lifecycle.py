"""Starting, interrupting and restoring searches from Python."""

import signal

import pytest
from harness import column, story

TRAIN = """
    def train(config):
        for step in range(saved_step() + 1, 5):
            if step == 3:
                wait_at_gate()
            report_with_checkpoint(step, loss=config["x"] / step)

    tuning = tune.TuneConfig(metric="loss", mode="min", max_concurrent_trials=1)
    space = {"x": tune.grid_search([2, 1])}
    tuner = tune.Tuner(train, param_space=space, tune_config=tuning, run_config=at_run())
"""
FIT = """
    results = tuner.fit()
    say(steps=[result.metrics["training_iteration"] for result in results], ended=results.num_terminated)
"""


def interrupt(script, command, number):
    command.signal(number)
    command.wait_to_say("the run is ending")
    script.search.open_gate()


def test_ctrl_c_returns_the_results_so_far_and_the_command_line_continues(script, search):
    command = script.start_until_waiting(TRAIN, FIT)
    interrupt(script, command, signal.SIGINT)
    assert "Tuner.restore" in command.finish().err
    assert script.facts() == {"steps": [3], "ended": 0}
    search.resume("--set", "num_samples=2")
    assert story(search.trials()[0]) == [(0, "interrupted", False), (3, "completed", False)]
    assert search.best()["params"] == {"x": 1}
    reading = "say(trials=len(tune.Tuner.restore(RUN, train).get_results()))"
    assert script.run(TRAIN, reading) == {"trials": 4}


def test_sigterm_ends_the_script_once_its_trials_have_saved(script, search):
    command = script.start_until_waiting(TRAIN, FIT)
    interrupt(script, command, signal.SIGTERM)
    command.finish(-signal.SIGTERM)
    assert column(search.trial()["checkpoints"], "step") == [1, 2, 3]


@pytest.mark.parametrize(("unfinished", "steps"), [(True, [4, 4]), (False, [2, 4])])
def test_a_killed_script_leaves_no_process_and_is_restored(script, search, unfinished, steps):
    script.start_until_waiting(TRAIN, FIT).kill()
    search.wait_for_no_processes()
    search.open_gate()
    restoring = f"tuner = tune.Tuner.restore(RUN, train, resume_unfinished={unfinished})"
    assert script.run(TRAIN, restoring, FIT) == {"steps": steps, "ended": 2}


def test_restoring_a_live_run_is_refused_and_changes_nothing(script, search):
    live = script.start_until_waiting(TRAIN, FIT)

    def files():
        return {path: path.read_bytes() for path in (search.dir / "tune").rglob("*") if path.is_file()}

    before = files()
    refusal = script.start("tune.Tuner.restore(RUN, lambda config: None).fit()").finish(1)
    assert "ValueError" in refusal.err
    assert files() == before
    search.open_gate()
    live.finish()
    assert script.facts() == {"steps": [4, 4], "ended": 2}


def test_fit_always_starts_a_new_run_and_resume_takes_the_latest(script):
    facts = script.run("""
        def search(samples, **more):
            train = lambda config: {"of": tune.get_context().get_experiment_name()}
            found = tune.run(train, name="run", storage_path=HERE, num_samples=samples, **more)
            return [os.path.basename(found.experiment_path), [row["of"] for row in found.results.values()]]

        os.mkdir(RUN)
        say(runs=[search(1, resume="AUTO"), search(2), search(3, resume=True)])
    """)
    assert facts["runs"] == [["run", ["run"]], ["run-2", ["run"] * 2], ["run-2", ["run"] * 3]]
    assert "is taken" in script.output


def test_restore_runs_the_mended_function_in_a_run_that_was_moved(script):
    facts = script.run("""
        def broken(config):
            report_with_checkpoint(1, loss=2)
            raise KeyError("lr")

        (first,) = tune.Tuner(broken, run_config=at_run()).fit()
        moved = pathlib.Path(RUN).rename(HERE / "moved here")
        mended = lambda config: {"from": saved_step()}
        (second,) = tune.Tuner.restore(moved, mended, resume_errored=True).fit()
        say(
            error=[isinstance(first.error, KeyError), 'raise KeyError("lr")' in str(first.error)],
            then=[second.error, second.metrics["from"], second.metrics["training_iteration"]],
            objects=len(os.listdir(moved / "tune" / "objects")),
        )
    """)
    assert facts == {"error": [True, True], "then": [None, 1, 2], "objects": 3}


def test_every_trial_runs_however_many_fail_unless_the_search_is_to_fail_fast(script):
    facts = script.run("""
        def failing(fail_fast):
            tuning = tune.TuneConfig(num_samples=5, max_concurrent_trials=1)
            settings = tune.RunConfig(failure_config=tune.FailureConfig(fail_fast=fail_fast), verbose=0)
            try:
                tuner = tune.Tuner(lambda config: 1 / 0, tune_config=tuning, run_config=settings)
                return tuner.fit().num_errors
            except ZeroDivisionError:
                return "raised"

        say(errors=[failing(False), failing(True), failing("raise")])
    """)
    assert facts["errors"] == [5, 1, "raised"]
    assert "trial 0 started" not in script.output


def test_a_class_that_was_done_takes_no_further_step_after_a_crash(script, search):
    script.run("""
        class Once(tune.Trainable):
            def step(self):
                return {"done": True}

            def save_checkpoint(self, folder):
                return {}

            def cleanup(self):
                if not tune.get_checkpoint():
                    os._exit(3)

        tune.Tuner(Once, run_config=at_run(failure_config=tune.FailureConfig(max_failures=1))).fit()
    """)
    assert (search.trial()["step"], search.trial()["state"]) == (1, "completed")


def test_agents_with_no_shared_disk_run_the_scripts_trials(script, search):
    command = script.start("""
        import numpy

        ray.init(num_cpus=0, listen="127.0.0.1:0")
        data = numpy.ones(100_000)
        space = {"n": tune.sample_from(lambda: 7)}
        train = lambda config: report_with_checkpoint(1, total=data.sum() * config["n"])
        (result,) = tune.Tuner(train, param_space=space, run_config=at_run()).fit()
        say(config=result.config, total=result.metrics["total"], node=result.metrics["hostname"])
    """)
    command.wait_until((search.dir / "join.json").exists, "the head listens")
    flags = ("--copy", "--name", "far", "--work-dir", search.folder.parent / "agent")
    search.perdure("agent", "--join", search.dir / "join.json", *flags)
    command.finish()
    assert script.facts() == {"config": {"n": 7}, "total": 700_000, "node": "far"}


def test_resuming_finds_its_own_run_whatever_lies_beside_it(script):
    facts = script.run("""
        def search(name, **more):
            found = tune.run(lambda config: {"of": name}, name=name, storage_path=HERE, **more)
            return [os.path.basename(found.experiment_path), *found.results_df["of"]]

        for path in ("notes/args.json", "crowded/checkpoints/mine"):
            (HERE / path).mkdir(parents=True)
        first = [search(name) for name in ("net", "net-2", "notes", "crowded")]
        restored = tune.Tuner.restore(HERE / "crowded", print).get_results().experiment_path
        say(first=[run[0] for run in first], again=search("net", resume=True, num_samples=2),
            crowded=[tune.Tuner.can_restore(HERE / "crowded"), os.path.basename(restored)])
    """)
    assert facts["first"] == ["net", "net-2", "notes", "crowded-2"]
    assert facts["again"] == ["net", "net", "net"]
    assert facts["crowded"] == [True, "crowded-2"]


def test_a_quiet_search_still_warns_and_raises_if_it_cannot_go_on(script):
    output = script.start("""
        def train(config):
            for step in range(9):
                tune.report({"loss": step})

        tune.run(train, metric="los", mode="min", verbose=0)
        pbt = tune.schedulers.PopulationBasedTraining(
            "training_iteration", "loss", "min", 1, 0, {"lr": [1, 2]})
        tune.run(train, scheduler=pbt, num_samples=2, verbose=0)
    """).finish(1)
    assert output.out == ""
    assert "Note: warning: " in output.err
    assert "TuneError: this scheduler pauses trials" in output.err


def test_totals_count_on_after_a_failure_and_can_stop_a_trial(script):
    facts = script.run("""
        def train(config):
            for step in range(saved_step() + 1, 9):
                report_with_checkpoint(step, timesteps_this_iter=10, date=HERE)
                assert step != 2

        analysis = tune.run(train, stop={"timesteps_total": 40}, max_failures=1, metric="timesteps_total")
        last = analysis.get_best_trial(mode="max").last_result
        say(last=[last["training_iteration"], last["timesteps_total"], last["date"], analysis.default_metric])
    """)
    assert facts["last"] == [4, 40, str(script.folder), "timesteps_total"]


def test_a_pause_from_another_terminal_returns_the_results_so_far(script, search):
    command = script.start_until_waiting(TRAIN, FIT)
    search.perdure("pause", search.dir)
    search.open_gate()
    assert "Tuner.restore" in command.finish().err
    assert script.facts() == {"steps": [3], "ended": 0}


def test_a_trial_can_be_replayed(script, search):
    search.open_gate()
    script.run(TRAIN, FIT)
    assert "step 4: loss=0.5" in search.perdure("replay", search.dir, 0, "--step", 2).err
