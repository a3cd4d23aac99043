"""Sets of pixels, packed 64 to a machine word.

The rows of an image are laid end to end, and each pixel takes one bit. Intersection is then `&`,
and a set's area is a count of bits, so one instruction does the work of 64. A stack of sets of
shape (..., h, w) becomes words of shape (..., ceil(h w / 64)).
"""

from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.geometry.binary import shifted_pair
from boolmodel.geometry.windows import CACHE_PIXELS

Words: TypeAlias = Array  # of unsigned 64-bit integers


def pack(sets: Array) -> Words:
    """Pack the last two axes. Pixel k of the flattened image is bit k % 64 of word k // 64.

    >>> pack(np.array([[True, False], [True, True]])).tolist()
    [13]
    """
    octets = np.packbits(sets.reshape(*sets.shape[:-2], -1), axis=-1, bitorder="little")
    words = np.zeros((*octets.shape[:-1], -(-octets.shape[-1] // 8)), "<u8")
    words.view(np.uint8)[..., : octets.shape[-1]] = octets
    return words


def pack_where(compare: np.ufunc, images: Array, bounds: Array) -> Words:
    """The sets `compare(images, bound)` for each of some bounds, as (bounds, n, words).

    `images` is (n, h, w), and `bounds` is (bounds, n) or (bounds, 1).
    """
    bounds = bounds.astype(images.dtype)[..., None, None]
    if images.size <= CACHE_PIXELS:
        return pack(compare(images, bounds))
    return np.array([pack(compare(images, bound)) for bound in bounds])


def unpack(words: Words, height: int, width: int) -> Bools:
    """The sets that `pack` was given."""
    octets = np.ascontiguousarray(words, "<u8").view(np.uint8)
    bits = np.unpackbits(octets, axis=-1, count=height * width, bitorder="little")
    return bits.view(bool).reshape(*words.shape[:-1], height, width)


def count(words: Words) -> Array:
    """The number of pixels in each set."""
    pixels: Array = np.add.reduce(np.bitwise_count(words), -1, np.int64)
    return pixels


def ahead(words: Words, steps: int) -> Words:
    """What each pixel sees `steps` further on in reading order: `down * width + right`.

    A step that leaves the image sees some other pixel. `pair_starts` tells which steps do not.

    >>> ahead(pack(np.array([[True, False], [True, True]])), 2).astype(np.uint8).tolist()
    [3]
    """
    flat = words.ravel()
    whole, bits = divmod(steps, 64)
    whole %= len(flat)
    turned = np.concatenate((flat[whole:], flat[: whole + 1]))
    seen: Words = turned[:-1] >> bits
    seen |= turned[1:] << (64 - bits)
    return seen.reshape(words.shape)


def pair_starts(mask: Words, shape: tuple[int, ...], offset: tuple[int, int]) -> Words:
    """The pixels of a mask whose partner at the offset (down, right) is in the mask too."""
    has_partner = np.zeros(shape, bool)
    shifted_pair(has_partner, offset)[0][:] = True
    return mask & ahead(mask, offset[0] * shape[1] + offset[1]) & pack(has_partner)
