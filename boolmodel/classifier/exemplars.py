"""The training examples that an explanation shows: the most similar, and the low and the high.

Two rows are compared by rank, so that units and outliers do not matter. Let r_j be the share of
the rows that lie below a row in feature j, with equal ones counted as half. The distance of two
rows is the sum of |r_j - r'_j| over the features that a prediction measures.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from boolmodel.classifier.arguments import as_dataset, labelled
from boolmodel.classifier.explanation import Example
from boolmodel.classifier.extract import Region
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.profile import percentiles
from boolmodel.core.arrays import Floats
from boolmodel.core.dataset import Dataset
from boolmodel.core.frames import as_table
from boolmodel.errors import BoolmodelError, raise_all
from boolmodel.table import Table

SIMILAR = 6  # examples

LOW_AND_HIGH = 5, 95
"""The percentiles at which examples are taken. The very extremes are often debris."""

SAMPLED_ROWS, LEAST_PER_CLASS = 300, 20
"""The totals of a sum are taken from so many training rows, and at least so many of a class."""


class Exemplars:
    """The labelled regions of a model's `training` data, measured as that model measures.

    A dataset that has its features already is not measured again.
    """

    def __init__(
        self, classifier: TextureClassifier, training: Dataset, executor: Executor | None = None
    ) -> None:
        classes = {str(name): name for name in classifier.classes_.tolist()}
        remedy = "give the input that the model learnt from"
        # A row without a name is numbered from 1, as in the output of `predict`.
        places = (sample.place or f"row {k}" for k, sample in enumerate(training, start=1))
        regions = labelled(training.having(place=places))
        if not classes.keys() & set(map(str, regions.labels)):
            names = ", ".join(classes)
            raise BoolmodelError(
                f"{training.place} has none of the model's classes ({names:.200}); {remedy}"
            )
        regions, problems = classifier.regions_of(regions, False, executor)
        raise_all(list(problems.values()))
        if not set(regions.features.names).issuperset(classifier.needed_):  # Arrays have no names.
            regions = replace(regions, table=classifier.model_.selected(regions.features))
        looks, profile = [r.appearance for r in regions if r.appearance], classifier.profile_
        if looks and profile and profile.masked and not any(look.masked for look in looks):
            raise BoolmodelError(
                f"{training.place} has no masks, and the model learnt from masked regions; {remedy}"
            )
        self.classifier, self.table = classifier, regions.features
        self.regions = regions.having(label=(classes.get(str(x), x) for x in regions.labels))
        self.has_pixels = bool(looks and profile)

    def most_similar(self, row: Table) -> tuple[Example, ...]:
        """The examples nearest to `row`. One at distance 0 is left out, as it may be `row` itself.

        A nominal value adds 1 where it differs, and a missing value has the middle rank.
        """
        shared = set(row.names) & set(self.table.names)
        row = row.named(name for name in self.classifier.needed_ if name in shared)
        if not row.names:
            return ()
        distances = np.zeros(len(self.table))
        columns = as_table(self.table.named(row.names), row.attributes).values.T
        for attribute, own, values in zip(row.attributes, row.values[0], columns, strict=True):
            differs = (values != own) & ~(np.isnan(values) & np.isnan(own))
            ranks = _ranks(np.append(values, own))
            distances += differs if attribute.values else abs(ranks[:-1] - ranks[-1])
        order = np.argsort(distances, kind="stable")
        first = int(distances[order[0]] == 0)
        return tuple(self._examples(order[first : first + SIMILAR].tolist()).values())

    def low_and_high(self, names: Iterable[str]) -> dict[str, tuple[Example, ...]]:
        """For each feature a low and a high example; none if it is nominal or never varies."""
        ends = {name: self._ends(name) for name in names}
        examples = self._examples([row for rows in ends.values() for row in rows])

        def illustrating(name: str, example: Example, value: float) -> Example:
            region, descriptor = example.region, self.classifier.descriptor_
            pixels = descriptor.measured_set(name, region.image, region.mask) if region else None
            return example._replace(value=value, pixels=pixels)

        return {
            name: tuple(illustrating(name, examples[row], value) for row, value in rows.items())
            for name, rows in ends.items()
        }

    def sample_by_class(self) -> dict[Any, Table]:
        """Evenly spaced rows of each class; more for a deep tree, as few reach its last step."""
        depth = self.classifier.model_.learner_.size_.get("depth", 1)
        most = max(SAMPLED_ROWS * depth // len(self.classifier.classes_), LEAST_PER_CLASS)
        labels, tables = self.regions.labels, {}
        for name in dict.fromkeys(labels):
            rows = np.flatnonzero([label == name for label in labels])
            tables[name] = self.table.rows(rows[:: ceil(len(rows) / most)])
        return tables

    def _ends(self, name: str) -> dict[int, float]:
        """A row that is low in a numeric feature and one that is high, each with its value."""
        column = self.table.named([name])
        low, high = percentiles(column.values, LOW_AND_HIGH)[:, 0].tolist()
        if low == high:  # Only a few rows differ from the others.
            low, high = percentiles(column.values, (0, 100))[:, 0].tolist()
        if column.attributes[0].values or not low < high:
            return {}
        return {int(np.argmax(column.values == end)): end for end in (low, high)}

    def _examples(self, rows: list[int]) -> dict[int, Example]:
        """Some rows as examples, in their order, with their pixels if they have any."""
        pixels, examples = self._pixels(rows) if self.has_pixels else {}, {}
        for row in rows:
            sample = self.regions.samples[row]
            name = sample.name or sample.place
            if sample.mask_value is not None:
                name += f", region {sample.mask_value}"
            examples[row] = Example(name, sample.label, pixels.get(row))
        return examples

    def _pixels(self, rows: list[int]) -> dict[int, Region]:
        """Read some regions again. Each is copied, since a view would keep its field in memory."""
        samples = [self.regions.samples[row]._replace(origin=row) for row in sorted(set(rows))]
        problems: dict[int, str] = {}
        regions = self.classifier.reader().cutouts(samples, problems)
        found = {r.sample.origin: r._replace(image=r.image.copy()) for r in regions}
        raise_all(list(problems.values()))
        return found


def as_exemplars(classifier: TextureClassifier, training: Any, *, images: bool) -> Exemplars | None:
    """The exemplars of `training`: a dataset, or the arguments of `fit` in a tuple."""
    if training is None or isinstance(training, Exemplars):
        return training
    if isinstance(training, tuple) and 2 <= len(training) <= 4:
        training = as_dataset(*training, images=images)
    if not isinstance(training, Dataset):
        raise BoolmodelError(
            "training must be what read_dataset gives, or a tuple such as (images, labels, masks)"
        )
    return Exemplars(classifier, training)


def _ranks(values: Floats) -> Floats:
    """The share of the known values below each one, with equal ones counted as half.

    >>> _ranks(np.array([7.0, 1, 7, 9, np.nan])).tolist()
    [0.5, 0.125, 0.5, 0.875, 0.5]
    """
    known = np.sort(values[~np.isnan(values)])
    middles = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), 0.5, middles / max(len(known), 1))
