"""The class probabilities of a sliding window, by window and by pixel, and their scores."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.evaluation.scores import Roc, dice
from boolmodel.maps.sliding import slide
from boolmodel.regions.windows import probability_map


@dataclass(frozen=True, eq=False)
class ClassMap:
    """What a model says of each window of a frame."""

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
        size, stride: in pixels. By default the side of the training regions, and a quarter of it.
        pixel_size: in microns. If the model has one too, the frame is scaled to match it.
        executor: shares out the windows.
    """
    positions, shares, size, review = slide(classifier, image, size, stride, pixel_size, executor)
    return ClassMap(positions, shares, size, image.shape[:2], review)
