"""What is particular to the C++ SDK."""

import pytest
from mock_runtime import CONTINUE, binary, run_attempt, scripted


def read_param(tmp_path, kind, **optim):
    return run_attempt(
        [*binary("cpp_scenarios"), "read_param"], tmp_path, params={"type": kind, "optim": optim}
    )


def test_braces_always_make_an_object(tmp_path):
    loss = {"loss": 0.5}
    attempt = run_attempt([*binary("cpp_scenarios"), "braces"], tmp_path)
    assert attempt.reports == [{}, loss, {"a": "b"}, {"a": "b", "c": "d"}, loss, loss]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bool", True),
        ("int", -(2**31)),
        ("int", 64.0),
        ("uint64", 2**64 - 1),
        ("double", 3),
        ("double", 0.1 + 0.2),
        ("string", "no"),
        ("list", [1, 2]),
    ],
)
def test_a_parameter_is_read_exactly(tmp_path, kind, value):
    assert read_param(tmp_path, kind, value=value).reports == [{"value": value, "fallback": "used"}]


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("bool", 1, "is 1, which is not true or false"),
        ("int", 0.5, "is 0.5, which is not a whole number"),
        ("int", True, "is true, which is not a whole number"),
        ("int", 2**31, "to 2147483647"),
        ("int", float(2**31), "to 2147483647"),
        ("uint64", -1, "from 0 to"),
        ("double", "0.1", 'is "0.1", which is not a number'),
        ("string", 3, "must be string"),
    ],
)
def test_a_parameter_of_the_wrong_type_is_refused(tmp_path, kind, value, words):
    message = read_param(tmp_path, kind, value=value).failure["message"]
    assert "'optim.value'" in message
    assert words in message


def test_a_missing_parameter_is_shown_beside_those_present(tmp_path):
    message = read_param(tmp_path, "int", valeu=1).failure["message"]
    assert "no parameter 'optim.value'" in message
    assert "valeu" in message


def test_the_allocator_is_capped_as_the_lease_changes_and_its_figures_are_sent(tmp_path):
    replies = scripted(
        {"type": CONTINUE, "gpu_memory": 600, "gpu_limit": 500},
        CONTINUE,
        {"type": CONTINUE, "gpu_memory": 2000, "gpu_limit": 0},
    )
    attempt = run_attempt(
        [*binary("cpp_scenarios"), "allocate"], tmp_path, replies, gpu_memory=900, gpu_limit=800
    )
    assert attempt.reports == [{"lease": 900, "limit": 800}, *[{"lease": 600, "limit": 500}] * 2]
    assert attempt.output.splitlines()[:3] == ["cap 800", "cap 500", "cap 0"]
    assert [message.get("gpu") for message in attempt.messages[1:]] == [
        None,
        {"reserved": 100, "peak": 300},
        {"reserved": 57, "peak": 300},
        {"reserved": 57, "peak": 300},
    ]
    assert attempt.failure["error"] == "std::bad_alloc"


def test_without_a_lease_the_allocator_is_left_alone(tmp_path):
    attempt = run_attempt([*binary("cpp_scenarios"), "allocate"], tmp_path)
    assert ["gpu" in message for message in attempt.messages] == [False] * 5
    assert "cap" not in attempt.output


@pytest.mark.parametrize(
    ("listed", "visible", "own"), [("", 2, [0, 1]), ("2,3", 4, [2, 3]), ("1", 1, [0]), ("0", 0, [])]
)
def test_a_rank_knows_its_own_devices(tmp_path, listed, visible, own):
    command = [*binary("cpp_scenarios"), "own_devices"]
    attempt = run_attempt(command, tmp_path, env={"PERDURE_GPUS": listed}, params={"visible": visible})
    assert attempt.reports == [{"own": own}]
