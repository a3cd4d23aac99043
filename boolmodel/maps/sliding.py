"""Slide a model over a frame, and classify each window as an image by itself."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.profile import appearance, brightness_and_structure
from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.core.dataset import Appearance, Dataset, Sample
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.core.predictions import NO_CLASS, Cause
from boolmodel.errors import BoolmodelError, note
from boolmodel.regions.cutting import SAME_SIZE, scaled
from boolmodel.regions.view import field_of_view
from boolmodel.regions.windows import cut_windows, window_positions
from boolmodel.texture.batches import as_region, visible
from boolmodel.texture.grey_levels import pixel_scale

PORTION_WINDOWS = 1024
PORTION_PIXELS = 2**21


def slide(
    classifier: TextureClassifier,
    image: Array,
    size: int | None,
    stride: int | None,
    pixel_size: float | None = None,
    executor: Executor | None = None,
) -> tuple[Ints, Floats, int, tuple[str, ...]]:
    """Return the positions, probabilities, side and review marks of the windows in view.

    An unfamiliar window has NaN for its probabilities. All lengths are in the frame's own pixels.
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
    return positions, np.concatenate(shares), size, tuple(m for part in marks for m in part)


def _shared_appearance(classifier: TextureClassifier, frame: Array, size: int) -> Appearance:
    """The appearance that all windows share. If that alone rules out an answer, this raises."""
    is_stack = isinstance(classifier.extractor().channel, tuple)
    look = appearance(frame, None, pixel_scale(frame), is_stack=is_stack)
    look = look._replace(area=size**2, shape=(size, size))
    any_window = look._replace(brightness=np.inf, structure=np.inf)
    [mismatch] = classifier.image_profile().mismatches([any_window], classifier.needs_)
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
    table = classifier.features(list(windows), names=classifier.needed_)
    found = zip(*brightness_and_structure(windows, np.ones(look.shape, bool)), strict=True)
    looks = (look._replace(brightness=light, structure=structure) for light, structure in found)
    answers = classifier.answer(Dataset(tuple(Sample(appearance=each) for each in looks), table))
    withheld = answers.winners[:, None] == NO_CLASS
    return np.where(withheld, np.nan, answers.probabilities), answers.review
