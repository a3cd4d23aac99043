"""What all commands share: the type of the command list, and progress on a terminal."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def progress(steps: Iterable[T], what: str, total: int) -> Iterator[T]:
    """Pass `steps` through, counting them on standard error if a person is watching."""
    if not sys.stderr.isatty():
        yield from steps
        return
    line = f"{what} 0/{total}"
    try:
        print(line, end="\r", file=sys.stderr, flush=True)
        for done, step in enumerate(steps, start=1):
            line = f"{what} {done}/{total}"
            print(line, end="\r", file=sys.stderr, flush=True)
            yield step
    finally:
        print(" " * len(line), end="\r", file=sys.stderr, flush=True)
