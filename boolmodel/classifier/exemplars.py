"""Real examples to show: those most similar to a row, and those low, middling or high in a feature.

Two rows are compared by rank, so that units and outliers do not matter. Let r_j be the share of
the rows that lie below a row in feature j, with equal ones counted as half. The distance of two
rows is the sum of |r_j - r'_j| over the features that a prediction measures.
"""

from concurrent.futures import Executor
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from boolmodel.classifier.arguments import as_dataset, labelled
from boolmodel.classifier.explanation import Example
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.wording import importances
from boolmodel.core.arrays import Floats, percentiles
from boolmodel.core.dataset import Dataset, Sample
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
        regions, faults = classifier.regions_of(regions, False, executor, keep_pixels=True)
        raise_all(list(faults.values()))
        if not set(regions.features.names).issuperset(classifier.needed_):  # Arrays have no names.
            regions = replace(regions, table=classifier.model_.selected(regions.features))
        looks, profile = [r.appearance for r in regions if r.appearance], classifier.profile_
        if looks and profile and profile.masked and not any(look.masked for look in looks):
            raise BoolmodelError(
                f"{training.place} has no masks, and the model learnt from masked regions; {remedy}"
            )
        self.classifier, self.table = classifier, regions.features
        self.regions = regions.having(label=(classes.get(str(x), x) for x in regions.labels))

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
        nearest = order[first : first + SIMILAR].tolist()
        return tuple(_example(self.classifier, self.regions[k]) for k in nearest)

    def low_and_high(self, name: str) -> tuple[Example, ...]:
        """A low and a high example of a feature; none if it is nominal or never varies."""
        column = self.table.named([name])
        low, high = percentiles(column.values, LOW_AND_HIGH)[:, 0].tolist()
        if low == high:  # Only a few rows differ from the others.
            low, high = percentiles(column.values, (0, 100))[:, 0].tolist()
        if column.attributes[0].values or not low < high:
            return ()
        ends = {x: self.regions[int(np.argmax(column.values == x))] for x in (low, high)}
        return tuple(_illustration(self.classifier, sample, name, x) for x, sample in ends.items())

    def sample_by_class(self) -> dict[Any, Table]:
        """Evenly spaced rows of each class; more for a deep tree, as few reach its last step."""
        depth = self.classifier.model_.learner_.size_.get("depth", 1)
        most = max(SAMPLED_ROWS * depth // len(self.classifier.classes_), LEAST_PER_CLASS)
        labels, tables = self.regions.labels, {}
        for name in dict.fromkeys(labels):
            rows = np.flatnonzero([label == name for label in labels])
            tables[name] = self.table.rows(rows[:: ceil(len(rows) / most)])
        return tables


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


def median_examples(classifier: TextureClassifier, regions: Dataset) -> dict[str, list[Example]]:
    """For the three most important features, each class's region at its lower median of it.

    There are none unless the `regions` are images that have been measured.
    """
    if regions.table is None or regions[0].image is None:
        return {}
    labels, examples = np.array(regions.labels), {}
    for name in list(importances(classifier.model_.learner_))[:3]:
        values = regions.table.named([name]).values[:, 0]
        order = np.argsort(values, kind="stable")
        members = (order[labels[order] == label] for label in np.unique(labels))
        medians = (int(rows[(len(rows) - 1) // 2]) for rows in members)
        examples[name] = [_illustration(classifier, regions[k], name, values[k]) for k in medians]
    return examples


def _example(classifier: TextureClassifier, sample: Sample) -> Example:
    """A measured sample as an example, with its pixels unless it is a row of a table."""
    name = sample.name or sample.place
    if sample.mask_value is not None:
        name += f", region {sample.mask_value}"
    if sample.appearance is None or classifier.profile_ is None:
        return Example(name, sample.label, None)
    return Example(name, sample.label, classifier.extractor().region(sample))


def _illustration(
    classifier: TextureClassifier, sample: Sample, name: str, value: float
) -> Example:
    """An example of a feature, with its value and the set of pixels that it measures."""
    example, pixels = _example(classifier, sample), None
    if region := example.region:
        pixels = classifier.descriptor_.measured_set(name, region.image, region.mask)
    return example._replace(value=value, pixels=pixels)


def _ranks(values: Floats) -> Floats:
    """The share of the known values below each one, with equal ones counted as half.

    >>> _ranks(np.array([7.0, 1, 7, 9, np.nan])).tolist()
    [0.5, 0.125, 0.5, 0.875, 0.5]
    """
    known = np.sort(values[~np.isnan(values)])
    middles = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), 0.5, middles / max(len(known), 1))
