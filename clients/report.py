"""What every client's check shares: choosing cases, a line for each, and the exit code."""

import sys
import time
from collections.abc import Callable, Mapping


class Wrong(Exception):
    """A client gave a wrong result, or did not use OpenCL."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


def run(cases: Mapping[str, Callable[[], object]], wanted: list[str]) -> None:
    """Runs the named cases, or all of them, and exits. What a case returns is printed beside its name."""
    if unknown := set(wanted) - set(cases):
        sys.exit(f"there is no case {', '.join(unknown)}; there are: {', '.join(cases)}")
    names, failures = wanted or list(cases), 0
    for name in names:
        started = time.monotonic()
        try:
            verdict = f"ok {cases[name]() or ''}"
        except Wrong as wrong:
            verdict, failures = f"FAILED: {wrong}", failures + 1
        print(f"{name:24} {time.monotonic() - started:6.2f} s  {verdict}", flush=True)
    print(f"{len(names) - failures} of {len(names)} passed")
    sys.exit(failures > 0)
