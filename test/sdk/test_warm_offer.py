"""What a program says, and has put in order, when it offers to be a warm parent."""

import shutil
import sys
from pathlib import Path

import pytest
from mock_runtime import CONTINUE, binary, run_attempt

FOLDER = "/runs/demo/trials/0/work"

# Only a program whose socket is descriptor 3 makes the offer.
LAUNCHER = """
import os, signal, sys
os.dup2(int(os.environ["PERDURE_FD"]), 3)
os.environ["PERDURE_FD"] = "3"
exec(sys.argv[1])
os.execv(sys.argv[2], sys.argv[2:])
"""


@pytest.fixture
def offer(tmp_path):
    """Declines the offer and returns it. `first` is a statement for the process to run before the program."""

    def run(command, first="", **env):
        attempt = run_attempt(
            [sys.executable, "-c", LAUNCHER, first, *command],
            tmp_path,
            lambda request: CONTINUE,
            {"PERDURE_TRIAL_DIR": FOLDER, **env},
            warm={"PERDURE_TRIAL_DIR": FOLDER},
            dir=FOLDER,
        )
        assert (attempt.status, attempt.types) == (0, ["warm", "ready", "report"]), attempt.output
        return attempt.messages[0]

    return run


def test_a_plain_program_has_no_objection(scenario, offer):
    assert "unsafe" not in offer(scenario("draw"))


@pytest.mark.parametrize(
    ("first", "arguments", "words"),
    [
        ("signal.alarm(600)", [], "sets an alarm"),
        ("os.environ['PERDURE_TRIAL_DIR'] = '/elsewhere'", [], "changes PERDURE_TRIAL_DIR"),
        ("", [f"--out={FOLDER}/model"], "the trial's folder in the program's arguments"),
    ],
)
def test_what_only_the_program_can_see_is_an_objection(scenario, offer, first, arguments, words):
    assert words in offer([*scenario("draw"), *arguments], first)["unsafe"]


def test_a_library_that_was_found_by_a_relative_path_is_the_programs_own(offer, tmp_path):
    installed = next(word for word in Path("/proc/self/maps").read_text().split() if "/libm.so" in word)
    own = shutil.copy(installed, tmp_path / "libm.so.6")
    (program,) = binary("cpp_scenarios")
    files = offer([program, "draw"], f"os.chdir({str(tmp_path)!r})", LD_LIBRARY_PATH=".")["files"]
    assert list(map(Path, files)) == [Path(program), Path(own)]
