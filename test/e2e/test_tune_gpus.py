"""Ray's requests for GPUs, on pretended cards."""

import pytest
from fake_gpus import GiB
from gpu_harness import define, leases


@pytest.fixture
def fit(script, search, gpus):
    gpus.add(24 * GiB)
    define(search, gpus)

    def start(trainable, gib=2, before=""):
        return script.start(f"""
            def train(config):
                import fake_cuda

                (HERE / f"started-{{tune.get_context().get_trial_id()}}").touch()
                {before}
                fake_cuda.Context().allocate({gib} * 2**30)
                for step in range(3):
                    tune.report({{"step": step}})

            ray.init(num_cpus=8)
            tuning = tune.TuneConfig(num_samples=4)
            results = tune.Tuner({trainable}, tune_config=tuning, run_config=at_run()).fit()
            assert not results.errors, results.errors
        """)

    return start


def test_a_whole_gpu_is_the_trials_alone_and_a_hint_says_how_many_would_fit(fit, search):
    output = fit("tune.with_resources(train, {'gpu': 1})", gib=4).finish().out
    assert all(lease["alone"] for trial in search.trials() for lease in leases(trial))
    assert output.count('With gpu_memory="auto", 5 such trials would fit on each GPU') == 1


def test_a_fraction_starts_that_many_trials_before_any_is_measured(fit, search):
    command = fit("tune.with_resources(train, {'cpu': 1, 'gpu': 0.25})", before="wait_at_gate()")
    command.wait_until(lambda: len(list(search.folder.glob("started-*"))) == 4, "four trials share the card")
    search.open_gate()
    assert "hint" not in command.finish().out
    assert {leases(trial)[0]["bytes"] for trial in search.trials()} == {22.5 * GiB / 4}


def test_a_fraction_that_is_too_small_costs_no_failure(fit, search):
    fit("tune.with_resources(train, {'gpu': 0.25})", gib=15).finish()
    assert [(trial["state"], trial["failures"]) for trial in search.trials()] == [("completed", 0)] * 4
