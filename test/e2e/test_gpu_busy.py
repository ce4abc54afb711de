"""Cards that are "busy or unavailable", and one pretrained model for many trials."""

import json
import struct
from pathlib import Path

from fake_gpus import GiB, MiB
from gpu_harness import (
    charges,
    define,
    each_source_of_figures,
    leases,
    most_at_once,
    outcomes,
    shown_and_hidden,
)
from harness import column, cue


@each_source_of_figures
def test_an_exclusive_card_runs_one_trial_at_a_time(search, gpus, kind, pids):
    gpus.add(pids=pids, mode="exclusive", release_delay=0.1)
    define(search, gpus, kind=kind, num_samples=4)
    search.run(cpus=4)
    assert most_at_once(search) == 1
    assert list(map(outcomes, search.trials())) == [["completed"]] * 4


@each_source_of_figures
def test_a_trial_waits_uncharged_for_a_busy_card(search, gpus, kind, pids):
    held = gpus.add(pids=pids, mode="exclusive").hold(GiB)
    define(search, gpus, kind=kind)
    command = search.start()
    command.wait_to_say("GPU 0 is busy")
    held.release()
    command.finish()
    trial = search.trial()
    assert (trial["state"], any(charges(trial))) == ("completed", False)
    # Only where the stranger is not listed does it take an attempt to find out.
    assert set(outcomes(trial)[:-1]) == ({"gpu_busy"} if pids == "hidden" else set())


@shown_and_hidden
def test_a_trial_moves_from_a_card_that_was_taken_as_it_started(search, gpus, pids):
    cards = [gpus.add(pids=pids, mode="exclusive") for _ in range(2)]
    define(search, gpus, cue("wait", at="start"))
    command = search.start_until_waiting()
    taken, other = cards if search.diary("started")[0]["devices"] == [cards[0].uuid] else reversed(cards)
    taken.hold(GiB)
    search.open_gate()
    command.finish()
    trial = search.trial()
    assert (outcomes(trial), charges(trial)) == (["gpu_busy", "completed"], [False, False])
    assert column(leases(trial), "uuid") == [taken.uuid, other.uuid]


def test_trials_that_share_a_card_map_one_stored_copy_of_a_model(search, gpus):
    header = json.dumps({"weight": {"dtype": "U8", "shape": [MiB], "data_offsets": [0, MiB]}}).ljust(128)
    original = search.folder / "model.safetensors"
    original.write_bytes(struct.pack("<Q", len(header)) + header.encode() + b"\7" * MiB)
    body = """
        import torch, perdure.torch
        weight = perdure.torch.map_safetensors(trial.shared["backbone"])["weight"]
        on_card = weight.to("cuda")
        (trial.dir / "place").write_text(f"{os.getpid()} {weight.data_ptr()}")
        with open("diary.jsonl", "a") as diary:
            diary.write('{"what": "waiting", "dir": "%s"}\\n' % trial.dir)
        while not os.path.exists("gate"):
            time.sleep(0.005)
        trial.report({"loss": on_card.item()})
    """
    gpus.add()
    settings = {"shared": {"backbone": original.name}, "resources": {"gpu_memory": "2GiB"}, "num_samples": 3}
    define(search, gpus, command=search.sdk_program(body), **settings)
    command = search.start_until_waiting(trials=3, cpus=3)
    files = {file_mapped_at(*Path(entry["dir"], "place").read_text().split()) for entry in search.diary()}
    search.open_gate()
    command.finish()
    (stored,) = files
    assert search.dir in stored.parents
    assert stored.stat().st_mode & 0o222 == 0
    assert column(search.trials(), "metrics") == [{"loss": 7}] * 3


def file_mapped_at(pid, address):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, *_, name = line.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= int(address) < end:
            return Path(name)
    return None
