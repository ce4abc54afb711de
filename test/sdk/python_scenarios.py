"""Runs the scenario named by the first argument. Those that cpp_scenarios.cpp also has behave alike."""

import ctypes
import math
import os
import random
import sys
import threading

import perdure
import perdure.safetensors

RUNTIME_FD = os.environ.get("PERDURE_FD")


def save_nothing(directory):
    pass


def counting(trial):
    """The twin of cpp_test_trial."""
    loss = float((trial.checkpoint / "loss.json").read_text()) if trial.checkpoint else 1.0

    def save(directory):
        (directory / "loss.json").write_text(repr(loss))

    for step in range(trial.step + 1, trial.params["epochs"] + 1):
        if trial.attempt == 1 and step == trial.params.get("fail_at"):
            raise RuntimeError(f"failing at step {step} as asked")
        loss /= 2
        trial.report({"loss": loss}, save)


def describe(trial):
    fields = ("attempt", "rank", "world_size", "seed", "params", "step", "gpu_memory")
    trial.report(
        {
            **{field: getattr(trial, field) for field in fields},
            "trial": trial.id,
            "checkpoint": trial.checkpoint.as_posix(),
            "dir": trial.dir.as_posix(),
            "shared": {"backbone": trial.shared["backbone"].as_posix()},
        }
    )


def place(trial):
    trial.report({"place": [trial.rank, trial.world_size]})


def offers(trial):
    trial.log({"step": trial.step})
    trial.log({"step": trial.step}, save_nothing)
    trial.report({"step": trial.step})
    trial.report({"step": trial.step}, save_nothing, force_save=True)


def odd_values(trial):
    nested = {"list": (math.inf, -math.inf, 0.1)}
    trial.report({"nan": math.nan, "nested": nested, "text": "naïve\n\udcff", "big": 2**63 - 1})


def ignore_stop(trial):
    for call in (trial.report, trial.report, trial.log):
        try:
            call({})
            print("continue")
        except Exception:
            print("caught as an ordinary exception")
        except perdure.Stop:
            print("stop")


def threads(trial):
    def work():
        for _ in range(25):
            trial.report({}, save_nothing)

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    trial.log({"step": trial.step})


def forked_child(trial):
    if os.fork() == 0:
        trial.report({"from": "child"})
    trial.report({"child_status": os.waitstatus_to_exitcode(os.wait()[1])})


def subprocess(trial):
    trial.report({"status": os.system(f'test -z "$PERDURE_FD" && test ! -e /proc/self/fd/{RUNTIME_FD}')})


def reused_descriptor(trial):
    os.dup2(sys.stdout.fileno(), int(RUNTIME_FD))
    trial.report({})


def report_inside_save(trial):
    trial.report({}, lambda directory: trial.report({}))


def abandoned_save(trial):
    try:
        trial.report({}, lambda directory: 1 / 0)
    except ZeroDivisionError:
        trial.report({"step": trial.step}, save_nothing)


def disk_full(trial):
    try:
        with open("/dev/full", "w") as file:
            file.write("state")
    except OSError as error:
        raise RuntimeError("saving failed") from error


def too_deep(trial):
    nested = 0
    for _ in range(trial.params["depth"]):
        nested = [nested]
    trial.report({"nested": nested})


def too_large(trial):
    trial.report({"text": "x" * 2**24})


def draw(trial):
    trial.report({"draw": random.random()})


def read_tensors(trial):
    stored = perdure.safetensors.read(trial.shared["net"])
    if trial.params.get("scribble"):
        stored["weight"].data[0] = 1
    tensors = {name: [tensor.dtype, tensor.shape, sum(tensor.data)] for name, tensor in stored.items()}
    address = ctypes.addressof(ctypes.c_char.from_buffer(stored["weight"].data))
    trial.report({"tensors": tensors, "pid": os.getpid(), "address": address})


def evaluate(trial):
    """Runs the statement in the parameter `code`."""
    exec(trial.params["code"], {"trial": trial})


if __name__ == "__main__":
    perdure.main(globals()[sys.argv[1]], defaults={"epochs": 3}, shared={"net": sys.argv[-1]})
