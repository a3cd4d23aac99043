"""Slide a model over a frame, and classify each window as an image by itself."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from boolmodel.classifier.appearance import appearance, brightness_and_structure
from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.core.dataset import Appearance, Dataset, Sample
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.core.predictions import NO_CLASS, Cause
from boolmodel.errors import BoolmodelError, note
from boolmodel.evaluation.scores import Roc, dice
from boolmodel.regions.cutting import SAME_SIZE, scaled
from boolmodel.regions.view import field_of_view
from boolmodel.regions.windows import cut_windows, probability_map, window_positions
from boolmodel.texture.batches import as_region, visible
from boolmodel.texture.grey_levels import pixel_scale

PORTION_WINDOWS = 1024
PORTION_PIXELS = 2**21


@dataclass(frozen=True, eq=False)
class ClassMap:
    """A model's class probabilities for each window of a frame."""

    positions: Ints  # (windows, 2): the row and column of the top left pixel
    probabilities: Floats  # (windows, classes); NaN for a window unlike the training images
    size: int
    shape: tuple[int, ...]  # the frame's height and width
    review: tuple[str, ...] = ()  # for each window: empty, "unsure" or "unfamiliar"

    def by_pixel(self) -> Array:
        """(h, w, classes) of float32: the mean of the answered windows on a pixel, or NaN."""
        known = ~np.isnan(self.probabilities[:, 0])
        shares = self.probabilities[known].astype(np.float32)
        return probability_map(shares, self.positions[known], self.size, self.shape)

    def scores(self, truth: Bools, k: int) -> tuple[float, float]:
        """The Dice coefficient and the AUC of class `k`, against a mask of where it truly lies.

        Pixels are found if their probability is above 1/2, and count with 0 if they have none.
        The AUC leaves out what lies in no window and not in the mask, since a dark surround would
        flatter it. It is NaN if the mask is empty.
        """
        truth = np.asarray(truth) != 0
        if truth.shape != self.shape:
            raise BoolmodelError(f"the mask's shape is {truth.shape}, and the frame's {self.shape}")
        heat = np.nan_to_num(self.by_pixel()[..., k])
        ones = np.ones((len(self.positions), 1), np.float32)
        scored = truth | (probability_map(ones, self.positions, self.size, self.shape)[..., 0] > 0)
        return dice(heat > 0.5, truth), Roc.of(truth[scored], heat[scored]).auc


def class_map(
    classifier: TextureClassifier,
    image: Array,
    size: int | None = None,
    stride: int | None = None,
    *,
    pixel_size: float | None = None,
    executor: Executor | None = None,
) -> ClassMap:
    """Classify every window that lies wholly in the field of view, each as an image by itself.

    Args:
        size, stride: in the frame's pixels. By default the side of the training regions, and a
            quarter of it.
        pixel_size: in microns. If the model has one too, the frame is scaled to match it.
        executor: shares out the windows.
    """
    as_region(visible(image), None, 0)  # refuses what is no image
    profile = classifier.image_profile()
    learnt = profile.pixel_size
    zoom = classifier.extractor().zoom_for(image, pixel_size)
    if zoom != 1:
        note(f"frames with pixels of {pixel_size:g} microns are scaled to the model's {learnt:g}")
    side = max(round(profile.side / zoom), 1)
    size = side if size is None else size
    stride = max(size // 4, 1) if stride is None else stride
    positions = window_positions(field_of_view(visible(image)), size, stride)
    if not len(positions):
        raise BoolmodelError(
            f"no window of {size} x {size} pixels fits in the field of view; choose a smaller size"
        )

    pixels = np.asarray(scaled(image, None, zoom)[0])
    cut = min(max(round(size * zoom), 1), *pixels.shape[:2])
    corners = np.minimum(np.rint(positions * zoom).astype(int), np.array(pixels.shape[:2]) - cut)
    look = _shared_appearance(classifier, pixels, cut)
    if not 1 / SAME_SIZE < size / side < SAME_SIZE:
        note(f"the model learnt from regions about {side} px wide, and may misjudge other sizes")

    # A worker gets only the band of the frame that its windows lie in.
    count = min(PORTION_WINDOWS, max(PORTION_PIXELS // cut**2, 1))
    portions = np.split(corners, range(count, len(corners), count))
    bands = [(pixels[at[0, 0] : at[-1, 0] + cut], at - (at[0, 0], 0)) for at in portions]
    results = parallel_map(executor, partial(_answer_band, classifier, look), bands)
    shares, marks = zip(*progress(results, f"windows, by {count}:", len(bands)), strict=True)
    review = tuple(mark for portion in marks for mark in portion)
    return ClassMap(positions, np.concatenate(shares), size, image.shape[:2], review)


def _shared_appearance(classifier: TextureClassifier, frame: Array, size: int) -> Appearance:
    """The appearance that all windows share. If that alone rules out an answer, this raises."""
    is_stack = isinstance(classifier.extractor().channel, tuple)
    look = appearance(frame, None, pixel_scale(frame), is_stack=is_stack)
    look = look._replace(area=size**2, shape=(size, size))
    any_window = look._replace(brightness=np.inf, structure=np.inf)
    [mismatch] = classifier.image_profile().mismatches(
        [Sample(appearance=any_window)], classifier.needs_
    )
    if mismatch and mismatch.cause is Cause.NO_MASK:
        raise BoolmodelError(
            "the model learnt from masked objects, and a window is none; use `predict` to "
            "classify the objects, or train on the squares that `patches` cuts"
        )
    if mismatch:
        raise BoolmodelError(f"no window can be judged: {mismatch.text}")
    return look


def _answer_band(
    classifier: TextureClassifier, look: Appearance, band: tuple[Array, Ints]
) -> tuple[Floats, tuple[str, ...]]:
    windows = cut_windows(*band, look.shape[0])
    table = classifier.features(list(windows), [None] * len(windows), classifier.needed_)
    found = zip(*brightness_and_structure(windows, np.ones(look.shape, bool)), strict=True)
    looks = (look._replace(brightness=light, structure=structure) for light, structure in found)
    regions = Dataset(tuple(Sample(appearance=each) for each in looks), table)
    answers = classifier.answer_each(regions)
    withheld = answers.winners[:, None] == NO_CLASS
    # For a classifier without probabilities, the map shows the votes of the windows.
    votes = answers.winners[:, None] == np.arange(len(answers.classes))
    shares = np.where(np.isnan(answers.probabilities), votes, answers.probabilities)
    return np.where(withheld, np.nan, shares), answers.review
