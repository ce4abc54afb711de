"""Drives the real `perdure` command on one experiment in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from processes import MARK, PATIENCE, marked, signal_each, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PERDURE_BUILD_DIR", CHECKOUT / "build")).resolve() / "bin"
_CMAKE_CACHE = BIN.parent / "CMakeCache.txt"
IS_SANITIZED = _CMAKE_CACHE.exists() and "PERDURE_SANITIZE:STRING=\n" not in _CMAKE_CACHE.read_text()
SCRIPTED_TRIAL = Path(__file__).resolve().parent / "trials" / "scripted.py"
FINISHED = ("completed", "stopped")
# In seconds, for a time limit that a trial has to start within, even on a busy machine.
TIME_TO_START = 5


def cue(do, **where):
    """An action for the scripted trial."""
    return {"do": do, **where}


def curves(*losses):
    """A space with one scripted trial for each string of losses."""
    return {"losses": {"grid": list(losses)}, "epochs": len(losses[0].split())}


def column(rows, key):
    return [row[key] for row in rows]


def story(trial):
    """Each attempt as (from_step, outcome, charged)."""
    return [(attempt["from_step"], attempt["outcome"], attempt["charged"]) for attempt in trial["attempts"]]


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Command:
    """A `perdure` process. Like a shell's foreground job, it leads its own process group."""

    def __init__(self, arguments, folder, env, prefix=(), program=BIN / "perdure"):
        # Files rather than pipes, which a surviving descendant would hold open.
        self._streams = Path(tempfile.mkdtemp(dir=folder.parent))
        with open(self._streams / "out", "wb") as out, open(self._streams / "err", "wb") as err:
            self.process = subprocess.Popen(
                [*prefix, program, *map(str, arguments)],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def running(self):
        return self.process.poll() is None

    def so_far(self):
        out, err = ((self._streams / name).read_text(errors="replace") for name in ("out", "err"))
        return Result(self.process.poll(), out, err)

    def wait_until(self, condition, what):
        def check():
            running = self.running
            value = condition()
            assert value or running, f"perdure ended before {what}: {self.so_far()}"
            return value

        return wait_until(check, what)

    def wait_to_say(self, words, times=1):
        try:
            self.wait_until(lambda: self.so_far().text.count(words) >= times, f"it says {words!r}")
        except AssertionError as error:
            error.args = (f"{error}\n{self.so_far().text}",)
            raise

    def signal(self, number):
        """Signals the whole group, as a terminal does."""
        os.killpg(self.process.pid, number)

    def kill(self):
        self.process.kill()
        self.finish(status=None)

    def finish(self, status=0, patience=PATIENCE):
        self.process.wait(patience)
        result = self.so_far()
        # UndefinedBehaviorSanitizer ignores log_path when it is combined with AddressSanitizer.
        assert ": runtime error: " not in result.err, result.err
        assert status in (None, result.status), f"exit status {result.status}, not {status}\n{result.text}"
        return result


class Search:
    def __init__(self, parent):
        self.folder = parent / "project"
        self.folder.mkdir(parents=True)
        self.file = self.folder / "experiment.json"
        self.dir = self.folder / "run"
        self.env = _environment(parent)
        self.prefix = ()  # What every command is run under.
        self._commands = []
        self.script()

    # Setting up

    def define(self, *cues, **settings):
        """Writes the experiment file. By default it has one scripted trial and minimises its loss."""
        defaults = {"command": [sys.executable, str(SCRIPTED_TRIAL)], "metric": "loss", "mode": "min"}
        document = {key: value for key, value in {**defaults, **settings}.items() if value is not None}
        self.file.write_text(json.dumps(document, indent=1))
        self.script(*cues)

    def edit(self, **settings):
        self.file.write_text(json.dumps({**json.loads(self.file.read_text()), **settings}, indent=1))

    def script(self, *cues):
        (self.folder / "cues.json").write_text(json.dumps(cues))

    def program(self, source):
        """Writes a Python program and returns its command."""
        (self.folder / "train.py").write_text(textwrap.dedent(source))
        return [sys.executable, "train.py"]

    def sdk_program(self, body):
        """The same for the body of a function that takes `trial`."""
        body = textwrap.indent(textwrap.dedent(body), "    ")
        return self.program(f"import os, time, perdure\ndef train(trial):\n{body}\nperdure.main(train)\n")

    # Commands

    def launch(self, *arguments):
        return self.keep(Command(arguments, self.folder, self.env, self.prefix))

    def keep(self, command):
        """Has the command ended at clean-up."""
        self._commands.append(command)
        return command

    def perdure(self, *arguments, status=0):
        return self.launch(*arguments).finish(status)

    def start(self, *options, cpus=1):
        """With one CPU, trials run one at a time and in order."""
        return self.launch("run", self.file, "--dir", self.dir, "--cpus", cpus, *options)

    def run(self, *options, cpus=1, status=0):
        return self.start(*options, cpus=cpus).finish(status)

    def resume(self, *options, status=0):
        return self.perdure("resume", self.dir, *options, status=status)

    # What Perdure says happened

    def status(self):
        return strict_json(self.perdure("status", self.dir, "--json").out)

    def trials(self):
        return self.status()["trials"]

    def trial(self):
        (only,) = self.trials()
        return only

    def best(self, *options):
        return strict_json(self.perdure("best", self.dir, "--json", *options).out)

    def history(self, *options):
        return self._json_lines("results", self.dir, "--history", "--format", "jsonl", *options)

    def events(self, *types):
        return [
            event for event in self._json_lines("events", self.dir) if not types or event["type"] in types
        ]

    def outcome(self):
        """Everything that must not depend on how often the search was interrupted."""
        keys = ("id", "state", "params", "step", "metrics", "failures")
        return {
            "trials": [{key: trial[key] for key in keys} for trial in self.trials()],
            "reports": sorted((row["trial"], row["step"], row["metrics"]) for row in self.history()),
        }

    def _json_lines(self, *arguments):
        return [strict_json(line) for line in self.perdure(*arguments).out.splitlines()]

    # What really happened

    def diary(self, *kinds):
        path = self.folder / "diary.jsonl"
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, whole_lines) if not kinds or entry["what"] in kinds]

    def start_until_waiting(self, *options, trials=1, cpus=1):
        """Starts a run, and returns once this many more trials stand at a "wait" cue."""
        wanted = len(self.diary("waiting")) + trials
        command = self.start(*options, cpus=cpus)
        self.wait_for_waiting(command, wanted)
        return command

    def wait_for_waiting(self, command, count):
        """Until trials have come to a "wait" cue this many times in all."""
        command.wait_until(lambda: len(self.diary("waiting")) >= count, f"{count} trials reach a gate")

    def open_gate(self, name="gate"):
        (self.folder / name).touch()

    def processes(self):
        return marked(self.env[MARK])

    def wait_for_no_processes(self):
        wait_until(lambda: not self.processes(), "every process of the run is gone")

    def clean_up(self):
        for command in self._commands:
            command.process.kill()
            command.process.wait()
        signal_each(self.processes(), signal.SIGKILL)
        reports = [path.read_text() for path in self.folder.parent.glob("sanitizer.*")]
        assert not reports, "\n".join(reports)


def _environment(parent):
    env = {key: value for key, value in os.environ.items() if not key.startswith("PERDURE_")}
    env[MARK] = str(parent)
    env["PYTHONPATH"] = str(CHECKOUT / "sdk" / "python")
    # The examples say `python3`, which is to be the interpreter that runs the tests.
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env["PATH"]])
    # Reports go to files, so that one from a keeper or a killed runtime also fails the test.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        env[name] = f"{env.get(name, '')}:log_path='{parent / 'sanitizer'}'"
    return env
