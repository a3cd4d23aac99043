"""From measured regions to answers: a class, which may be marked unsure, or the cause of none."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from boolmodel.classifier.cutouts import Reader
from boolmodel.classifier.familiarity import Familiarity
from boolmodel.classifier.measuring import measure
from boolmodel.classifier.profile import Profile
from boolmodel.classifier.table import TableClassifier
from boolmodel.core.arrays import Floats, first_best
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, UNSURE, Predictions
from boolmodel.errors import note
from boolmodel.texture.descriptor import Feature

MIN_CONFIDENCE = 0.75
"""An answer whose probability is lower is marked as unsure."""

RESCALING_TOLERANCE = 1.5
"""If rescaling makes an image this many times stranger, its magnification was right as it was."""

BLOCK_ROWS = 4096


def answers(
    model: TableClassifier, regions: Dataset, causes: list[str], min_confidence: float
) -> Predictions:
    """The answer for each region. A region whose entry in `causes` is not empty gets no class."""
    table = regions.features
    starts = range(0, max(len(table), 1), BLOCK_ROWS)
    blocks = [model.predict_proba(table.rows(slice(k, k + BLOCK_ROWS))) for k in starts]
    probabilities = np.concatenate(blocks).clip(0, 1)
    withheld = np.array([bool(cause) for cause in causes], bool)
    unsure = ~withheld & (probabilities.max(axis=1) < min_confidence)
    review = np.where(withheld, UNFAMILIAR, np.where(unsure, UNSURE, ""))
    doubt = f"its confidence is below {100 * min_confidence:g} %"
    causes = [doubt if mark == UNSURE else why for why, mark in zip(causes, review, strict=True)]
    winners, marks = np.where(withheld, NO_CLASS, first_best(probabilities)), tuple(review.tolist())
    return Predictions(
        model.classes_, regions.samples, winners, probabilities, marks, tuple(causes)
    )


def needs_of(model: TableClassifier, declared: Mapping[str, Feature]) -> set[str]:
    """What the features that a model uses depend on: "colour", "brightness" or a "mask"."""
    return {need for name in model.learner_.attributes_used_ for need in declared[name].needs}


def unfamiliarity_in_words(
    familiarity: Familiarity, row: Floats, declared: Mapping[str, Feature]
) -> str:
    """Name the features that make a region unfamiliar, each beside its range in training."""
    facts = []
    for c in familiarity.most_unlike(row):
        low, high = familiarity.ranges[:, c]
        title = declared[familiarity.features[c]].title
        facts.append(f"{title} is {row[c]:.3g} (in training {low:.3g} to {high:.3g})")
    return f"its texture is unlike the training images: {'; '.join(facts)}"


def causes_to_withhold(
    model: TableClassifier, reader: Reader, regions: Dataset, executor: Executor | None
) -> list[str]:
    """For each region, why it should get no class, or "" if it should get one."""
    profile, table = reader.profile, regions.features
    assert profile is not None
    declared = {feature.name: feature for feature in reader.descriptor.describe_features()}
    needs = needs_of(model, declared)
    looks = [region.appearance for region in regions if region.appearance]
    misread = profile.misread_scales(looks, needs) if looks else set()
    causes = [
        profile.other_scale([look.scale])
        if look.scale in misread
        else profile.mismatch(look, needs)
        for look in looks
    ] or [""] * len(regions)
    if (familiarity := profile.familiarity) is None:
        return causes
    values = table.named(familiarity.features).values
    strangeness = familiarity.strangeness(values)
    for row in np.flatnonzero(strangeness > 1):
        causes[row] = causes[row] or unfamiliarity_in_words(familiarity, values[row], declared)

    # An image of an odd size may show more or less of the texture, or show it at another
    # magnification. If both are plausible and lead to different classes, it gets neither.
    odd = [
        row
        for row, region in enumerate(regions)
        if not causes[row] and _size_is_unexplained(region, profile)
    ]
    if odd:
        zooms = [profile.side / looks[row].area ** 0.5 for row in odd]
        resized = replace(regions.rows(odd).having(pixel_size=zooms), table=None)
        features = [declared[name] for name in table.names]
        resized, _ = measure(resized, replace(reader, pixel_size=1.0), features, executor)
        rows = np.array(odd)[[region.origin for region in resized]]
        if_resized = familiarity.strangeness(resized.features.named(familiarity.features).values)
        differs = model.predict(resized.features) != model.predict(table.rows(rows))
        for row in rows[differs & (if_resized < RESCALING_TOLERANCE * strangeness[rows])]:
            causes[row] = (
                f"scaled to the {profile.side:.0f} px of the training images, it would get another "
                f"class; {profile.size_remedy}, or use `map` to search a frame"
            )
    return causes


def _size_is_unexplained(region: Sample, profile: Profile) -> bool:
    """Whether an image without a mask is of an odd size, with no pixel size to account for it."""
    look = region.appearance
    if look is None or look.masked or region.image is None:
        return False
    return profile.is_odd_size(look) and not (region.pixel_size and profile.pixel_size)


def note_segmenting_and_scaling(regions: Dataset, profile: Profile) -> None:
    """Say which images were searched for cells, and which were scaled and why."""
    if any(region.mask is None and region.mask_value for region in regions):
        note("images without a mask are searched for cells; --no-segment measures them whole")
    if profile.pixel_size is None and any(region.pixel_size for region in regions):
        note("the model was trained without a pixel size, so it cannot use that of these images")
    notes: dict[str, None] = {}
    for region in regions:
        if (look := region.appearance) and look.zoom != 1:
            if region.pixel_size and look.pixel_size:
                notes[
                    f"images with pixels of {region.pixel_size:g} microns are scaled to the "
                    f"model's {look.pixel_size:g}"
                ] = None
            else:
                notes[
                    f"the cells of {region.name or region.place} are scaled by {look.zoom:.2f} to "
                    f"the size of the training cells; to prevent that, {profile.size_remedy}"
                ] = None
    for message in notes:
        note(message)
