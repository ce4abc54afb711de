"""What the script's user is told, even with `verbose=0`."""

import sys


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr, flush=True)
