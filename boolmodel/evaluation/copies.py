"""Which rows of a measured dataset show the same picture, and so must share a fold."""

import numpy as np

from boolmodel.core.arrays import Ints
from boolmodel.core.dataset import Dataset
from boolmodel.errors import note
from boolmodel.evaluation.near_copies import near_copies
from boolmodel.evaluation.relatives import equal_rows, first_alike, linked, numbered

ORIENTATIONS = 8  # Flips and quarter turns make this many images of one.


def same_image(regions: Dataset) -> Ints:
    """A number for each row, which rows share if their name or their pixels show one picture."""
    # A name is relative to its own input, so it tells nothing between training and test rows.
    names = numbered((s.is_test, s.name or row) for row, s in enumerate(regions))
    prints = [s.appearance.fingerprint if s.appearance else b"" for s in regions]
    if not all(prints):
        return names
    exact, near = numbered(prints), near_copies(prints)
    return linked(names, exact, _without_class_patterns(near, exact, numbered(regions.labels)))


def copies(regions: Dataset) -> Ints:
    """Like `same_image`, but rows that come from images are also copies if their features agree.

    The rows of other tables are never copies: two people may well give the same answers.
    """
    if not any(sample.name or sample.appearance for sample in regions.samples):
        return np.arange(len(regions))
    return linked(same_image(regions), equal_rows(regions.features.values))


def _without_class_patterns(near: Ints, exact: Ints, classes: Ints) -> Ints:
    """Undo a set of near copies that is most of a class and has over `ORIENTATIONS` images.

    Such images are alike since the class is, as with stripes of one width. They are not one case.
    """
    images = np.unique(first_alike(exact))
    pairs, sizes = np.unique([near[images], classes[images]], axis=1, return_counts=True)
    patterns = pairs[
        0, sizes > np.maximum(np.bincount(classes[images])[pairs[1]] / 2, ORIENTATIONS)
    ]
    if len(patterns):
        note("most images of a class look like one picture; if they are copies, give them a group")
    return np.where(np.isin(near, patterns), -1 - exact, near)
