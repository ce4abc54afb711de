"""Both SDKs map safetensors files, and refuse damaged ones in the same words."""

import json
import struct
import sys
from pathlib import Path

import pytest
from mock_runtime import CONTINUE, run_attempt, run_by_hand
from safetensors_files import encode, entry, mapping_at, write

TENSORS = {
    "count": ("I64", [], [7]),
    "weight": ("F32", [2, 2], [1, 2, 3, 4]),
    "nothing": ("F32", [0, 3], []),
    "mask": ("U8", [3], [1, 0, 1]),
}
AS_READ = {
    "count": ["I64", [], 7],
    "weight": ["F32", [2, 2], sum(struct.pack("<4f", 1, 2, 3, 4))],
    "nothing": ["F32", [0, 3], 0],
    "mask": ["U8", [3], 2],
}


@pytest.fixture
def read(scenario, tmp_path):
    def run(path, policy=lambda request: CONTINUE, **params):
        command = scenario("read_tensors")
        return run_attempt(command, tmp_path, policy, shared={"net": str(path)}, params=params)

    return run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "net").mkdir()
    return tmp_path / "net"


def write_shards(folder, **changes):
    write(folder / "a.safetensors", {name: TENSORS[name] for name in ("count", "weight")})
    write(folder / "b.safetensors", {name: TENSORS[name] for name in ("nothing", "mask")})
    places = dict(zip(TENSORS, ["a.safetensors"] * 2 + ["b.safetensors"] * 2))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {**places, **changes}}))


def test_a_file_and_a_folder_with_one_file_read_alike(read, folder):
    file = write(folder / "model.safetensors", TENSORS)
    (folder / "config.json").write_text("{}")
    assert read(file).series("tensors") == read(folder).series("tensors") == [AS_READ]


def test_a_sharded_model_is_read_by_its_index(read, folder):
    write_shards(folder)
    assert read(folder).series("tensors") == [AS_READ]


def test_two_trials_read_the_same_pages(read, folder):
    kibibytes = 4096
    file = write(folder / "net", {"weight": ("U8", [kibibytes << 10], bytes(kibibytes << 10))})
    seen = []

    def second_waits(request):
        seen.append(mapping_at(request["metrics"]["pid"], request["metrics"]["address"]))
        return CONTINUE

    def first_waits(request):
        assert read(file, second_waits).status == 0
        return second_waits(request)

    assert read(file, first_waits).status == 0
    together, alone = seen
    assert (together["file"], together["Anonymous"]) == (str(file), 0)
    assert [together["Pss"], alone["Pss"]] == pytest.approx([kibibytes / 2, kibibytes], rel=0.02)


def test_a_stray_write_reaches_neither_the_file_nor_another_trial(read, folder):
    file = write(folder / "net", TENSORS)
    file.chmod(0o444)
    before = file.read_bytes()
    assert read(file, scribble=True).series("tensors")[0]["weight"] != AS_READ["weight"]
    assert (file.read_bytes(), read(file).series("tensors")) == (before, [AS_READ])


def test_misaligned_tensors_are_copied_with_advice_that_works(read, folder):
    old, new = write(folder / "old", TENSORS, misalign=2), folder / "new"
    copied = read(old)
    assert (copied.series("tensors"), copied.series("address")[0] % 4) == ([AS_READ], 0)
    assert "24 bytes of" in copied.output
    assert "python3 -m perdure.safetensors OLD NEW" in copied.output

    command = [sys.executable, "-m", "perdure.safetensors", old, new]
    assert run_by_hand(command).returncode == 0
    mapped = read(new)
    assert (mapped.series("tensors"), mapped.output) == ([AS_READ], "")
    assert "File exists" in run_by_hand(command).stderr


DAMAGED = {
    "too short": b"",
    "length of a header": b"version https://git-lfs.github.com/spec/v1\n",
    "does not start with": encode({"a": entry("U8", [0], 0, 0)})[:-9],
    "not a JSON object": encode(b'{"a": '),
    "header is not": encode(b"[" * 100_000),
    "'a' needs a dtype": encode({"a": 1}),
    "needs a dtype, a shape": encode({"a": entry("U8", [-1], 0, 1)}, b"x"),
    "a shape and two": encode({"a": entry("U8", [1.0], 0, 1)}, b"x"),
    "two data_offsets": encode({"a": entry("U8", [1], 2**64 - 1, 2**64)}, b"x"),
    "unsupported dtype F4": encode({"a": entry("F4", [2], 0, 1)}, b"x"),
    "do not match": encode({"a": entry("F32", [2], 0, 4)}, b"xxxx"),
    "shape and dtype of 'a'": encode({"a": entry("F32", [2**62, 4], 0, 0)}),
    "match its data_offsets": encode({"a": entry("U8", [1], 1, 0)}, b"x"),
    "'a' ends beyond the file": encode({"a": entry("U8", [4], 0, 4)}, b"xxx"),
    "'b' overlaps": encode({"a": entry("U8", [2], 0, 2), "b": entry("U8", [2], 1, 3)}, b"xxx"),
    "bytes before 'a'": encode({"a": entry("U8", [1], 1, 2)}, b"xx"),
    "last bytes": encode({"a": entry("U8", [1], 0, 1)}, b"xx"),
}


@pytest.mark.parametrize("words", DAMAGED)
def test_a_damaged_file_is_refused_with_the_reason(read, folder, words):
    (folder / "net").write_bytes(DAMAGED[words])
    message = read(folder / "net").failure["message"]
    assert message.startswith(f"{folder / 'net'} is not a valid safetensors file")
    assert words in message


@pytest.mark.parametrize(
    ("shard", "words"),
    [
        ("b.safetensors", "'count' is not in b.safetensors"),
        ("c.safetensors", "not a file beside it"),
        ("../net/a.safetensors", "not a file beside it"),
        (3, "not a file beside it"),
    ],
)
def test_a_wrong_index_is_refused(read, folder, shard, words):
    write_shards(folder, count=shard)
    assert words in read(folder).failure["message"]


def test_a_folder_must_leave_no_doubt(read, folder):
    assert "No such file" in read(folder / "absent").failure["message"]
    assert "holds no *.safetensors file" in read(folder).failure["message"]
    write_shards(folder)
    (folder / "model.safetensors.index.json").write_text("[]")
    assert "no weight_map" in read(folder).failure["message"]
    (folder / "model.safetensors.index.json").unlink()
    assert "several *.safetensors files" in read(folder).failure["message"]


def test_started_by_hand_a_program_has_the_shared_paths_given_to_main(scenario, folder):
    result = run_by_hand([*scenario("read_tensors"), write(folder / "net", TENSORS)])
    assert json.loads(result.stdout.partition(":")[2])["tensors"] == AS_READ


def test_an_absent_shared_object_is_explained(scenario, tmp_path):
    message = run_attempt(scenario("read_tensors"), tmp_path, shared={"nett": "/n"}).failure["message"]
    assert "no shared object 'net'" in message
    assert "nett" in message


def test_python_maps_a_file_larger_than_memory(tmp_path):
    if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
        pytest.skip("this kernel reserves memory for every private mapping")
    size = 1 << 42
    header = encode({"w": entry("U8", [size], 0, size)})
    path = tmp_path / "sparse.safetensors"
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + size)
    program = "import sys; from perdure.safetensors import read; print(*read(sys.argv[1]))"
    try:
        assert run_by_hand([sys.executable, "-c", program, path]).stdout == "w\n"
    finally:
        path.unlink()
