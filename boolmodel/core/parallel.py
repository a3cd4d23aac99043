"""Parallel map and progress reporting."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

Reporter: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Takes steps, their name and their number if known, and yields them while it shows the count."""

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def parallel_map(
    executor: Executor | None, work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """The result of `work` on each task, in order. Without an executor, this thread does it all."""
    # Dask's executor takes a list, but no iterator.
    return executor.map(work, list(tasks)) if executor else map(work, tasks)


def progress(steps: Iterable[Task], what: str, total: int | None = None) -> Iterable[Task]:
    """Mark a long loop. Its progress is shown only inside a `reporting` block."""
    reporter = _reporter.get()
    return reporter(steps, what, total) if reporter else steps


@contextmanager
def reporting(reporter: Reporter | None) -> Iterator[None]:
    """Within the block, pass this thread's long loops through `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
