"""Where a fork is unsafe or fails, the program starts fresh and Perdure says why."""

import os
import signal
import sys

import pytest
from harness import BIN, CHECKOUT, story
from warm_harness import await_waiters, each_ran_once, facts, program, reasons, starts


def check_all_start_fresh(search, words, **settings):
    search.edit(num_samples=3, **settings)
    out = search.run(cpus=4).out
    assert len(starts(search)) == 3
    assert each_ran_once(search)
    (reason,) = reasons(search)
    assert words in reason
    assert f"had no warm start: {reason}" in out


@pytest.mark.parametrize(
    ("before", "words"),
    [
        (
            "import threading; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
            "starts threads",
        ),
        ("subprocess.Popen(['sleep', '600'])", "starts other processes"),
        ("subprocess.run('setsid sleep 600 &', shell=True)", "starts other processes"),
        ("import socket; pair = socket.socketpair()", "opens a socket"),
        ("pipe = os.pipe()", "opens a pipe"),
        ("out = open('results', 'w')", "results for writing"),
        ("files = [open(__file__) for _ in range(300)]", "opens hundreds of files"),
        ("import mmap; counter = mmap.mmap(-1, 8)", "maps shared memory"),
        ("import tempfile; scratch = tempfile.TemporaryDirectory()", "makes a temporary directory"),
        ("os.dup2(os.open('out', os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)", "redirects its output"),
        ("signal.signal(signal.SIGCHLD, signal.SIG_IGN)", "ignores SIGCHLD"),
        ("del os.environ['PERDURE_' + 'SEED']", "changes PERDURE_SEED"),
        ("seed = os.environ.get('PERDURE_SEED', 0)", "uses PERDURE_SEED"),
        ("out = os.path.expandvars('$PERDURE_TRIAL_DIR/out')", "uses PERDURE_TRIAL_DIR"),
        ("name = 'run-{PERDURE_TRIAL_ID}'.format(**os.environ)", "uses PERDURE_TRIAL_ID"),
        ("seed = os.environb[b'PERDURE_SEED']", "uses PERDURE_SEED"),
        ("sys.argv.append(pathlib.Path('data'))", "could not be examined: TypeError"),
        (
            "def where(): return os.environ['PERDURE_TRIAL_DIR']\ndef set_up(): where()\nset_up()",
            "uses PERDURE_TRIAL_DIR",
        ),
        ("class Run:\n  def __init__(self): os.environ['PERDURE_ATTEMPT']\nRun()", "uses PERDURE_ATTEMPT"),
        ("class Run:\n  def __call__(self): os.environ['PERDURE_ATTEMPT']\nRun()()", "uses PERDURE_ATTEMPT"),
        ("todo = []\n@todo.append\ndef step(): os.environ['PERDURE_SEED']\ntodo[0]()", "uses PERDURE_SEED"),
        ("ENV = dict(os.environ)", "copy of the environment in `ENV`"),
        ("signal.alarm(600)", "sets an alarm"),
        (
            "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))",
            "lowers its resource limits",
        ),
        ("import settings", "settings.py uses PERDURE_TRIAL_ID"),
    ],
)
def test_what_a_fork_would_spoil(search, before, words):
    (search.folder / "settings.py").write_text("import os\nNAME = os.getenv('PERDURE_TRIAL_ID')\n")
    search.define(command=program(search, before))
    check_all_start_fresh(search, words)


@pytest.mark.parametrize(
    "before",
    [
        "import logging; logging.basicConfig(filename='log')",
        "import threading; worker = threading.Thread(target=int); worker.start(); worker.join()",
        "subprocess.run(['true'])",
        "import socket; socket.setdefaulttimeout(0.001)",
        "import mmap; table = mmap.mmap(os.open(__file__, os.O_RDONLY), 0, prot=mmap.PROT_READ)",
        "def only_for_train(): return os.environ['PERDURE_SEED']",
        "class Run:\n  'Has PERDURE_SEED.'\n  def seed(self): 'From PERDURE_SEED.'",
        "os.environ['CUDA_VISIBLE_DEVICES'] = '0'",
    ],
)
def test_what_a_fork_leaves_intact(search, before):
    search.define(
        command=program(search, before, "'only_for_train' in globals() and only_for_train()"), num_samples=3
    )
    search.run()
    assert (len(starts(search)), reasons(search)) == (1, [])


def test_the_function_that_calls_main_counts_as_early(search):
    command = search.program("""
        import os, perdure
        print(os.getpid(), file=open("imports", "a"))
        def cli():
            folder = os.environ["PERDURE_TRIAL_DIR"]
            perdure.main(lambda trial: trial.report({"loss": 1, "is_own": folder == str(trial.dir)}) or cli)
        globals()["c" + "li"]()
    """)
    search.define(command=command)
    check_all_start_fresh(search, "uses PERDURE_TRIAL_DIR")
    assert facts(search, "is_own") == [True] * 3


@pytest.mark.heavy
@pytest.mark.parametrize(("seed", "real_starts", "draws"), [("", 3, 3), ("7", 1, 1)])
def test_numpys_generator_is_shared_only_if_it_has_a_seed(search, seed, real_starts, draws):
    before = f"import numpy; rng = numpy.random.default_rng({seed})"
    search.define(command=program(search, before, "facts['draw'] = rng.random()"), num_samples=3)
    search.run()
    assert (len(starts(search)), len(set(facts(search, "draw")))) == (real_starts, draws)


def test_a_rotating_log_loses_nothing(search):
    before = """
        import logging.handlers
        logging.root.addHandler(logging.handlers.RotatingFileHandler("log", maxBytes=1000, backupCount=3))
    """
    body = "for line in range(10): logging.error('x' * 20)"
    search.define(command=program(search, before, body), num_samples=12)
    search.run()
    assert sum(len(file.read_text().splitlines()) for file in search.folder.glob("log*")) == 120


def test_an_output_that_the_command_names_ends_the_warm_starts_for_good(search):
    (search.folder / "results").touch()
    search.define(
        command=[*program(search, body="open('results', 'a').write('x')"), "results"], num_samples=8
    )
    search.run()
    assert ["keeps changing" in reason for reason in reasons(search)] == [False, False, True]
    assert len(starts(search)) == 8


def test_a_wrapper_on_the_path(search):
    program(search)
    wrapper = search.folder / "launch"
    wrapper.write_text(f"#!/bin/sh\nSEED=$PERDURE_SEED exec {sys.executable} train.py")
    wrapper.chmod(0o755)
    search.env["PATH"] += f":{search.folder}"
    search.define(command=["launch"])
    check_all_start_fresh(search, "launch uses PERDURE_SEED")


def test_cuda_that_is_initialised_early(search, gpus):
    gpus.add()
    gpus.attach(search.env)["PYTHONPATH"] += os.pathsep + str(CHECKOUT / "test" / "stand_in")
    search.define(command=program(search, "import torch; early = torch.empty(8, device='cuda')"))
    check_all_start_fresh(search, "initialises CUDA", resources={"gpus": 1})


@pytest.mark.heavy
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="PyTorch starts no pool on one core")
def test_openmp_that_has_been_used(search):
    work = "torch.ones(4000, 4000).exp().sum()"
    search.define(command=program(search, f"import torch; {work}", work))
    check_all_start_fresh(search, "starts threads", resources={"cpus": 2})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("{python} train.py; true", "under a wrapper"),
        ("SEED=$PERDURE_SEED exec {python} train.py", "run.sh uses PERDURE_SEED"),
    ],
)
def test_a_wrapper_with_work_for_each_attempt(search, line, words):
    program(search)
    (search.folder / "run.sh").write_text(line.format(python=sys.executable))
    search.define(command=["sh", "run.sh"])
    check_all_start_fresh(search, words)


def test_a_compiled_program_that_names_an_attempts_variable(search):
    (search.folder / "letters").write_text("a")
    trial = search.folder / "trial"
    trial.write_bytes((BIN / "cpp_warm_trial").read_bytes() + b"PERDURE_SEED\0")
    trial.chmod(0o755)
    search.define(command=["./trial"], space={"variable": "PATH"})
    check_all_start_fresh(search, "trial uses PERDURE_SEED")


@pytest.mark.parametrize("settings", [{"env": {"RATE": "{x}"}}, {"resources": {"num_workers": 2}}])
def test_placeholders_and_gangs_start_fresh_as_a_matter_of_course(search, settings):
    search.define(command=program(search), space={"x": 1}, num_samples=2, **settings)
    search.run(cpus=2)
    assert (len(starts(search)), reasons(search)) == (4 if "resources" in settings else 2, [])


@pytest.mark.parametrize("file", ["train.py", "model.py"])
def test_an_edit_reaches_the_next_attempt(search, file):
    (search.folder / "model.py").write_text("THERE = 'old'\n")
    body = """
        if trial.id == 1:
            wait_at_gate()
        facts["words"] = HERE + model.THERE
    """
    search.env["PYTHONDONTWRITEBYTECODE"] = "1"  # Python's cache goes by size and whole seconds.
    search.define(command=program(search, "import model\nHERE = 'old'", body), num_samples=4)
    command = search.start()
    await_waiters(search, command, 1)
    edited = search.folder / file
    before = edited.stat()
    edited.write_text(edited.read_text().replace("'old'", "'new'"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    search.open_gate()
    command.finish()
    assert ["new" in words for words in facts(search, "words")] == [False, False, True, True]
    assert (len(starts(search)), reasons(search)) == (2, [f"{edited} has changed"])
    assert each_ran_once(search)
    assert f"{file} has changed" in search.perdure("why", search.dir, 2).out


def test_an_edit_during_the_imports_is_not_missed(search):
    search.define(
        command=program(search, "WORD = 'old'\nwait_at_gate()", "facts['word'] = WORD"), num_samples=3
    )
    command = search.start()
    await_waiters(search, command, 1)
    script = search.folder / "train.py"
    script.write_text(script.read_text().replace("'old'", "'new'"))
    search.open_gate()
    command.finish()
    assert (facts(search, "word"), len(starts(search))) == (["old", "new", "new"], 2)


def test_mending_an_unsafe_program_brings_the_warm_start_back(search):
    body = "trial.id == 1 and wait_at_gate()"
    search.define(command=program(search, "pipe = os.pipe()", body), num_samples=5)
    command = search.start()
    await_waiters(search, command, 1)
    program(search, "", body)
    search.open_gate()
    command.finish()
    assert len(starts(search)) == 3


@pytest.mark.sanitized
def test_running_attempts_outlive_a_killed_warm_parent(search):
    search.define(command=program(search, body="wait_at_gate()"), num_samples=6)
    command = search.start(cpus=2)
    await_waiters(search, command, 2)
    (parent,) = starts(search)
    os.kill(parent, signal.SIGKILL)
    command.wait_until(lambda: parent not in search.processes(), "the warm parent is gone")
    search.open_gate()
    command.finish()
    assert (len(starts(search)), reasons(search)) == (2, ["the warm parent died"])
    assert each_ran_once(search)
    assert search.processes() == {}


@pytest.mark.sanitized
def test_a_program_whose_forks_die_is_given_up_on(search):
    search.define(command=program(search, "os.register_at_fork(after_in_child=os.abort)"), num_samples=5)
    search.run()
    assert each_ran_once(search)
    # Three warm parents, and then each attempt by itself.
    assert (len(starts(search)), search.processes()) == (8, {})


def test_a_fork_that_hangs_gives_way_to_a_fresh_start(search):
    search.define(command=program(search, "os.register_at_fork(before=lambda: time.sleep(600))"))
    search.run()
    assert each_ran_once(search)
    assert reasons(search) == ["an attempt that was forked from the warm parent did not start"]
    assert search.processes() == {}


def test_a_failure_before_main_is_the_attempts_own(search):
    before = "assert len(open('imports').readlines()) > 1, 'the first start fails'"
    search.define(command=program(search, before), num_samples=2)
    search.run(cpus=2)
    assert sorted(map(story, search.trials())) == [
        [(0, "completed", False)],
        [(0, "error", True), (0, "completed", False)],
    ]


def test_the_injected_fault_costs_one_fresh_start(search):
    (search.folder / "faults.yaml").write_text("faults: [{what: warm_start_failure, trial: 0, step: 1}]")
    search.define(command=program(search), num_samples=3)
    search.run("--faults", "faults.yaml")
    assert (len(starts(search)), reasons(search)) == (2, ["injected fault: the warm parent cannot be used"])
    assert each_ran_once(search)
