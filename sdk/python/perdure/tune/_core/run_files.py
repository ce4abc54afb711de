"""The folder `tune` in a run directory, which holds all that the `perdure` program and the trials need.

    experiment.json   an ordinary experiment file; its TUNE_SETUP variable names a setup
    trial.py          what each trial starts
    objects/          setups, and the pickles that they name, each under a digest of its content

A session's files never replace an earlier one's, so a refused `restore` cannot disturb a live run.
"""

from __future__ import annotations

import contextlib
import glob
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .freezing import Frozen, file_pieces, map_file, thaw
from .paths import replace_file, sync_folder
from .space import Json, Space

# A folder that holds any of these is taken: by a run, or by files that one would mistake for its own.
_RESERVED_NAMES = ("checkpoints", "cluster", "journal", "lock", "shared", "staging", "trials", "tune")

_LAUNCHER = b'''"""Starts one trial of a search made with perdure.tune."""

import json
import os
import sys

if __name__ == "__main__":
    objects = os.path.join(os.path.dirname(os.path.abspath(__file__)), "objects")
    with open(os.path.join(objects, os.environ.pop("TUNE_SETUP"))) as file:
        setup = json.load(file)
    sys.path[:] = dict.fromkeys(setup["path"] + sys.path[1:])

    from perdure.tune._core.worker import main

    main(setup, objects)
'''


@dataclass
class Search:
    """`document` is the experiment file, and `setup` is what only Python reads."""

    run: Path
    document: Json
    setup: Json
    space: Space


def experiment_file(run: Path) -> Path:
    return run / "tune" / "experiment.json"


def holds_search(run: Path) -> bool:
    return experiment_file(run).is_file()


def load_space(objects: Path, setup: Json, *, use_gpu: bool) -> Space:
    return Space(**thaw(map_file(objects / setup["space"]), use_gpu=use_gpu))


def read_settings(run: Path) -> tuple[Json, Json]:
    if not holds_search(run):
        raise ValueError(
            f"{run} holds no search that perdure.tune started; Ray's own cannot be continued. "
            "Give the path storage_path/name, and test it with Tuner.can_restore."
        )
    document = json.loads(experiment_file(run).read_bytes())
    return document, json.loads((_objects(run) / document["env"]["TUNE_SETUP"]).read_bytes())


def read_search(run: Path) -> Search:
    document, setup = read_settings(run)
    return Search(run, document, setup, load_space(_objects(run), setup, use_gpu=False))


def write_search(search: Search, pickles: dict[str, Frozen]) -> None:
    objects = _objects(search.run)
    objects.mkdir(parents=True, exist_ok=True)
    for name, frozen in pickles.items():
        search.setup[name] = _store(objects, list(file_pieces(frozen)))
    search.setup["cuda_tensors"] = any(frozen.cuda_tensors for frozen in pickles.values())
    search.document["env"]["TUNE_SETUP"] = _store(objects, [json.dumps(search.setup, indent=1).encode()])
    sync_folder(objects)
    if not (launcher := objects.with_name("trial.py")).exists():
        replace_file(launcher, _LAUNCHER)
    text = json.dumps(search.document, indent=1, ensure_ascii=False, allow_nan=False)
    replace_file(experiment_file(search.run), text.encode())


def create_search(search: Search, pickles: dict[str, Frozen]) -> None:
    """Takes the first of `search.run` and its numbered siblings that holds no run."""
    wanted = search.run
    # On the file system of the directory itself, which may be a link or a mount.
    search.run = draft = (
        wanted if wanted.is_dir() and _is_free(wanted) else wanted.parent
    ) / f".new-{os.urandom(8).hex()}"
    try:
        write_search(search, pickles)
        search.run = next(place for place in _siblings(wanted) if _moves_into(draft / "tune", place))
        sync_folder(search.run)
        sync_folder(wanted.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove_search(run: Path) -> None:
    """For one that never started. Whatever else is in the directory stays."""
    shutil.rmtree(run / "tune")
    with contextlib.suppress(OSError):
        run.rmdir()


def latest_sibling(run: Path) -> Path | None:
    """Of the searches that were started under this name. Another that is called NAME-2 is none of them."""
    numbered = run.parent.glob(glob.escape(run.name) + "-[0-9]*")
    siblings = [
        place for place in numbered if holds_search(place) and read_settings(place)[0]["name"] == run.name
    ]
    return max(
        siblings + [run] * holds_search(run),
        key=lambda place: ((place / "tune" / "trial.py").stat().st_mtime_ns, len(place.name), place.name),
        default=None,
    )


def objects_in_use(run: Path) -> set[str]:
    document, setup = read_settings(run)
    return {document["env"]["TUNE_SETUP"], setup["trainable"], setup["space"]}


def remove_objects(run: Path, names: Iterable[str]) -> None:
    for name in names:
        (_objects(run) / name).unlink(missing_ok=True)


def _objects(run: Path) -> Path:
    return run / "tune" / "objects"


def _store(objects: Path, pieces: list[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    path = objects / digest.hexdigest()[:16]
    if not path.exists():
        replace_file(path, *pieces)
    return path.name


def _siblings(run: Path) -> Iterator[Path]:
    yield run
    for number in itertools.count(2):
        yield run.with_name(f"{run.name}-{number}")


def _is_free(place: Path) -> bool:
    if not place.is_dir():
        return not os.path.lexists(place)
    return not any(os.path.lexists(place / name) for name in _RESERVED_NAMES)


def _moves_into(folder: Path, place: Path) -> bool:
    """The move is the test, so that two scripts at once get a directory each."""
    if not _is_free(place):
        return False
    place.mkdir(exist_ok=True)
    try:
        folder.rename(place / "tune")
    except OSError:
        if not os.path.lexists(place / "tune"):
            raise
        return False
    return True
