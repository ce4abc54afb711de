"""Past a limit, input is refused under a cap on memory; inside it, a huge grid costs nothing."""

import json

import pytest
from harness import IS_SANITIZED, Search, column

# A sanitizer reserves terabytes.
CAPPED = () if IS_SANITIZED else ("sh", "-c", 'ulimit -d 262144 && exec "$@"', "sh")

LAUGHS = "\n".join(f"  p{n}: &p{n} [{', '.join([f'*p{n - 1}' if n else 'x'] * 9)}]" for n in range(12))
GRID = {f"p{n}": {"grid": list(range(10))} for n in range(13)}
OUTSIZE = {
    "1 MiB": "# " + "x" * 2**24,
    "32 levels": "space: {x: " + "[" * 100_000,
    "aliases included": f"space:\n{LAUGHS}",
    "an alias contains itself": "space: &all {x: *all}",
    "1000 keys": "space:\n" + "".join(f"  p{n}: 1\n" for n in range(50_000)),
    "100000 values": "space: {x: [" + "," * 1_000_000 + "]}",
    "passes the limit of 100000": "space: {" + "a," * 500_000 + "}",
    "1024 bytes": "space:\n  ? " + "k" * 500_000 + "\n  : [" + "1," * 90_000 + "]",
    "grid": f"space: {json.dumps(GRID)}",
}


@pytest.mark.parametrize("words", OUTSIZE)
def test_a_file_past_a_limit_is_refused(search, words):
    search.prefix = CAPPED
    search.file.write_text(f"command: [a]\n{OUTSIZE[words]}\n")
    assert words in search.run(status=2).err
    assert not search.dir.exists()


def test_a_grid_of_a_trillion_points_starts_at_once(search):
    search.prefix = CAPPED
    search.define(space=dict(list(GRID.items())[:12]), stop={"target": 1})
    search.run()
    assert column(search.trials(), "step")[0] >= 1


def test_a_report_with_no_end_fails_only_its_trial(search: Search) -> None:
    search.prefix = CAPPED
    flood = 'if [ {flood} = true ]; then exec cat /dev/zero >&"$PERDURE_FD"; fi'
    search.define(
        command=["bash", "-c", flood], space={"flood": {"grid": [True, False]}}, failure={"max_failures": 0}
    )
    assert "16 MiB" in search.run(status=1).text
    assert column(search.trials(), "state") == ["errored", "completed"]
