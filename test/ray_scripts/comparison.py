"""Runs the scripts beside this file under Ray and under Perdure. Start it with scripts/compare-with-ray."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCRIPTS = sorted((HERE / "scripts").glob("*.py"))


def for_perdure(source):
    """Changes the import statements, and nothing else."""
    source = re.sub(r"^import ray$", "import perdure as ray", source, flags=re.MULTILINE)
    return re.sub(r"^from ray\b", "from perdure", source, flags=re.MULTILINE)


def record_of(script):
    return HERE / "recorded" / f"{script.stem}.json"


def facts_of(source, folder, env):
    """Runs a script with a home of its own."""
    (folder / "script.py").write_text(source)
    (folder / "ray_bootstrap_config.yaml").touch()
    path = os.pathsep.join([str(HERE), *filter(None, [env.get("PYTHONPATH")])])
    env = {**env, "HOME": str(folder), "PYTHONPATH": path}
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(
            [sys.executable, "script.py"],
            cwd=folder,
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = process.wait(300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert status == 0, (folder / "output").read_text()[-6000:]
    return json.loads((folder / "facts.json").read_text())


def write_record(script, facts):
    def line(value):
        is_table = isinstance(value, list) and value and isinstance(value[0], dict)
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "]" if is_table else json.dumps(value)

    entries = ",\n".join(f" {json.dumps(key)}: {line(value)}" for key, value in facts.items())
    record_of(script).write_text("{\n" + entries + "\n}\n")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--record", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    interfaces = re.findall(r"^ *(\S+):", Path("/proc/net/dev").read_text(), flags=re.MULTILINE)
    if interfaces != ["lo"]:
        sys.exit(f"Ray asks the network about this machine, so it may have only loopback, not {interfaces}")

    # Ray's newer trainers cannot be passed to a Tuner.
    env = {**os.environ, "RAY_USAGE_STATS_ENABLED": "0", "RAY_TRAIN_V2_ENABLED": "0"}
    differing = 0
    for script in SCRIPTS:
        if options.names and script.stem not in options.names:
            continue
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            rays = facts_of(script.read_text(), Path(first), env)
            ours = facts_of(for_perdure(script.read_text()), Path(second), env)
        if options.record:
            write_record(script, rays)
        differing += rays != ours
        print(f"{script.stem}: {'the same' if rays == ours else 'DIFFERENT'}", flush=True)
        for key in rays:
            if rays[key] != ours[key]:
                print(f"  {key}\n    Ray:     {rays[key]}\n    Perdure: {ours[key]}", flush=True)
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
