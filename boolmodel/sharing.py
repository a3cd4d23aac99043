"""Long work in parts: who does them, and who is told how far they have come."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeAlias, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes steps through, given what they are and how many, and may show how far they have come."""


def silent(steps: Iterable[Any], what: str, total: int) -> Iterable[Any]:
    """The `Progress` that shows nothing."""
    return steps


def share(
    executor: Executor | None, work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """`work` on each task, in order: here and one at a time, or by an executor."""
    # Dask's executor takes a list, but no iterator.
    return executor.map(work, list(tasks)) if executor else map(work, tasks)
