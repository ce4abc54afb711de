"""Wrong input exits 2, says where and what to do, and creates nothing."""

import pytest

GOOD_START = "name: demo\ncommand: [python3, train.py]\n"


def refusal(search, *arguments):
    before = set(search.folder.iterdir())
    result = search.perdure(*arguments, status=2)
    assert result.out == ""
    assert set(search.folder.iterdir()) == before
    return result.err


def refusal_of_file(search, text):
    (search.folder / "wrong.yaml").write_text(text)
    return refusal(search, "run", "wrong.yaml")


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("num_sample: 3", 3, ["num_sample", "num_samples"]),
        ("failure:\n  fail_fast: true\n  max_failure: 3", 5, ["max_failure", "max_failures"]),
        ("space:\n  lr: {logunifrom: [0.1, 1]}", 4, ["lr", "loguniform"]),
        ("space:\n  lr: {loguniform: [0, 1]}", 4, ["lr", "loguniform"]),
        ("space:\n  lr: {uniform: [2, 1]}", 4, ["lr"]),
        ("space:\n  width: {choice: []}", 4, ["width"]),
        ("space:\n  kind: {grid: [a]}\n  m: {uniform: [0, 1], when: {knd: a}}", 5, ["knd", "kind"]),
        ("metric: loss\nmode: minimum", 4, ["mode", "min", "max"]),
        ("metric: loss\nmode: min\nscheduler: {type: ahsa}", 5, ["ahsa", "asha"]),
        ("num_samples: many", 3, ["num_samples", "many"]),
        ("failure: {hang_timeout: soon}", 3, ["hang_timeout", "soon"]),
        ("resources: {cpus: -1}", 3, ["cpus"]),
        ("metric: loss\nmode: min\nparse: {loss: '(unclosed'}", 5, ["loss"]),
        ("seed: 1\nseed: 2", 4, ["seed"]),
        ("seed: 1: 2", 3, []),
    ],
)
def test_a_wrong_file_is_refused_with_its_line_key_and_a_suggestion(search, text, line, words):
    message = refusal_of_file(search, f"{GOOD_START}{text}\n")
    assert f"wrong.yaml:{line}" in message
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [("seed: 1\n", "command"), ("", "command"), (f"{GOOD_START}scheduler: asha\n", "metric")],
)
def test_a_missing_setting_is_named(search, text, missing):
    message = refusal_of_file(search, text)
    assert "wrong.yaml" in message
    assert missing in message


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--gpus", "0,,1"], "--gpus"),
        (["--memory", "12"], "--memory"),
        (["--cpus", "0"], "--cpus"),
        (["--cpus", "nan"], "nan is not a number"),
        (["--cpus", "1", "--set", "resources.cpus=2"], "cpus"),
        (["--set", "failure.max_failure=1"], "max_failures"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_options_to_run_are_refused(search, options, named):
    search.define()
    assert named in refusal(search, "run", search.file, *options)


@pytest.mark.parametrize("command", ["run", "resume", "status", "results", "best", "events"])
def test_a_path_that_does_not_exist_is_named(search, command):
    assert "nowhere" in refusal(search, command, "nowhere")


def test_an_unknown_command_is_refused_and_help_lists_the_real_ones(search):
    assert refusal(search, "frobnicate")
    listed = search.perdure("--help").out.split()
    assert {"run", "resume", "status", "results", "best", "logs", "events"} <= set(listed)


def test_a_mistyped_command_gets_a_suggestion(search):
    text = search.perdure("stauts", "run", status=2).text
    assert "no command `stauts`" in text
    assert "status" in text
