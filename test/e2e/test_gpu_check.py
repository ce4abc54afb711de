"""scripts/gpu-check and its bundle, on pretended GPUs with a stand-in for PyTorch."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_gpus import GiB
from harness import BIN, CHECKOUT

SCRIPT = CHECKOUT / "scripts" / "gpu-check"


def run(*command, env=None, status=0):
    env = {**(env or os.environ), "PERDURE_BUILD_DIR": str(BIN.parent), "PYTHON": sys.executable}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Unpacked in another place than it was made in, which is then gone."""
    made, moved = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("moved") / "with a space"
    run(SCRIPT, "--bundle", made / "bundle")
    shutil.unpack_archive(made / "bundle.tar.gz", moved)
    shutil.rmtree(made)
    return moved / "bundle"


@pytest.fixture
def spare_bundle(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "spare")


@pytest.fixture
def check(search, gpus):
    def run_checks(program, *arguments, status=0):
        env = {**search.env, "PYTHONPATH": str(CHECKOUT / "test/stand_in"), "OUT": str(search.folder / "out")}
        output = run(program, *arguments, env=gpus.attach(env), status=status)
        search.wait_for_no_processes()
        return output, json.loads((search.folder / "out" / "gpu-check.json").read_text())

    return run_checks


def results(report):
    return {name: check["result"] for name, check in report["checks"].items()}


@pytest.mark.release_only("a sanitized program is too large to bundle")
def test_the_bundle_is_small_and_keeps_its_libraries_to_itself(bundle, search):
    assert sum(file.stat().st_size for file in bundle.rglob("*")) < 50_000_000
    search.define(
        command=search.sdk_program("""
            line = ["self"]
            for _ in ("forker", "keeper", "warm parent", "first keeper", "runtime"):
                line.append(open(f"/proc/{line[-1]}/stat").read().rpartition(")")[2].split()[1])
            maps = [open(f"/proc/{line[index]}/maps").read() for index in (5, 4, 2, 0)]
            trial.report({"loss": 0, "maps": maps, "env": list(os.environ.values())})
        """)
    )
    run(bundle / "bin" / "perdure", "run", search.file, "--dir", search.dir, env=search.env)
    seen = search.trial()["metrics"]
    *ours, trial = (
        {Path(path) for path in re.findall(r" (/.*\.so[.\d]*)$", maps, re.M)} for maps in seen["maps"]
    )
    for libraries in ours:
        assert bundle / "lib" / "libc.so.6" in libraries
        # The GPU driver, if there is one, has to be the host's.
        assert [path for path in libraries if bundle not in path.parents and "nvidia" not in path.name] == []
    assert not any(bundle in path.parents for path in trial)
    assert not any(str(bundle) in value for value in seen["env"])


def test_a_bundle_never_replaces_other_files(tmp_path):
    (tmp_path / "thesis").write_text("mine")
    assert "something other than a bundle" in run(SCRIPT, "--bundle", tmp_path, status=2)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis"]


def test_with_no_gpu_the_check_fails_and_says_why(check):
    output, report = check(SCRIPT, status=1)
    assert "It needs a GPU" in output
    assert (report["passed"], report["checks"]) == (False, {})


@pytest.mark.heavy
def test_the_bundle_passes_every_check_on_a_small_shared_card(spare_bundle, check, gpus):
    # No kernel can run on a pretended card.
    (spare_bundle / "bin" / "perdure-probe").write_text("#!/bin/sh\necho passed; exec cat\n")
    (spare_bundle / "bin" / "perdure-probe").chmod(0o755)
    gpus.add(8 * GiB, release_delay=0.5)
    output, report = check(spare_bundle / "gpu-check")
    passed = dict.fromkeys(["doctor", "leak", "release", "resume", "shared", "packing"], "pass")
    assert results(report) == {**passed, "exclusive": "skip"}
    assert "exclusive mode was not exercised" in output
    assert report["checks"]["packing"]["figures"]["speedup"] > 1


@pytest.mark.heavy
def test_a_large_exclusive_card_that_lists_no_processes_passes_too(check, gpus):
    gpus.add(140 * GiB, mode="exclusive", pids="hidden")
    _, report = check(SCRIPT, "leak", "resume", "exclusive", "packing")
    assert results(report) == {"leak": "pass", "resume": "pass", "exclusive": "pass", "packing": "skip"}


@pytest.mark.heavy
def test_a_check_fails_when_the_allocator_is_not_capped(spare_bundle, check, gpus):
    sdk = spare_bundle / "python" / "perdure" / "_gpu.py"
    sdk.write_text(sdk.read_text().replace("limit / total", "1.0"))
    gpus.add(24 * GiB, pids="hidden")
    output, report = check(spare_bundle / "gpu-check", "leak", status=1)
    assert results(report) == {"leak": "fail"}
    assert "not capped" in output
