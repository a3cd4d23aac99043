"""What an explanation shows of one feature: its value, its pixels, and its range in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Any, NamedTuple

from boolmodel.classifier.cutouts import Cutout
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.precedents import Precedents
from boolmodel.classifier.spread import Quantiles, Spread
from boolmodel.core.arrays import Bools
from boolmodel.table import Table


class Example(NamedTuple):
    """A training example. If it illustrates a feature, it has its value and the pixels measured."""

    name: str
    label: Any
    region: Cutout | None  # None for a row of a table
    value: float = nan
    pixels: Bools | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """The facts about one feature of one region, whatever part it played in the answer."""

    feature: str  # its name
    value: float | str | None  # as measured; None if missing
    used: float | str | None  # as the learner saw it, which differs for an outlier
    quantiles: dict[Any, Quantiles]  # of each class in training; empty if nominal
    pixels: Bools | None  # the set measured, in the image's shape, if the feature has one
    examples: tuple[Example, ...]  # a low and a high one, given the training data

    @property
    def typical(self) -> dict[Any, float]:
        """Each class's median in training."""
        return {name: quantiles.median for name, quantiles in self.quantiles.items()}


def gather(
    classifier: TextureClassifier,
    names: Sequence[str],
    row: Table,
    region: Cutout | None,
    precedents: Precedents | None,
) -> dict[str, Evidence]:
    """Collect the evidence on some features of a measured `row`, whose pixels are `region`."""
    names, model = list(dict.fromkeys(names)), classifier.model_
    used, classes = model.fenced(model.selected(row)), classifier.classes_.tolist()
    spread = classifier.profile_.spread if classifier.profile_ else None
    if precedents and not spread:
        spread = Spread.of(precedents.table.named(names), precedents.regions.labels, classes)

    def sets(names: list[str], region: Cutout | None) -> dict[str, Bools | None]:
        return classifier.descriptor_.measured_sets(names, *region[1:]) if region else {}

    def quantiles(name: str) -> dict[Any, Quantiles]:
        if spread and name in spread.features:
            return spread.of_feature(name, classes)
        medians = model.typical_[:, used.names.index(name)].tolist() if name in used.names else []
        pairs = zip(classes, medians, strict=False)
        return {k: Quantiles(x, x, x) for k, x in pairs if not isnan(x)}

    shown: dict[str, list[Example]] = {name: [] for name in names}
    if precedents:
        ends = {name: precedents.low_and_high(name) for name in names}
        examples = examples_at(precedents, [k for pair in ends.values() for k in pair])
        for name, pair in ends.items():
            for k, value in pair.items():
                pixels = sets([name], examples[k].region).get(name)
                shown[name].append(examples[k]._replace(value=value, pixels=pixels))
    own = sets(names, region)
    return {
        name: Evidence(
            name,
            _value_in(row, name),
            _value_in(used if name in used.names else row, name),
            quantiles(name),
            own.get(name),
            tuple(shown[name]),
        )
        for name in names
    }


def examples_at(precedents: Precedents, rows: Sequence[int]) -> dict[int, Example]:
    """Some training rows, with their pixels if they have any."""
    cutouts, found = precedents.cutouts(rows), {}
    for row in rows:
        sample = precedents.regions.samples[row]
        name = sample.name or sample.place
        name += f", region {sample.mask_value}" * (sample.mask_value is not None)
        found[row] = Example(name, sample.label, cutouts.get(row))
    return found


def _value_in(table: Table, name: str) -> float | str | None:
    column = table.names.index(name)
    number, nominal = float(table.values[0, column]), table.attributes[column].values
    return None if isnan(number) else nominal[int(number)] if nominal else number
