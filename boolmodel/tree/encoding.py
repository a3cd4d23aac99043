"""The rows that trees are grown from, prepared once however many trees there are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints
from boolmodel.core.frames import as_table as as_table
from boolmodel.table import Table


@dataclass(frozen=True, eq=False)
class Training:
    """A table with each row's class, counted from 0, and its weight, which is positive."""

    table: Table
    classes: Ints
    n_classes: int
    weights: Floats

    @cached_property
    def n_values(self) -> Ints:
        """Each attribute's number of declared values; 0 if it is numeric."""
        return np.array([len(attribute.values or ()) for attribute in self.table.attributes])

    @cached_property
    def nominal(self) -> Bools:
        return np.array([attribute.values is not None for attribute in self.table.attributes])

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.table.values).any())

    @cached_property
    def by_column(self) -> Floats:
        """The values as (columns, rows), so that a column lies together in memory."""
        return np.ascontiguousarray(self.table.values.T)

    @cached_property
    def _ranking(self) -> tuple[Ints, Floats]:
        """The ranks, and for each column the value that has each rank."""
        order = np.argsort(self.by_column)
        order += np.arange(0, order.size, order.shape[1])[:, None]  # places in the flat array
        ordered = self.by_column.take(order)
        places = np.zeros_like(order)
        np.cumsum(are_distinct(ordered[:, :-1], ordered[:, 1:]), axis=1, out=places[:, 1:])
        missing = int(places.max()) + 1
        if self.has_missing:
            places[np.isnan(ordered)] = missing
        ranks = np.empty(order.shape, np.min_scalar_type(missing))
        ranks.reshape(-1)[order] = places
        values = np.zeros((len(order), missing + 1))
        np.put_along_axis(values, places, ordered, axis=1)
        return ranks, values

    @property
    def ranks(self) -> Ints:
        """(columns, rows): each value's place among its column's distinct values.

        The floats are sorted once; nodes deal only in these small whole numbers.
        """
        return self._ranking[0]

    @property
    def missing_rank(self) -> int:
        """The rank of a missing value, above all others."""
        return int(self._ranking[1].shape[1]) - 1

    def value_of(self, columns: Ints, ranks: Ints) -> Floats:
        """The values that have these ranks in these columns."""
        return self._ranking[1][columns, ranks]


def are_distinct(low: Floats, high: Floats) -> Bools:
    """Whether `high` exceeds `low` within 14 digits. A smaller gap may be a rounding error."""
    return high - 1e-14 * abs(high) > low
