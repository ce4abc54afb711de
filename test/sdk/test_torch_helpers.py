"""The guarantees of perdure.torch and <perdure/torch.hpp>."""

import errno

import pytest
from mock_runtime import resume, run_attempt

pytestmark = pytest.mark.heavy

RESUME_AT = 3


def run_then_resume(torch_trial, tmp_path, params, **changes):
    whole = run_attempt(torch_trial, tmp_path, params=params)
    assert len(whole.series("loss")) == 6
    return whole, resume(torch_trial, tmp_path, whole, RESUME_AT, params={**params, **changes})


def with_schedules(*python_only):
    cases = [(language, "step") for language in ("python", "cpp")] + [
        ("python", name) for name in python_only
    ]
    return pytest.mark.parametrize(("torch_trial", "schedule"), cases, indirect=["torch_trial"])


@with_schedules("one_cycle", "plateau")
def test_an_unchanged_trial_resumes_exactly(torch_trial, tmp_path, schedule):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {"schedule": schedule})
    assert resumed.reports == whole.reports[RESUME_AT:], resumed.output


def test_a_rate_decayed_by_hand_resumes_exactly(torch_trial, tmp_path):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {"schedule": "manual", "optimizer": "sgd"})
    assert resumed.reports == whole.reports[RESUME_AT:], resumed.output


@with_schedules("one_cycle", "warm_up", "chained")
def test_changed_hyperparameters_apply_from_the_same_point_of_the_schedule(torch_trial, tmp_path, schedule):
    whole, resumed = run_then_resume(
        torch_trial, tmp_path, {"schedule": schedule}, lr=0.05, weight_decay=0.01
    )
    assert resumed.series("lr") == [rate / 2 for rate in whole.series("lr")[RESUME_AT:]]
    assert resumed.series("weight_decay") == [0.01] * 3
    assert resumed.series("loss")[0] == whole.series("loss")[RESUME_AT]


def test_a_clone_keeps_its_own_step_and_hyperparameters_through_a_later_resume(torch_trial, tmp_path):
    source = run_attempt(torch_trial, tmp_path, params={"schedule": "step"})
    own = {"trial": 1, "params": {"schedule": "step", "lr": 0.05, "weight_decay": 0.01}}
    clone = run_attempt(torch_trial, tmp_path, step=3, checkpoint=source.checkpoints[1], **own)
    # Three steps of its own are left, and the schedule goes on from the source's second.
    assert clone.series("lr") == [rate / 2 for rate in source.series("lr")[2:5]]
    assert clone.series("weight_decay") == [0.01] * 3
    assert clone.series("loss")[0] == source.series("loss")[2]
    resumed = run_attempt(torch_trial, tmp_path, step=4, checkpoint=clone.checkpoints[0], **own)
    assert resumed.reports == clone.reports[1:], resumed.output


def test_the_optimizer_keeps_its_moments_when_another_parameter_changes(torch_trial, tmp_path):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {"schedule": "step"}, unrelated=1)
    assert resumed.reports == whole.reports[RESUME_AT:], resumed.output


def test_another_optimizer_starts_afresh_on_the_saved_model(torch_trial, tmp_path):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {}, optimizer="sgd")
    assert resumed.series("loss")[0] == whole.series("loss")[RESUME_AT]


def test_a_frozen_parameter_stays_frozen(torch_trial, tmp_path):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {}, freeze=True)
    assert resumed.series("first_weight") == [whole.series("first_weight")[RESUME_AT - 1]] * 3


@pytest.mark.parametrize(
    ("change", "words"),
    [({"width": 5}, "0.weight"), ({"reverse": True}, "another order"), ({"schedule": "step"}, "scheduler")],
)
def test_a_checkpoint_that_does_not_fit_is_refused(torch_trial, tmp_path, change, words):
    _, resumed = run_then_resume(torch_trial, tmp_path, {}, **change)
    assert words in resumed.failure["message"]


def test_the_seed_decides_the_run(torch_trial, tmp_path):
    first, again, other = (run_attempt(torch_trial, tmp_path, seed=seed).series("loss") for seed in (5, 5, 6))
    assert first == again != other


def test_a_full_disk_is_reported_as_one(torch_trial, tmp_path):
    attempt = run_attempt(torch_trial, tmp_path, params={"disk_full": True, "width": 4096})
    assert attempt.failure["errno"] == errno.ENOSPC


def test_moments_follow_their_parameters_to_another_dtype(torch_trial, tmp_path):
    # They reach a GPU by the same step.
    whole, resumed = run_then_resume(torch_trial, tmp_path, {}, double=True)
    assert resumed.series("first_weight") == pytest.approx(whole.series("first_weight")[RESUME_AT:], rel=1e-4)


def test_an_optimizer_that_starts_with_moments_resumes_exactly(torch_trial, tmp_path):
    whole, resumed = run_then_resume(torch_trial, tmp_path, {"optimizer": "adagrad"})
    assert resumed.reports == whole.reports[RESUME_AT:], resumed.output


def test_resuming_never_holds_more_on_the_device_than_training_does(evaluate):
    # The meta device plays the GPU: tensors there are counted whenever one more arrives.
    code = """
import gc, torch, perdure.torch
def build(device):
    model = torch.nn.Linear(64, 64, device=device)
    return model, torch.optim.Adagrad(model.parameters())
def on_device():
    tensors = [item for item in gc.get_objects() if type(item) in (torch.Tensor, torch.nn.Parameter)]
    return sum(tensor.numel() for tensor in tensors if tensor.is_meta)
def counted(*arguments, to=torch.Tensor.to, **options):
    tensor = to(*arguments, **options)
    counts.append(on_device())
    return tensor
perdure.torch.save(trial.dir, *build("cpu"))
objects, counts = build("meta"), []
torch.Tensor.to = counted
before = on_device()
perdure.torch.load(trial.dir, *objects)
trial.report({"held": [before, max(counts), on_device()]})
"""
    assert evaluate(code).series("held") == [[2 * 64 * 65] * 3]


def test_a_lease_with_no_gpu_behind_it_changes_nothing(torch_trial, tmp_path):
    lease = {"gpu_memory": 2 << 30, "gpu_limit": 1 << 30}
    attempt = run_attempt(torch_trial, tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}, **lease)
    assert len(attempt.series("loss")) == 6
    assert not any("gpu" in message for message in attempt.messages)


WRAPPED_AND_BARE = """
import torch, perdure.torch
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
wrap = torch.nn.parallel.DistributedDataParallel
models = [wrap(torch.nn.Linear(2, 2)), torch.nn.Linear(2, 2), wrap(torch.nn.Linear(2, 2))]
for source, target in zip(models, models[1:]):
    perdure.torch.save(trial.dir, source, skip_frozen=True)
    perdure.torch.load(trial.dir, target)
for model in models:
    trial.report({"output": model(torch.ones(2)).sum()})
"""


def test_a_model_loads_with_or_without_its_data_parallel_wrapper(evaluate):
    attempt = evaluate(WRAPPED_AND_BARE)
    assert attempt.reports == attempt.reports[:1] * 3 != [], attempt.output
