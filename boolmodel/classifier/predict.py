"""The third step: from a table of features to answers, each with its doubt if there is one."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.classifier.measure import measure
from boolmodel.classifier.novelty import NoveltyDetector
from boolmodel.classifier.profile import Profile
from boolmodel.core.arrays import Array, Floats, first_best
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, Cause, Doubt, Predictions
from boolmodel.errors import check_number
from boolmodel.texture.descriptor import Descriptor

MIN_CONFIDENCE = 0.75
"""An answer whose probability is lower is marked as unsure."""

RESCALING_TOLERANCE = 1.5
"""If rescaling makes an image this many times more novel, its magnification was right as it was."""

BLOCK_ROWS = 4096


class TableModel(Protocol):
    """A fitted classifier of feature tables."""

    @property
    def classes_(self) -> Array: ...

    def predict_proba(self, X: Any) -> Floats: ...

    def predict(self, X: Any) -> Array: ...


def predict(
    model: TableModel,
    regions: Dataset,
    doubts: Sequence[Doubt | None],
    min_confidence: float | None = None,
) -> Predictions:
    """The answer for each measured region. One that comes with a doubt gets no class."""
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    check_number("min_confidence", least, 0, 1)
    table = regions.features
    starts = range(0, max(len(table), 1), BLOCK_ROWS)
    blocks = [model.predict_proba(table.rows(slice(k, k + BLOCK_ROWS))) for k in starts]
    probabilities = np.concatenate(blocks).clip(0, 1)

    withheld = np.array([doubt is not None for doubt in doubts], bool)
    winners = np.where(withheld, NO_CLASS, first_best(probabilities))
    unsure = Doubt(Cause.LOW_CONFIDENCE, f"its confidence is below {100 * least:g} %")
    marks = list(doubts)
    for row in np.flatnonzero(~withheld & (probabilities.max(axis=1) < least)):
        marks[row] = unsure
    return Predictions(model.classes_, regions.samples, winners, probabilities, tuple(marks), table)


def find_unfamiliar(
    regions: Dataset,
    model: TableModel,
    needs: set[str],
    extractor: Extractor,
    descriptor: Descriptor,
    executor: Executor | None,
) -> list[Doubt | None]:
    """For each measured region, why it should get no class; None if it should get one.

    `needs` are those of the features that the model uses, such as "colour" or "brightness".
    """
    profile = extractor.profile
    assert profile is not None
    looks = [region.appearance for region in regions if region.appearance]
    doubts: list[Doubt | None] = [None] * len(regions)  # Rows of a table have no appearance.
    if looks:
        doubts = profile.mismatches(looks, needs)
    if (detector := profile.novelty) is None:
        return doubts
    values = regions.features.named(detector.features).values
    novelty = detector.novelty(values)
    for row in np.flatnonzero(novelty > 1):
        doubts[row] = doubts[row] or _novel_texture(detector, values[row], descriptor)

    # An image of an odd size may show more or less of the texture, or show it at another
    # magnification. If both are plausible and lead to different classes, it gets neither.
    odd = [k for k, s in enumerate(regions) if not doubts[k] and _size_is_unexplained(s, profile)]
    if odd:
        zooms = [profile.side / looks[row].area ** 0.5 for row in odd]
        features = [descriptor.features_by_name()[name] for name in regions.features.names]
        images, to_size = (
            regions.rows(odd).having(pixel_size=zooms),
            replace(extractor, pixel_size=1),
        )
        resized, _ = measure(images, to_size, descriptor, features, executor)
        rows = np.array(odd)[[region.origin for region in resized]]
        if_resized = detector.novelty(resized.features.named(detector.features).values)
        differs = model.predict(resized.features) != model.predict(regions.features.rows(rows))
        for row in rows[differs & (if_resized < RESCALING_TOLERANCE * novelty[rows])]:
            doubts[row] = Doubt(
                Cause.SIZE,
                f"scaled to the {profile.side:.0f} px of the training images, it would get another "
                f"class; {profile.size_remedy}, or use `map` to search a frame",
            )
    return doubts


def _novel_texture(detector: NoveltyDetector, row: Floats, descriptor: Descriptor) -> Doubt:
    """Name the features that make a region novel, each beside its range in training."""
    facts = []
    for column in detector.most_unlike(row):
        low, high = detector.ranges[:, column]
        title = descriptor.features_by_name()[detector.features[column]].title
        facts.append(f"{title} is {row[column]:.3g} (in training {low:.3g} to {high:.3g})")
    return Doubt(Cause.TEXTURE, f"its texture is unlike the training images: {'; '.join(facts)}")


def _size_is_unexplained(region: Sample, profile: Profile) -> bool:
    """Whether an image without a mask is of an odd size, with no pixel size to account for it."""
    look = region.appearance
    if look is None or look.masked or region.image is None:
        return False
    return profile.is_odd_size(look) and not (region.pixel_size and profile.pixel_size)
