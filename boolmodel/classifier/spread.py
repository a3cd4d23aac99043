"""How widely each class varies in each feature. A model keeps this to draw its explanations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.records import field, matrix, texts, with_nulls
from boolmodel.table import Table

PERCENTS = 10, 50, 90


class Quantiles(NamedTuple):
    """The 10th, 50th and 90th percentile of some values."""

    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class Spread:
    """The `Quantiles` of each feature in each class.

    >>> table = Table.numeric(np.arange(22.0)[:, None], ["area"])
    >>> spread = Spread.of(table, ["small"] * 11 + ["large"] * 11, ["large", "small"])
    >>> spread.of_feature("area", ["large", "small"])["small"]
    Quantiles(low=1.0, median=5.0, high=9.0)
    """

    features: list[str]
    values: Floats  # (PERCENTS, classes, features); NaN if nominal, or if no value is known

    @classmethod
    def of(cls, table: Table, labels: Sequence[Any], classes: Sequence[Any]) -> Spread:
        """The spread of some labelled rows."""
        values = np.full((len(PERCENTS), len(classes), len(table.names)), np.nan)
        for k, name in enumerate(classes):
            if rows := [row for row, label in enumerate(labels) if label == name]:
                values[:, k] = percentiles(table.values[rows], PERCENTS)
        values[..., [attribute.values is not None for attribute in table.attributes]] = np.nan
        # Six digits are plenty for a plot, and keep the model file small.
        return cls(table.names, np.reshape([float(f"{x:.6g}") for x in values.flat], values.shape))

    def of_feature(self, name: str, classes: Sequence[Any]) -> dict[Any, Quantiles]:
        """The quantiles of each class that has them."""
        rows = zip(classes, self.values[..., self.features.index(name)].T, strict=False)
        return {k: Quantiles(*row.tolist()) for k, row in rows if not np.isnan(row).any()}

    def to_record(self) -> dict[str, Any]:
        parts = zip(Quantiles._fields, with_nulls(self.values), strict=True)
        return {"features": self.features, **dict(parts)}

    @classmethod
    def from_record(cls, record: Any) -> Spread:
        features = texts(record, "features")
        shape = len(field(record, "median", list)), len(features)
        return cls(features, np.array([matrix(record, part, shape) for part in Quantiles._fields]))


def percentiles(values: Floats, percents: Sequence[int]) -> Floats:
    """The percentiles of each column, rounded down to a value in it; NaN if it has no value."""
    in_order = np.sort(values, axis=0)  # NaN sorts last
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    return np.take_along_axis(in_order, np.outer(percents, last) // 100, axis=0)
