"""A small record of an image, from which its copies can be told without opening it again.

A *fingerprint* holds the image's size and two grey *views* of 32 x 32 pixels: the whole image,
shrunk, and its centre, pixel for pixel. A rescaled copy has the same first view, and a cropped copy
the same second one. Each view is stretched from 0 to 255, which takes out the exposure.
"""

import struct
from functools import lru_cache

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.evaluation.relatives import digest

SIDE = 32
SMALLEST = 16  # pixels a side. Smaller images have too little detail to tell a copy from chance.
STRIP_PIXELS = 2**18  # So many pixels are turned into floats at a time.
FINGERPRINT = np.dtype([("shape", "<i4", 2), ("views", "u1", (2, SIDE, SIDE))])
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def fingerprint(image: Array) -> bytes:
    """The bytes of a `FINGERPRINT`; for a tiny or flat image, only a digest of its pixels."""
    pixels = np.asarray(image)
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST:
        return digest(pixels)
    down, across = _shrinking(height), _shrinking(width)
    step = max(STRIP_PIXELS // width, 1)
    whole = down[:, :step] @ _grey(pixels[:step]) @ across.T
    for top in range(step, height, step):
        whole += down[:, top : top + step] @ _grey(pixels[top : top + step]) @ across.T
    if not (shrunk := _stretched(whole)):
        return digest(pixels)
    centre = _stretched(_grey(pixels[_centre(height)][:, _centre(width)]))
    return struct.pack("<2i", height, width) + shrunk + (centre or bytes(SIDE**2))


def _stretched(view: Array) -> bytes:
    """The bytes of a view stretched from 0 to 255; empty if it is flat but for rounding errors."""
    low, high = view.item(view.argmin()), view.item(view.argmax())
    if high - low <= 1e-5 * abs(high) + 1e-30:
        return b""
    return bytes(((view - low) * (255.5 / (high - low))).astype(np.uint8).tobytes())


def _grey(pixels: Array) -> Array:
    """The luma of a colour image, which JPEG keeps best, or the mean of any other channels."""
    values = pixels.astype(np.float32)
    values = np.nan_to_num(values, posinf=0, neginf=0) if pixels.dtype.kind == "f" else values
    if values.ndim == 2:
        return values
    return np.asarray(values @ _LUMA if values.shape[2] == 3 else values.mean(axis=2))


@lru_cache(256)
def _shrinking(length: int) -> Array:
    """(SIDE, length) weights: Gaussians at even steps, half a step wide so that little aliases."""
    step = length / SIDE
    distances = (np.arange(SIDE)[:, None] + 0.5) * step - (np.arange(length) + 0.5)
    # The cap keeps the weights clear of subnormal numbers, with which arithmetic is slow.
    weights = np.exp(-np.minimum(2 * (distances / max(step, 1)) ** 2, 40))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _centre(length: int) -> slice | Array:
    """The middle SIDE pixels; the outermost repeat if there are fewer."""
    start = (length - SIDE) // 2
    if start >= 0:
        return slice(start, start + SIDE)
    return np.clip(np.arange(start, start + SIDE), 0, length - 1)
