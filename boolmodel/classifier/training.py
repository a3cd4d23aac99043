"""Measure the examples that a model learns from, and note what they are like."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from boolmodel.classifier.answering import needs_of
from boolmodel.classifier.cutouts import Reader
from boolmodel.classifier.examples import grouped_by_field
from boolmodel.classifier.familiarity import Familiarity
from boolmodel.classifier.measuring import measure, with_pixel_sizes
from boolmodel.classifier.profile import Profile
from boolmodel.classifier.spread import Spread
from boolmodel.classifier.table import TableClassifier
from boolmodel.core.dataset import Dataset
from boolmodel.errors import note, raise_all
from boolmodel.evaluation.folds import deal, numbered
from boolmodel.evaluation.scores import units_per_class
from boolmodel.texture.grey_levels import are_comparable, scales_of_set
from boolmodel.texture.tables import applicable

WITNESSES = 32
"""So many features judge whether a region is familiar."""

COSTLY_FAMILIES = ("edges", "relief", "patchiness", "direction", "overlap")
"""Every prediction measures the witnesses. These would add much time, and little safety."""


def measure_examples(
    dataset: Dataset, reader: Reader, *, everything: bool, executor: Executor | None
) -> Dataset:
    """Measure all regions, scaled to the commonest pixel size. One error lists all bad rows."""
    if dataset.table is not None:
        return dataset
    features = reader.descriptor.describe_features()
    if not everything:
        masked = any(s.mask is not None for s in dataset)
        features = applicable(features, masked=masked) or features
    dataset = with_pixel_sizes(dataset)
    sizes = Counter(s.pixel_size for s in dataset if s.pixel_size and not s.is_test)
    reader = replace(reader, pixel_size=max(sizes, key=sizes.__getitem__, default=None))
    regions, problems = measure(dataset, reader, features, executor)
    raise_all(list(problems.values()))

    looks = [region.appearance for region in regions if region.appearance]
    if zoomed := sum(look.zoom != 1 for look in looks):
        note(f"{zoomed:,} regions are scaled to pixels of {reader.pixel_size:g} microns")
    brightness = ["brightness" in feature.needs for feature in features]
    scales = scales_of_set(look.scale for look in looks)
    if any(brightness) and not are_comparable(scales):
        regions.features.values[:, brightness] = 0  # It would only tell the type of the file.
        listed = ", ".join(scales)
        note(f"the pixels are on different scales ({listed}), so absolute brightness is set to 0")
    return replace(grouped_by_field(regions), measured_with=reader.settings)


def learn_profile(regions: Dataset, model: TableClassifier) -> Profile | None:
    """What the training regions are like; None if they are rows of a table."""
    looks = [region.appearance for region in regions if region.appearance]
    if not looks:
        return None
    classes, units = (
        numbered(regions.labels),
        numbered(regions.groups or regions.folds or range(len(looks))),
    )
    if units_per_class(classes, units).max() < 2:
        units = np.arange(len(looks))
    folds = deal(classes, units, np.ones(min(5, units.max() + 1)), np.random.default_rng(0))
    familiarity = Familiarity.fit(
        regions.features.named(_witnesses(regions, model)), classes, folds
    )
    needed = dict.fromkeys(model.learner_.attributes_used_ + familiarity.features)
    spread = Spread.of(regions.features.named(needed), regions.labels, model.classes_.tolist())
    return replace(Profile.of(looks), familiarity=familiarity, spread=spread)


def _witnesses(regions: Dataset, model: TableClassifier) -> list[str]:
    """Features evenly spaced through all that were measured, but for the costly ones.

    How a mask was drawn is no matter of texture, and nor is exposure or colour unless the learner
    goes by it.
    """
    declared = {attribute.name: attribute.feature for attribute in regions.features.attributes}
    used = needs_of(model, declared)
    cheap = {name: f for name, f in declared.items() if f.family not in COSTLY_FAMILIES}
    names = [name for name, f in cheap.items() if f.needs <= used - {"mask"}] or list(declared)
    return [names[k] for k in np.unique(np.linspace(0, len(names) - 1, WITNESSES).astype(int))]
