"""What the Python and C++ SDKs must do alike."""

import errno

import pytest
from mock_runtime import (
    CONTINUE,
    HANG_UP,
    SAVE,
    STOP,
    resume,
    run_attempt,
    run_by_hand,
    scripted,
)


def test_a_trial_gets_ready_then_reports_and_saves(scenario, tmp_path):
    attempt = run_attempt(scenario("counting"), tmp_path, params={"epochs": 2})
    assert attempt.messages[0] == {"type": "ready", "protocol": 1}
    assert attempt.types == ["ready", "report", "saved", "report", "saved"]
    assert attempt.series("loss") == [0.5, 0.25]


def test_a_failed_trial_says_why_and_resumes_from_its_checkpoint(scenario, tmp_path):
    params = {"epochs": 4, "fail_at": 3}
    first = run_attempt(scenario("counting"), tmp_path, params=params)
    assert first.failure["error"] in ("RuntimeError", "std::runtime_error")
    assert first.failure["message"] == "failing at step 3 as asked"
    assert "errno" not in first.failure
    assert first.failure["traceback"].splitlines()[-1] in first.output
    assert resume(scenario("counting"), tmp_path, first, 2, params=params).series("loss") == [0.125, 0.0625]


def test_every_start_field_reaches_the_trial_and_unknown_ones_are_ignored(scenario, tmp_path):
    fields = {
        "trial": 3,
        "attempt": 2,
        "rank": 1,
        "world_size": 4,
        "seed": 2**31 - 1,
        "params": {"optim": {"lr": 0.1 + 0.2}, "name": "größe" * 2000},
        "step": 5,
        "checkpoint": "/runs/my demo/checkpoints/3.1.7",
        "dir": "/runs/my demo/work",
        "gpu_memory": 6 << 30,
        "shared": {"backbone": "/shared/net"},
    }
    assert run_attempt(scenario("describe"), tmp_path, from_a_later_release=1, **fields).reports == [fields]


def test_only_reports_advance_the_step_and_each_request_offers_its_save(scenario, tmp_path):
    attempt = run_attempt(scenario("offers"), tmp_path, step=4)
    sent = [(m["type"], m["save"], m["metrics"]["step"]) for m in attempt.messages if "metrics" in m]
    assert sent == [("log", "no", 4), ("log", "able", 4), ("report", "no", 4), ("report", "now", 5)]
    assert attempt.types.count("saved") == 2


@pytest.mark.parametrize(
    ("replies", "types"), [([STOP], ["ready", "report"]), ([SAVE, STOP], ["ready", "report", "saved"])]
)
def test_a_stop_ends_the_trial_cleanly(scenario, tmp_path, replies, types):
    attempt = run_attempt(scenario("counting"), tmp_path, scripted(*replies), params={"epochs": 9})
    assert (attempt.status, attempt.types, attempt.output) == (0, types, "")


def test_after_a_stop_nothing_more_is_sent(scenario, tmp_path):
    attempt = run_attempt(scenario("ignore_stop"), tmp_path, scripted(STOP))
    assert attempt.types == ["ready", "report"]
    assert attempt.output.split() == ["stop"] * 3


def test_non_finite_numbers_and_broken_text_become_valid_json(scenario, tmp_path):
    (report,) = run_attempt(scenario("odd_values"), tmp_path).reports
    assert report.pop("text")[:-1] == "naïve\n"
    assert report == {"nan": "NaN", "nested": {"list": ["Infinity", "-Infinity", 0.1]}, "big": 2**63 - 1}


def test_threads_take_turns(scenario, tmp_path):
    attempt = run_attempt(scenario("threads"), tmp_path)
    assert attempt.types == ["ready", *["report", "saved"] * 100, "log"]
    assert attempt.messages[-1]["metrics"] == {"step": 100}


def test_a_forked_child_cannot_report_or_fail_the_trial(scenario, tmp_path):
    attempt = run_attempt(scenario("forked_child"), tmp_path)
    assert attempt.types == ["ready", "report"]
    assert attempt.series("child_status") == [1]
    assert "forked child" in attempt.output


def test_subprocesses_inherit_neither_the_socket_nor_its_variable(scenario, tmp_path):
    assert run_attempt(scenario("subprocess"), tmp_path).series("status") == [0]


def test_a_reused_descriptor_is_never_written_to(scenario, tmp_path):
    attempt = run_attempt(scenario("reused_descriptor"), tmp_path)
    assert attempt.status == 1
    assert "closed descriptor" in attempt.output
    assert '"type":"report"' not in attempt.output


def test_a_trial_may_go_on_after_its_save_fails(scenario, tmp_path):
    attempt = run_attempt(scenario("abandoned_save"), tmp_path)
    assert attempt.types == ["ready", "report", "report", "saved"]
    assert attempt.reports[-1] == {"step": 1}


def test_a_full_disk_is_found_behind_another_exception(scenario, tmp_path):
    assert run_attempt(scenario("disk_full"), tmp_path).failure["errno"] == errno.ENOSPC


def test_a_failure_names_its_own_type_and_those_of_its_causes(scenario, tmp_path):
    failure = run_attempt(scenario("disk_full"), tmp_path).failure
    assert failure["error"] in ("RuntimeError", "std::runtime_error")
    assert "\nOSError: " in failure["traceback"] or "\nCaused by std::" in failure["traceback"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("report_inside_save", "from a save function"), ("too_large", "16 MiB"), ("too_deep", "'nested'")],
)
def test_misuse_fails_the_trial_with_the_reason(scenario, tmp_path, name, words):
    assert words in run_attempt(scenario(name), tmp_path, params={"depth": 63}).failure["message"]


def test_a_report_may_be_as_deep_as_the_protocol_allows(scenario, tmp_path):
    assert len(run_attempt(scenario("too_deep"), tmp_path, params={"depth": 62}).series("nested")) == 1


def test_a_trial_ends_when_the_runtime_goes(scenario, tmp_path):
    attempt = run_attempt(scenario("counting"), tmp_path, scripted(CONTINUE, HANG_UP), params={"epochs": 9})
    assert attempt.status == 1
    assert "runtime has gone" in attempt.output


def test_random_draws_follow_the_seed(scenario, tmp_path):
    first, again, other = (
        run_attempt(scenario("draw"), tmp_path, seed=seed).series("draw") for seed in (5, 5, 6)
    )
    assert first == again != other


def test_started_by_hand_it_runs_with_the_defaults_and_prints(scenario, tmp_path):
    result = run_by_hand(scenario("counting"), TMPDIR=str(tmp_path))
    assert result.returncode == 0
    assert result.stdout.replace(" ", "").split() == [f'step{n}:{{"loss":{2**-n}}}' for n in (1, 2, 3)]
    assert list(tmp_path.iterdir()) == []


def test_started_by_torchrun_it_knows_its_rank(scenario):
    printed = run_by_hand(scenario("place"), RANK="2", WORLD_SIZE="3").stdout
    assert printed.replace(" ", "") == 'step1:{"place":[2,3]}\n'


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({}, "`parse:`"),
        ({"PERDURE_FD": "99"}, "wrapper"),
        ({"PERDURE_FD": "1"}, "not an open socket"),
        ({"PERDURE_FD": "three"}, "not an open socket"),
    ],
)
def test_a_trial_without_its_socket_explains(scenario, env, words):
    result = run_by_hand(scenario("counting"), PERDURE_TRIAL_ID="0", **env)
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr
