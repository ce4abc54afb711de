"""How a function and what it holds reach the trials, and how their results come back."""

import json

import pytest

MODULE = """
    from perdure import tune
    from .helpers import double

    def train(config):
        return {"value": double(config["x"])}

    def search():
        return tune.run(train, config={"x": 21}).trials[0].last_result["value"]

    if __name__ == "__main__":
        print("value", search())
"""


@pytest.mark.parametrize(
    "start", [("-m", "pack.search"), ("-c", "from pack.search import *; print('value', search())")]
)
def test_a_module_is_a_script_too(script, start):
    package = script.folder / "pack"
    package.mkdir()
    (package / "helpers.py").write_text("def double(x): return 2 * x")
    (package / "search.py").write_text(script.text(MODULE))
    assert "value 42" in script.python(*start).finish().out


@pytest.mark.heavy
def test_a_notebook_shows_progress_and_survives_an_interrupt(frameworks, script):
    cells = [
        script.text("def train(config):\n    wait_at_gate()\n    report_with_checkpoint(1, loss=scale)"),
        "scale = 3\nresults = tune.Tuner(train, run_config=at_run()).fit()",
        "say(loss=tune.Tuner.restore(RUN, train).fit()[0].metrics['loss'], ended=results.num_terminated)",
    ]
    (script.folder / "cells.json").write_text(json.dumps(cells))
    script.run("""
        from jupyter_client.manager import start_new_kernel

        manager, client = start_new_kernel()
        asked = []

        def on_output(message):
            text = message["content"].get("text", "")
            if "trial 0 started" in text and not asked:
                while not (HERE / "waiting").exists():
                    time.sleep(0.005)
                asked.append(manager.interrupt_kernel())
            elif "the run is ending" in text:
                (HERE / "gate").touch()

        try:
            for cell in json.loads((HERE / "cells.json").read_text()):
                reply = client.execute_interactive(cell, output_hook=on_output)["content"]
                assert reply["status"] == "ok", reply
        finally:
            manager.shutdown_kernel()
    """)
    assert script.facts() == {"loss": 3, "ended": 0}


def test_a_large_array_is_stored_once_and_mapped_by_each_trial(script, search):
    facts = script.run("""
        import numpy

        data = numpy.ones(2 * 2**20)
        buffer = numpy.zeros(100_000)
        before = ray.put(buffer)
        buffer[:] = 1

        def train(config):
            data[0] += 1
            maps = [line.split() for line in open("/proc/self/maps") if "/tune/objects/" in line]
            spans = [[int(end, 16) for end in entry[0].split("-")] for entry in maps]
            mapped = any(low <= data.ctypes.data < high for low, high in spans)
            return {"facts": [data[:2].sum(), mapped, ray.get(before).sum()]}

        results = tune.Tuner(train, tune_config=tune.TuneConfig(num_samples=3), run_config=at_run()).fit()
        say(trials=[result.metrics["facts"] for result in results])
    """)
    assert facts["trials"] == [[3, True, 0]] * 3
    assert "holds 16.8 MiB of data, which is stored once" in script.output
    assert sum(path.stat().st_size for path in (search.dir / "tune" / "objects").iterdir()) < 17 * 2**20


@pytest.mark.heavy
@pytest.mark.parametrize("has_gpu", [False, True])
def test_a_cuda_tensor_is_stored_through_the_cpu_and_goes_to_the_trials_own_gpu(script, has_gpu):
    """Real torch, with one storage labelled as on card 3, and a pretended card in the trial."""
    (script.folder / "pretended.py").write_text(f"""if True:
        import torch

        moves = []
        torch.cuda.is_available = lambda: {has_gpu}
        torch.cuda.device_count = lambda: 1
        torch.UntypedStorage.cuda = lambda storage, device: moves.append(device) or storage
    """)
    script.search.env["PYTHONPATH"] += f":{script.folder}"
    (script.folder / "sitecustomize.py").write_text(
        "import os\nif 'TUNE_SETUP' in os.environ: import pretended"
    )
    facts = script.run("""
        import sys, torch

        weights = torch.arange(4.0)
        torch.Tensor.is_cuda = property(lambda tensor: tensor is weights)
        tail, plain = weights[2:], torch.nn.Linear(1, 1)
        label = lambda storage: "cuda:3" if storage.data_ptr() == weights.data_ptr() else None
        torch.serialization.register_package(0, label, lambda storage, location: None)

        def train(config):
            weights.add_(1)
            learns = plain.weight.requires_grad
            moves = sys.modules["pretended"].moves
            return {"tail": tail, "first": weights[0], "learns": learns, "moves": moves}

        (result,) = tune.Tuner(train).fit()
        assert not result.error, result.error
        say(**{key: result.metrics[key] for key in ("tail", "first", "learns", "moves")})
    """)
    assert facts == {"tail": [3, 4], "first": 1, "learns": True, "moves": [0] if has_gpu else []}
    assert "holds CUDA tensors" in script.output


def test_what_cannot_be_pickled_is_named_and_leaves_no_run(script, search):
    refusal = script.start("""
        import threading

        class Logger:
            def __init__(self):
                self.lock = threading.Lock()

        logger = Logger()
        tune.Tuner(lambda config: logger, run_config=at_run()).fit()
    """).finish(1)
    assert "because of `logger` -> `lock`" in refusal.err
    assert not search.dir.exists()


def test_results_have_rays_keys_and_rank_nan_last(script):
    facts = script.run("""
        import math, numpy

        def train(config):
            context = tune.get_context()
            assert os.getcwd() == context.get_trial_dir() and os.environ["TUNE_ORIG_WORKING_DIR"] == str(HERE)
            assert os.environ["GREETING"] == "hi" and tune.utils.wait_for_gpu()
            for loss in config["losses"]:
                metrics = {"val": {"loss": numpy.float64(loss)}, "name": context.get_trial_name()}
                ray.air.session.report(metrics)

        ray.init(runtime_env={"env_vars": {"GREETING": "hi"}})
        space = {"losses": tune.grid_search([(0, math.nan), (5, 3), (1, 4)])}
        reporter = tune.CLIReporter(metric_columns={"val/loss": "LOSS"}, sort_by_metric=True)
        results = tune.Tuner(
            train, param_space=space, tune_config=tune.TuneConfig(metric="val/loss", mode="min"),
            run_config=at_run(progress_reporter=reporter)).fit()
        assert math.isnan(results[0].metrics["val"]["loss"])
        say(
            best=[results.get_best_result(scope=scope).metrics["name"] for scope in ("last", "all", "avg")],
            keys=list(results[0].metrics),
            lowest=list(results.get_dataframe("val/loss", "min")["training_iteration"]),
        )
    """)
    assert facts["best"] == ["train_00001", "train_00000", "train_00002"]
    added = "training_iteration done trial_id timestamp time_this_iter_s time_total_s pid hostname config"
    assert set(added.split()) < set(facts["keys"])
    assert facts["lowest"] == [1, 2, 1]
    table = script.output.rpartition("LOSS\n")[2]
    assert [line.split()[-1] for line in table.splitlines()] == ["3", "4", "nan"]
