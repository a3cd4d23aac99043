"""Where spots lie in a region and around it, as plain loops.

The region and its surroundings are divided into concentric zones. Each band of the scale space is
cut at several thresholds, and a feature is the share of a zone that one such set covers.

A picture is a dictionary from each pixel (row, column) to its value, and a set is a set of pixels.
Pictures are kept to whole numbers, so that no rounding error can carry a pixel over a threshold.
"""

import math
from collections.abc import Collection

Pixel = tuple[int, int]
Picture = dict[Pixel, float]

TOP = 2**19  # A region's grey values are stretched from 0 to this.
SPACINGS = {2: [1], 4: [1, 1], 8: [2, 2], 16: [4, 4]}  # of the taps, in the passes to each width
# The thresholds, in units of a band's mean magnitude.
SPOTS = {"darkest": -2.4, "dark": -1.4, "dim": -0.6}
SPOTS |= {"half": 0, "light": 0.6, "bright": 1.4, "brightest": 2.8}
DEPTHS = {"edge": (0, 0.1), "rim": (0.1, 0.25), "middle": (0.25, 0.55), "centre": (0.55, 1)}


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else 0.0


def scale_space(picture: Picture) -> dict[int, Picture]:
    """smooth(w) for each width w: passes of the weights [1 2 1], their taps ever further apart."""
    smooth = {1: picture}
    for width, spacings in SPACINGS.items():
        for s in spacings:
            taps = [(s * i, s * j, 4 >> abs(i) + abs(j)) for i in (-1, 0, 1) for j in (-1, 0, 1)]
            before, picture = picture, {}
            for y, x in before:
                near = [(before[y + i, x + j], w) for i, j, w in taps if (y + i, x + j) in before]
                picture[y, x] = round(sum(v * w for v, w in near) / sum(w for _, w in near))
        smooth[width] = picture
    return smooth


def band(smooth: dict[int, Picture], width: int) -> Picture:
    """The spots about `width` pixels wide: what one more step of smoothing takes away."""
    return {pixel: value - smooth[2 * width][pixel] for pixel, value in smooth[width].items()}


def threshold_set(layer: Picture, level: float, unit: float) -> set[Pixel]:
    """What lies above level * unit; for a level below 0, what lies under it."""
    sign = -1 if level < 0 else 1
    return {pixel for pixel, value in layer.items() if sign * value > sign * level * unit}


def distance(one: Pixel, other: Pixel) -> int:
    """The steps from one pixel to another, if every second step may be diagonal."""
    down, right = abs(one[0] - other[0]), abs(one[1] - other[1])
    return max(down, right, math.ceil(2 * (down + right) / 3))


def zones(region: set[Pixel], image: Collection[Pixel]) -> dict[str, set[Pixel]]:
    """Rings from the centre to 8 pixels outside, for a region without pinholes."""
    around = {(y + i, x + j) for y, x in region for i in (-1, 0, 1) for j in (-1, 0, 1)} - region
    depth = {p: min(32, *(distance(p, q) for q in around)) for p in region}
    away = {p: min(distance(p, q) for q in region) for p in image if p not in region}
    deepest = max(depth.values())
    rings = {"fringe": {p for p in away if away[p] <= 3}}
    rings["outside"] = {p for p in away if 3 < away[p] <= 8}
    for name, (low, high) in DEPTHS.items():
        rings[name] = {p for p in region if low * deepest < depth[p] <= high * deepest}
    return rings


def places(image: Picture, region: set[Pixel]) -> dict[str, float]:
    """The share of each zone that each set of spots covers, for a region of a grey image."""
    rings = zones(region, image)
    near = {p: image[p] for ring in rings.values() for p in ring}
    low, span = min(near.values()), max(near.values()) - min(near.values())
    smooth = scale_space({p: round(ratio(value - low, span) * TOP) for p, value in near.items()})
    features = {}
    for width in 4, 8:
        spots = band(smooth, width)
        mean_magnitude = sum(map(abs, spots.values())) / len(spots)
        for label, level in SPOTS.items():
            pixels = threshold_set(spots, level, mean_magnitude)
            for zone, ring in rings.items():
                features[f"spots{width}_{label}_at_{zone}"] = ratio(len(pixels & ring), len(ring))
    return features
