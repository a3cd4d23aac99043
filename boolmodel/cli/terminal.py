"""What all commands share: how they are declared, progress, notes, and worker processes."""

import argparse
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from boolmodel.core.parallel import Reporter
from boolmodel.errors import BoolmodelError, Note, check_number

MAX_JOBS = 60
T = TypeVar("T")
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class _ShortUsage(argparse.HelpFormatter):
    """Shows only the required arguments in the usage line, since the options are listed below."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], *_: Any, **__: Any
    ) -> None:
        required = [action for action in actions if action.required]
        super().add_usage(usage, [*required, argparse.Action([], "options", nargs="?")], [])


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    """Add a subcommand. Declare the files that it writes with `options.add_output`."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = commands.add_parser(
        name, help=summary, description=description, formatter_class=_ShortUsage
    )
    parser.set_defaults(run=run, command=name, outputs={})
    return parser


def print_notes() -> None:
    """From now on, print each distinct warning once, as a plain line on standard error."""
    said: set[str] = set()

    def show(message: object, *_: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            print(f"note: {message}", file=sys.stderr)

    warnings.simplefilter("always", Note)
    # Pillow warns of odd metadata, and of image sizes that are within our own limit.
    warnings.filterwarnings("ignore", module="PIL")
    warnings.showwarning = show  # type: ignore[assignment]


@contextmanager
def workers(jobs: int) -> Iterator[Executor | None]:
    """A pool of `jobs` processes, or None for one."""
    check_number("--jobs", jobs, 1, MAX_JOBS, whole=True)
    if jobs == 1:
        yield None
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
    try:
        yield pool
    except BrokenExecutor:
        raise BoolmodelError("a worker was killed, perhaps for memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    print_notes()


def counter() -> Reporter:
    """A reporter that counts the steps of all loops under way, on one line of standard error."""
    counts: dict[object, str] = {}

    def draw() -> None:
        print("\r\x1b[K" + "; ".join(counts.values()), end="", file=sys.stderr, flush=True)

    def count(steps: Iterable[T], what: str, total: int | None) -> Iterator[T]:
        loop, of_total = object(), "" if total is None else f"/{total}"
        try:
            counts[loop] = f"{what} 0{of_total}"
            draw()
            for done, step in enumerate(steps, start=1):
                counts[loop] = f"{what} {done}{of_total}"
                draw()
                yield step
        finally:
            del counts[loop]
            draw()

    return count


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the place, such as a file's name, before any error in the block."""
    try:
        yield
    except BoolmodelError as error:
        raise BoolmodelError(f"{place}: {error}") from None
