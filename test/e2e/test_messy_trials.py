"""Trials as people write them. Whatever one does, its neighbour is untouched."""

import pytest
from harness import story

COMPLETED = [(0, "completed", False)]
FAILED = [(0, "error", True)]

HABITS = {
    "invalid UTF-8": ("os.write(1, bytes(range(256)) * 99)", COMPLETED),
    "a progress bar": ("for done in range(20_000): print(f'\\r{done}%', end='')", COMPLETED),
    "reading its input": ("import sys; assert sys.stdin.read() == ''", COMPLETED),
    "asking a question": ("input('Continue? ')", FAILED),
    "a fork that runs on": ("os.fork() or time.sleep(600)", COMPLETED),
    "a fork that returns too": ("child = os.fork()\nif not child: return\nos.waitpid(child, 0)", COMPLETED),
    "changing directory": ("os.chdir('/')", COMPLETED),
    "closing its output": ("os.close(1); os.close(2)", COMPLETED),
    "closing everything": ("os.closerange(0, 1024)", FAILED),
    "signalling its group": ("import signal; signal.signal(15, signal.SIG_IGN); os.killpg(0, 15)", COMPLETED),
    "removing its folder": ("import shutil; shutil.rmtree(trial.dir.parent)", COMPLETED),
    "reporting from threads": (
        "import concurrent.futures as f\nlist(f.ThreadPoolExecutor(8).map(trial.report, [{'loss': 1}] * 50))",
        COMPLETED,
    ),
    "exiting inside save": ("trial.report({'loss': 1}, lambda folder: os._exit(0))", FAILED),
    "sys.exit inside save": ("trial.report({'loss': 1}, lambda folder: exit(0))", FAILED),
    "bytes on the socket": ("os.write(3, bytes(range(256)) + b'\\n'); time.sleep(600)", FAILED),
    "an endless line on the socket": ("while True: os.write(3, b'[' * 65536)", FAILED),
    "an offer out of turn": ("""os.write(3, b'{"type": "warm", "pid": 1}\\n'); time.sleep(600)""", FAILED),
}


def define(search, habit, **settings):
    indented = "".join(f"    {line}\n" for line in habit.split("\n"))
    body = f"if trial.id == 0:\n{indented}trial.report({{'loss': 1}}, lambda folder: None)"
    search.define(command=search.sdk_program(body), num_samples=2, failure={"max_failures": 0}, **settings)


@pytest.mark.parametrize("warm_start", ["auto", False])
@pytest.mark.parametrize("name", HABITS)
def test_only_that_trial_suffers(search, name, warm_start):
    habit, fate = HABITS[name]
    define(search, habit, warm_start=warm_start)
    search.run(status=int(fate == FAILED))
    assert [story(trial) for trial in search.trials()] == [fate, COMPLETED]
    assert search.processes() == {}


def test_a_flood_of_output_is_capped_and_its_end_is_kept(search):
    define(search, "for _ in range(200): os.write(1, b'x' * 2**20)\nprint('the end')")
    search.run()
    logs = sorted((search.dir / "trials" / "0").glob("attempt-1.log*"))
    assert [log.name for log in logs] == ["attempt-1.log", "attempt-1.log.1"]
    assert sum(log.stat().st_size for log in logs) <= 128 * 2**20
    assert logs[0].read_bytes().endswith(b"the end\n")
