"""The training examples that an explanation shows: the most similar, and the low and the high.

Two rows are compared by rank, so that units and outliers do not matter. Let r_j be the share of
the rows that lie below a row in feature j, with equal ones counted as half. The distance of two
rows is the sum of |r_j - r'_j| over the features that a prediction measures.
"""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from boolmodel.classifier.cutouts import Cutout, Reader
from boolmodel.classifier.examples import labelled
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.spread import percentiles
from boolmodel.core.arrays import Floats
from boolmodel.core.dataset import Dataset
from boolmodel.core.frames import as_table
from boolmodel.errors import BoolmodelError, raise_all
from boolmodel.table import Table

LOW_AND_HIGH = 5, 95
"""The percentiles at which examples are taken. The very extremes are often debris."""


@dataclass(frozen=True, eq=False)
class Precedents:
    """A model's training regions, measured as that model measures."""

    regions: Dataset
    reader: Reader | None  # None if the regions are rows of a table

    @classmethod
    def of(
        cls, classifier: TextureClassifier, training: Dataset, executor: Executor | None = None
    ) -> Precedents:
        """Measure the labelled rows of a dataset, unless it has its features already."""
        classes = {str(name): name for name in classifier.classes_.tolist()}
        # A row without a name is numbered from 1, as in the output of `predict`.
        places = (sample.place or f"row {k}" for k, sample in enumerate(training, start=1))
        regions = labelled(training.having(place=places))
        if not classes.keys() & set(map(str, regions.labels)):
            raise BoolmodelError(
                f"{training.place} has none of the model's classes ({', '.join(classes):.200}); "
                "give the input that the model learnt from"
            )
        regions, problems = classifier.regions_of(regions, False, executor)
        raise_all(list(problems.values()))
        if not set(regions.features.names).issuperset(classifier.needed_):  # Arrays have no names.
            regions = replace(regions, table=classifier.model_.selected(regions.features))
        looks, profile = [r.appearance for r in regions if r.appearance], classifier.profile_
        if looks and profile and profile.masked and not any(look.masked for look in looks):
            raise BoolmodelError(
                f"{training.place} has no masks, and the model learnt from masked regions; "
                "give the input that the model learnt from"
            )
        reader = classifier.reader() if looks and profile else None
        regions = regions.having(label=(classes.get(str(x), x) for x in regions.labels))
        return cls(regions, reader)

    @property
    def table(self) -> Table:
        return self.regions.features

    def most_similar(self, row: Table, most: int) -> list[int]:
        """The `most` rows nearest to `row`. One at distance 0 is left out, as it may be `row`.

        A nominal value adds 1 where it differs, and a missing value has the middle rank.
        """
        if not row.names:
            return []
        distances = np.zeros(len(self.table))
        columns = as_table(self.table.named(row.names), row.attributes).values.T
        for attribute, own, values in zip(row.attributes, row.values[0], columns, strict=True):
            differs = (values != own) & ~(np.isnan(values) & np.isnan(own))
            ranks = _ranks(np.append(values, own))
            distances += differs if attribute.values else abs(ranks[:-1] - ranks[-1])
        order = np.argsort(distances, kind="stable")
        first = int(distances[order[0]] == 0)
        return [int(k) for k in order[first : first + most]]

    def low_and_high(self, name: str) -> dict[int, float]:
        """A row that is low in a numeric feature and one that is high, each with its value."""
        column = self.table.named([name])
        low, high = percentiles(column.values, LOW_AND_HIGH)[:, 0].tolist()
        if low == high:  # Only a few rows differ from the others.
            low, high = percentiles(column.values, (0, 100))[:, 0].tolist()
        if column.attributes[0].values or not low < high:
            return {}
        return {int(np.argmax(column.values == end)): end for end in (low, high)}

    def by_class(self, most: int) -> dict[Any, Table]:
        """Up to `most` evenly spaced rows of each class."""
        labels, found = self.regions.labels, {}
        for name in dict.fromkeys(labels):
            rows = np.flatnonzero([label == name for label in labels])
            found[name] = self.table.rows(rows[:: ceil(len(rows) / most)])
        return found

    def cutouts(self, rows: Iterable[int]) -> dict[int, Cutout]:
        """The pixels of some rows, read again. Rows of a table have none."""
        if self.reader is None:
            return {}
        samples = [self.regions.samples[row]._replace(origin=row) for row in sorted(set(rows))]
        problems: dict[int, str] = {}
        found = {c.sample.origin: _copied(c) for c in self.reader.cutouts(samples, problems)}
        raise_all(list(problems.values()))
        return found


def _copied(cutout: Cutout) -> Cutout:
    """The cutout with a copy of its pixels, since a view would keep the whole field in memory."""
    return cutout._replace(image=cutout.image.copy())


def _ranks(values: Floats) -> Floats:
    """The share of the known values below each one, with equal ones counted as half.

    >>> _ranks(np.array([7.0, 1, 7, 9, np.nan])).tolist()
    [0.5, 0.125, 0.5, 0.875, 0.5]
    """
    known = np.sort(values[~np.isnan(values)])
    middles = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), 0.5, middles / max(len(known), 1))
