"""The slow, obvious versions of the descriptors, and pictures to try them on."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

EXAMPLE = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.uint8)
AROUND = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]  # clockwise


@st.composite
def masked_images(draw, side=12):
    """A small 8-bit image, of few grey values or many, with a mask that is not empty."""
    shape = draw(array_shapes(min_dims=2, max_dims=2, max_side=side))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    greys = draw(arrays(np.uint8, st.sampled_from([1, 2, 3, 50])))
    mask = rng.random(shape) < draw(st.sampled_from([0.4, 0.9, 1]))
    mask.flat[rng.integers(mask.size)] = True
    return rng.choice(greys, shape), mask


def turns_and_flips(image):
    return [np.rot90(side, k) for side in (image, image[::-1]) for k in range(4)]


def level_image(image, mask, levels, normalize):
    """Levels from 1, and 0 outside the mask, in exact fractions."""
    values = image[mask].tolist()
    low, high = min(values), max(values)
    result = np.zeros(image.shape, int)
    for place in zip(*np.nonzero(mask), strict=True):
        g = int(image[place])
        if normalize == "none":
            result[place] = 1 + levels * g // 256
        elif normalize == "stretch":
            result[place] = min(1 + levels * (g - low) // (high - low or 1), levels)
        else:
            result[place] = math.ceil(levels * Fraction(sum(v <= g for v in values), len(values)))
    return result


def objects_of(binary, connectivity=8):
    """Each object as a set of pixels, by flood fill."""
    left = {(int(y), int(x)) for y, x in np.argwhere(binary)}
    steps = AROUND if connectivity == 8 else AROUND[::2]
    found = []
    while left:
        members, pending = set(), [min(left)]
        while pending:
            y, x = pixel = pending.pop()
            if pixel in left:
                left.remove(pixel)
                members.add(pixel)
                pending += [(y + down, x + right) for down, right in steps]
        found.append(members)
    return found


def contour_length(pixels):
    """Follow every border of an 8-connected object, one crack between pixels after another."""
    length = 0.0
    for y, x in pixels:
        for side in 0, 2, 4, 6:
            outside, diagonal, ahead = (
                (y + AROUND[(side + k) % 8][0], x + AROUND[(side + k) % 8][1]) for k in range(3)
            )
            if outside not in pixels:  # From this crack, the border goes on to the next pixel.
                length += math.sqrt(2) if diagonal in pixels else ahead in pixels
    return length


def moments(values):
    """Mean, standard deviation, skewness, excess kurtosis and variation coefficient."""
    if not values:
        return 0, 0, 0, 0, 0
    mean = sum(values) / len(values)
    m2, m3, m4 = (sum((v - mean) ** k for v in values) / len(values) for k in (2, 3, 4))
    if m2 < 1e-18:
        return mean, 0, 0, 0, 0
    return mean, m2**0.5, m3 / m2**1.5, m4 / m2**2 - 3, m2**0.5 / mean


def slice_features(binary, mask_area):
    objects = objects_of(binary)
    areas, contours = [len(o) for o in objects], [contour_length(o) for o in objects]
    features = {"area": sum(areas), "density": sum(areas) / mask_area, "count": len(objects)}
    for of, values in ("area", areas), ("contour", contours):
        names = (f"{of}_{m}" for m in ("mean", "std", "skewness", "kurtosis", "variation"))
        features |= dict(zip(names, moments(values), strict=True))
    shapes = [u**2 / (4 * math.pi * a) for u, a in zip(contours, areas, strict=True)]
    features["irregularity"] = moments(shapes)[0]
    for k in range(8):
        features[f"size{2**k}"] = moments([min(a.bit_length() - 1, 7) == k for a in areas])[0]
    return features


def cooccurrence_matrix(levelled, levels, offsets):
    counts = np.zeros((levels, levels))
    for (y, x), i in np.ndenumerate(levelled):
        for down, right in offsets:
            if 0 <= y + down < levelled.shape[0] and 0 <= x + right < levelled.shape[1]:
                j = levelled[y + down, x + right]
                if i and j:
                    counts[i - 1, j - 1] += 1
                    counts[j - 1, i - 1] += 1
    return counts


def haralick_features(counts):
    """f1..f14 as Haralick wrote them, on the dense matrix."""
    if not counts.any():
        return [0] * 14
    p, size = counts / counts.sum(), len(counts)
    i, j = np.indices(p.shape) + 1
    px = p.sum(axis=1)
    sums = np.array([p[i + j == k].sum() for k in range(2 * size + 1)])
    differences = np.array([p[abs(i - j) == k].sum() for k in range(size)])

    def bits(weights, of):
        return -sum(w * math.log2(q) for w, q in zip(weights.flat, of.flat, strict=True) if w)

    mean, both = (i * p).sum(), np.outer(px, px)
    variance, flat = ((i - mean) ** 2 * p).sum(), np.count_nonzero(px) == 1
    f6, f9 = ((i + j) * p).sum(), bits(p, p)
    used = np.ix_(px > 0, px > 0)
    q = (p[used] / px[px > 0, None]) @ (p[used] / px[px > 0]).T
    return [
        (p**2).sum(),
        ((i - j) ** 2 * p).sum(),
        1 if flat else ((i * j * p).sum() - mean**2) / variance,
        variance,
        (p / (1 + (i - j) ** 2)).sum(),
        f6,
        ((i + j - f6) ** 2 * p).sum(),
        bits(sums, sums),
        f9,
        ((i - j) ** 2 * p).sum() - (abs(i - j) * p).sum() ** 2,
        bits(differences, differences),
        0 if flat else (f9 - bits(p, both)) / bits(px, px),
        math.sqrt(max(1 - math.exp(-2 * (bits(both, both) - f9)), 0)),
        1 if flat else math.sqrt(max(np.sort(np.linalg.eigvals(q).real)[-2], 0)),
    ]
