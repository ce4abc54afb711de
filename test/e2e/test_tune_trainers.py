"""TorchTrainer, with real Gloo."""

import pytest

pytestmark = pytest.mark.heavy

IMPORTS = """
    import torch
    from perdure import train
    from perdure.train.torch import TorchTrainer

    ray.init(num_cpus=2)
"""


def test_a_trainer_fits_alone_and_raises_its_workers_error(script):
    facts = script.run(
        IMPORTS,
        """
        def loop(config):
            assert config["fine"], "not fine"
            model = train.torch.prepare_model(torch.nn.Linear(1, 1))
            train.report({"model": type(model).__name__, "group": torch.distributed.get_world_size()})

        metrics = TorchTrainer(loop, train_loop_config={"fine": True}).fit().metrics
        try:
            TorchTrainer(loop, train_loop_config={"fine": False}).fit()
        except train.TrainingFailedError as error:
            cause = isinstance(error.__cause__, AssertionError)
            say(model=metrics["model"], group=metrics["group"], cause=cause)
        """,
    )
    assert facts == {"model": "Linear", "group": 1, "cause": True}


def test_workers_share_a_config_and_the_data_and_restart_together(script):
    facts = script.run(
        IMPORTS,
        """
        def loop(config):
            rank = train.get_context().get_world_rank()
            loader = train.torch.prepare_data_loader(torch.utils.data.DataLoader(range(6), shuffle=True))
            seen = [None, None]
            own = [config["token"], [int(x) for x in loader], torch.rand(1).item()]
            torch.distributed.all_gather_object(seen, own)
            report_with_checkpoint(saved_step() + 1, seen=seen)
            assert saved_step() or rank == 0

        settings = at_run(failure_config=train.FailureConfig(max_failures=1))
        trainer = TorchTrainer(loop, scaling_config=train.ScalingConfig(num_workers=2), run_config=settings)
        space = {"train_loop_config": {"token": tune.sample_from(lambda: os.urandom(8).hex())}}
        (result,) = tune.Tuner(trainer, param_space=space).fit()
        assert not result.error, result.error
        say(**result.metrics, token=result.config["train_loop_config"]["token"])
        """,
    )
    tokens, shares, draws = zip(*facts["seen"])
    assert tokens == (facts["token"],) * 2
    assert sorted(shares[0] + shares[1]) == list(range(6))
    assert draws[0] != draws[1]
    assert facts["training_iteration"] == 2
