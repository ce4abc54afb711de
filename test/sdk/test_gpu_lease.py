"""The Python SDK holds PyTorch's allocator to the lease and sends its figures."""

import sys

import pytest
from mock_runtime import CHECKOUT, CONTINUE, SAVE, run_attempt, scripted

MIB, GIB = 1 << 20, 1 << 30
PROGRAM = """
import sys, perdure
def take(gibibytes, device="cuda"):
    import torch
    return torch.empty(int(gibibytes * 2**30), dtype=torch.uint8, device=device)
exec(sys.argv[1])
perdure.main(lambda trial: exec(sys.argv[2], globals(), {"trial": trial}))
"""


@pytest.fixture
def attempt(tmp_path, gpus):
    stand_in = {
        "PYTHONPATH": ":".join(str(CHECKOUT / path) for path in ("sdk/python", "test/stand_in", "test/gpus")),
        "FAKE_GPUS_DIR": str(tmp_path / "gpus"),
        "CUDA_VISIBLE_DEVICES": ",".join(gpus.add(size * GIB, context_cost=0).uuid for size in (8, 16)),
    }

    def run(code, before="", replies=(CONTINUE,) * 9, env=stand_in, own=None, **lease):
        lease = {"gpu_memory": 3 * GIB, "gpu_limit": 2 * GIB, **lease}
        command = [sys.executable, "-c", PROGRAM, before, code]
        env = {**env, "PERDURE_GPUS": own} if own else env
        return run_attempt(command, tmp_path, scripted(*replies), env, **lease)

    return run


def figures(attempt):
    return [message.get("gpu") for message in attempt.messages if message["type"] not in ("ready", "saved")]


@pytest.mark.parametrize("device", ["cuda:0", "cuda:1"])
@pytest.mark.parametrize(
    "before",
    ["", "import torch", "take(1)", "import importlib.util; assert importlib.util.find_spec('torch')"],
)
def test_every_device_is_capped_whenever_torch_was_imported(attempt, before, device):
    ended = attempt(f"held = take(2, {device!r}); trial.report({{}}); take(0.5, {device!r})", before)
    assert ended.types == ["ready", "report", "failed"]
    assert ended.failure["error"] == "OutOfMemoryError"
    assert "2.00 GiB allowed" in ended.failure["message"]
    assert figures(ended) == [{"reserved": 2 * GIB, "peak": 2 * GIB}] * 2


def test_capping_leaves_the_current_device_and_the_module_as_they_were(attempt):
    code = "import torch\n"
    code += "trial.report({'on': torch.cuda.current_device(), 'by': type(torch.__loader__).__name__})"
    assert attempt(code).reports == [{"on": 0, "by": "SourceFileLoader"}]


CONTEXTS = "['_context' in vars(each.card) for each in torch._C.allocators]"


@pytest.mark.parametrize("before", ["", "import torch", "import torch; torch.cuda.set_device(1)"])
def test_a_rank_uses_caps_and_measures_only_its_own_device(attempt, before):
    code = f"import torch; held = take(2); trial.report({{'contexts': eval({CONTEXTS!r})}}); take(0.5)"
    ended = attempt(code, before, own="1")
    assert ended.reports == [{"contexts": [False, True]}], ended.output
    assert figures(ended)[0] == {"reserved": 2 * GIB, "peak": 2 * GIB}
    assert "GPU 1 " in ended.failure["message"]
    assert "2.00 GiB allowed" in ended.failure["message"]


def test_a_ranks_own_choice_of_device_stands(attempt):
    code = "import torch; torch.cuda.set_device(0); trial.report({'on': torch.cuda.current_device()})"
    assert attempt(code, own="1").reports == [{"on": 0}]


def test_a_rank_that_hides_the_other_devices_is_still_capped(attempt):
    hide = "import os; name = 'CUDA_VISIBLE_DEVICES'; os.environ[name] = os.environ[name].split(',')[1]"
    assert "2.00 GiB allowed" in attempt("take(3)", hide, own="1").failure["message"]


def test_a_ranks_random_state_follows_it_to_another_device(attempt):
    before = "import torch, perdure.torch; from torch import cuda; model = torch.nn.Module()"
    code = "cuda.init(); cuda.set_rng_state('mine', 1); perdure.torch.save(trial.dir, model)\n"
    code += "trial.report({'dir': str(trial.dir)})"
    (saved,) = attempt(code, before, own="1").reports
    code = f"perdure.torch.load({saved['dir']!r}, model); trial.report({{'state': cuda.get_rng_state(0)}})"
    assert attempt(code, before, own="0").reports == [{"state": "mine"}]


@pytest.mark.parametrize("limit", [0, 99 * GIB])
def test_with_no_limit_or_a_huge_one_the_whole_card_may_be_used(attempt, limit):
    assert figures(attempt("take(8); trial.log({})", gpu_limit=limit)) == [
        {"reserved": 8 * GIB, "peak": 8 * GIB}
    ]


def test_a_trial_that_does_not_import_torch_does_not_get_it(attempt):
    ended = attempt("trial.report({}); trial.report({'torch': 'torch' in sys.modules})")
    assert (ended.reports[-1], figures(ended)) == ({"torch": False}, [None, None])


def test_neither_the_cap_nor_the_figures_start_cuda(attempt):
    code = "trial.report({}); trial.report({'started': torch.cuda.is_initialized()})"
    ended = attempt(code, "import torch", [{"type": CONTINUE, "gpu_memory": 2 * GIB, "gpu_limit": GIB}] * 2)
    assert (ended.reports[-1], figures(ended)) == ({"started": False}, [None, None])


def test_without_a_lease_torch_is_left_alone(attempt):
    ended = attempt("take(8); trial.report({})", "import torch", gpu_memory=0)
    assert (ended.status, figures(ended)) == (0, [None])


SHRINK = {"gpu_memory": GIB, "gpu_limit": 512 * MIB}


@pytest.mark.parametrize(
    "replies",
    [
        [{"type": CONTINUE, **SHRINK}, CONTINUE],
        [{"type": SAVE, **SHRINK}, CONTINUE, CONTINUE],
        [SAVE, {"type": CONTINUE, **SHRINK}, CONTINUE],
    ],
)
@pytest.mark.parametrize("first", ["take(0.25)", "pass"])
def test_the_cap_and_gpu_memory_follow_any_reply(attempt, replies, first):
    report = "trial.report({'lease': trial.gpu_memory}, lambda folder: None)"
    ended = attempt(f"{first}; {report}; {report}; take(1)", replies=replies)
    assert ended.reports == [{"lease": 3 * GIB}, {"lease": GIB}]
    assert "512.00 MiB allowed" in ended.failure["message"]


def test_a_reply_may_lift_the_cap(attempt):
    replies = [{"type": CONTINUE, "gpu_memory": 8 * GIB, "gpu_limit": 0}]
    assert attempt("take(1); trial.report({}); take(7)", replies=replies).status == 0


def test_the_peak_survives_the_trials_own_reset(attempt):
    code = "take(2); torch.cuda.empty_cache(); reset_peak_memory_stats(); held = take(1)\n"
    code += "trial.report({'own': torch.cuda.max_memory_reserved()})"
    ended = attempt(code, "import torch; from torch.cuda import reset_peak_memory_stats")
    assert (ended.reports, figures(ended)) == ([{"own": GIB}], [{"reserved": GIB, "peak": 2 * GIB}])


def test_an_out_of_memory_error_shows_behind_a_long_one(attempt):
    code = "try: take(3)\nexcept RuntimeError as error: raise ValueError('x' * 2**20) from error"
    failure = attempt(code).failure
    assert failure["error"] == "ValueError"
    assert "torch.OutOfMemoryError: CUDA out of memory" in failure["traceback"]


@pytest.mark.heavy
@pytest.mark.parametrize("before", ["", "import torch"])
def test_real_pytorch_runs_on_the_cpu_under_a_lease(attempt, before):
    code = "import torch; trial.report({}); trial.report({'started': torch.cuda.is_initialized()})"
    replies = [{"type": CONTINUE, **SHRINK}] * 2
    ended = attempt(code, before, replies, env={"CUDA_VISIBLE_DEVICES": ""})
    assert ended.reports[-1] == {"started": False}
    assert (ended.status, figures(ended)) == (0, [None, None])
