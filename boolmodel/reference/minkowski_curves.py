"""The default descriptor, as plain loops.

An image is taken apart by scale into *layers*, each layer is cut at thresholds, and each set that
results is measured. `minkowski_curves` does so in a region's interior, `whole_objects` counts
its bright and dark objects, `places` finds where in and around the region its spots and its light
lie, and `outline` measures its shape.

A picture is a dictionary from each pixel (row, column) to its value, and a set is a set of pixels.
Pictures are kept to whole numbers, so that no rounding error can carry a pixel over a threshold.
"""

import math
from collections.abc import Collection, Iterable
from itertools import permutations, product

import numpy as np

Pixel = tuple[int, int]
Picture = dict[Pixel, float]

TOP = 2**19  # A region's grey values are stretched from 0 to this.
SPACINGS = {2: [1], 4: [1, 1], 8: [2, 2], 16: [4, 4]}  # of the taps, in the passes to each width
INSETS = {1: 1, 2: 2, 4: 4, 8: 6, 16: 8}  # the pixels peeled off a region at each width
# For each kind of layer, where it is cut, in units of its mean absolute value.
THRESHOLDS: dict[str, dict[str, float]] = {
    "tone": {"_darkest": -1.4, "_dark": -0.7, "_half": 0, "_bright": 0.7, "_brightest": 1.4},
    "detail": {"_darkest": -2, "_dark": -1, "_half": 0, "_bright": 1, "_brightest": 2},
    "slope": {"_faint": 0.5, "_clear": 1, "_strong": 2},
    "lines": {"": 1},
}
# The same for the spots whose place is measured.
SPOTS = {"darkest": -2.4, "dark": -1.4, "dim": -0.6}
SPOTS |= {"half": 0, "light": 0.6, "bright": 1.4, "brightest": 2.8}
DEPTHS = {"edge": (0, 0.1), "rim": (0.1, 0.25), "middle": (0.25, 0.55), "centre": (0.55, 1)}

NORMALS = sorted(
    ((a, b) for a, b in product(range(-3, 4), repeat=2) if math.gcd(a, b) == 1),
    key=lambda normal: math.atan2(*normal),
)
"""The 32 directions whose steps are at most 3 pixels each way, in order of their angle."""


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else 0.0


def mean(values: Iterable[float]) -> float:
    values = list(values)
    return ratio(sum(values), len(values))


def percentile(values: Iterable[float], percent: int) -> float:
    in_order = sorted(values)
    return in_order[percent * len(in_order) // 100]


def interior(region: set[Pixel], width: int) -> set[Pixel]:
    """Peel the region, by 4 and by 8 neighbours in turn, but by no more than half of its depth."""
    left = [region]
    while left[-1] and len(left) <= 16:
        steps = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if len(left) % 2 == 0 or not i * j]
        left.append(
            {(y, x) for y, x in region if all((y + i, x + j) in left[-1] for i, j in steps)}
        )
    return left[min(INSETS[width], (len(left) - 1) // 2)]


def stretched(picture: Picture) -> Picture:
    """The picture in whole numbers, from 0 at its darkest to `TOP` at its brightest."""
    low, span = min(picture.values()), max(picture.values()) - min(picture.values())
    return {p: round(ratio(value - low, span) * TOP) for p, value in picture.items()}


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


def threshold_set(layer: Picture, level: float, unit: float) -> set[Pixel]:
    """What lies above level * unit; for a level below 0, what lies under it."""
    sign = -1 if level < 0 else 1
    return {pixel for pixel, value in layer.items() if sign * value > sign * level * unit}


def derivatives(f: Picture, y: int, x: int) -> dict[str, float]:
    """The gradient and its length, and the sum and the difference of the principal curvatures."""
    (nw, n, ne), (w, c, e), (sw, s, se) = (
        [f.get((y + i, x + j), 0) for j in (-1, 0, 1)] for i in (-1, 0, 1)
    )
    down = s - n if (y + 1, x) in f and (y - 1, x) in f else 0
    across = e - w if (y, x + 1) in f and (y, x - 1) in f else 0
    vectors = np.array([[down, across], [e + w - n - s, (nw + se - ne - sw) / 2]], np.float32)
    slope, gap = np.rint(np.sqrt((vectors**2).sum(axis=1))).tolist()
    return {
        "down": down,
        "across": across,
        "slope": slope,
        "lines": gap,
        "sum": n + s + e + w - 4 * c,
    }


def form(d: dict[str, float], width: int) -> str:
    """What the grey surface is like at a pixel with these derivatives."""
    bend, gap = abs(d["sum"]), d["lines"]
    if d["slope"] > 3 * width / 4 * max(bend, gap):
        return "flank"
    if gap > 2 * bend:
        return "saddle"
    up, down = ("pit", "peak") if bend > 2 * gap else ("valley", "ridge")
    return up if d["sum"] > 0 else down if d["sum"] < 0 else "flat"


def offsets(lag: int) -> list[Pixel]:
    step = round(lag / math.sqrt(2))
    return [(0, lag), (lag, 0), (step, step), (step, -step)]


def pairs(pixels: set[Pixel], lag: int) -> list[tuple[Pixel, Pixel]]:
    """All pairs of the set that lie `lag` apart, in four directions."""
    found = [((y, x), (y + i, x + j)) for y, x in pixels for i, j in offsets(lag)]
    return [(p, q) for p, q in found if q in pixels]


def functionals(pixels: set[Pixel], domain: set[Pixel], dark: bool) -> dict[str, float]:
    """Means over the 2x2 windows, with corners a b / c d, that lie wholly in the domain.

    A dark set is the complement of a bright one, whose holes are its objects.
    """
    corners = [[(y, x), (y, x + 1), (y + 1, x), (y + 1, x + 1)] for y, x in domain]
    areas, crossings, turns = [], [], []
    for a, b, c, d in ([(p in pixels) != dark for p in w] for w in corners if set(w) <= domain):
        n = a + b + c + d
        areas.append(n / 4)
        straight, diagonal = (a != b) + (c != d) + (a != c) + (b != d), (a != d) + (b != c)
        crossings.append((straight / 2 + diagonal / math.sqrt(2)) / 4)  # per length of line
        turns.append(((n == 1) - (n == 3) - 2 * (n == 2 and a == d)) / 4)  # of the outline
    return {
        "area": 1 - mean(areas) if dark else mean(areas),
        "boundary": math.pi / 2 * mean(crossings),  # Cauchy and Crofton
        "count": (-1000 if dark else 1000) * mean(turns),  # Euler
    }


def correlation(one: Picture, other: Picture, centred: bool) -> float:
    """The correlation of two pictures where they overlap; if not `centred`, the cosine."""
    x, y = (np.array([f[p] for p in one if p in other], float) for f in (one, other))
    x, y = (x - x.mean(), y - y.mean()) if centred else (x, y)
    return ratio(x @ y, math.sqrt((x @ x) * (y @ y)))


def minkowski_curves(grey: Picture, hues: dict[str, Picture]) -> dict[str, float]:
    """The features of a region, given its grey levels and its hues R / (R + G) and G / (G + B)."""
    region, low, span = set(grey), min(grey.values()), max(grey.values()) - min(grey.values())
    smooth = scale_space(stretched(grey))
    tints = {h: scale_space({p: round(TOP * hues[h][p]) for p in region}) for h in hues}
    layers: dict[tuple[str, int], Picture] = {}
    features = {f"absolute_grey{q}": percentile(grey.values(), q) for q in (3, 25, 50, 75, 97)}
    sets: dict[str, Picture] = {}  # 1 in the set and 0 in the rest of its domain
    for w in INSETS:
        domain = interior(region, w)
        local = {p: derivatives(smooth[w], *p) for p in domain}
        layers |= {(kind, w): {p: local[p][kind] for p in domain} for kind in ("slope", "lines")}
        for prefix, f in {"": smooth, **{f"colour_{h}_": tints[h] for h in hues}}.items():
            middle = round(mean(f[w][p] for p in domain))
            layers[prefix + "tone", w] = {p: f[w][p] - middle for p in domain}
            layers[prefix + "detail", w] = {p: f[w][p] - f[min(2 * w, 16)][p] for p in domain}
        for name in "flank", "peak", "ridge", "saddle", "valley", "pit":
            features[f"form{w}_{name}_share"] = mean(form(local[p], w) == name for p in domain)
        around = [(k * i, k * j) for i, j in offsets(min(w, 3)) for k in (1, -1)]
        rings = {(y, x): [(y + i, x + j) for i, j in around] for y, x in domain if domain < region}
        ranks = [sum(smooth[w].get(q, 0) > smooth[w][p] for q in rings[p]) for p in rings]
        features |= {f"rank{w}_{k}_share": ranks.count(k) / len(domain) for k in range(9)}
        steep = mean(layers["slope", w].values())
        edges = {p: (d["across"], d["down"]) for p, d in local.items() if d["slope"] > steep}
        answers = {p: np.sign([abs(a) - abs(d), a * d]) for p, (a, d) in edges.items()}
        for lag in 3, 7, 14:
            alike = [v for p, q in pairs(set(edges), lag) for v in answers[p] * answers[q] if v]
            features[f"slope{w}_clear_parallel{lag}"] = mean(alike)

    size = {key: mean(map(abs, layer.values())) for key, layer in layers.items()}
    for (kind, w), layer in layers.items():
        name, square = f"{kind}{w}", mean(x * x for x in layer.values())
        features[f"absolute_{name}"] = size[kind, w] * span / TOP
        features[f"absolute_{name}_rms"] = math.sqrt(square) * span / TOP
        features[f"{name}_sparsity"] = ratio(math.sqrt(square), size[kind, w])
        features[f"{name}_skew"] = ratio(mean(x * abs(x) for x in layer.values()), square)
        features |= {f"{name}_over_{k}{v}": ratio(size[kind, w], size[k, v]) for k, v in layers}
        for label, level in THRESHOLDS.get(kind, {}).items():
            pixels = threshold_set(layer, level, size[kind, w])
            sets[name + label] = {p: p in pixels for p in layer}
            found = functionals(pixels, set(layer), dark=level < 0)
            found["share"] = share = len(pixels) / len(layer)
            for lag in 3, 7, 14:
                covariance = ratio(len(pairs(pixels, lag)), len(pairs(set(layer), lag)))
                found[f"covariance{lag}"] = covariance
                found[f"clustering{lag}"] = ratio(covariance, share**2)
            features |= {f"{name}{label}_{what}": value for what, value in found.items()}
    for hue in hues:
        for q in 10, 50, 90:
            features[f"colour_{hue}{q}"] = 2 * percentile(tints[hue][1].values(), q) / TOP - 1
        kind = f"colour_{hue}_detail"
        light = round(ratio(low, span) * TOP) + mean(smooth[1].values())
        features[f"colour_{hue}_spread"] = 2 * size[f"colour_{hue}_tone", 4] / TOP
        sets[f"more_{hue}"] = {p: x > 0 for p, x in layers[f"colour_{hue}_tone", 4].items()}
        for w in 1, 2, 4, 8:
            features[f"{kind}{w}"] = contrast = 2 * size[kind, w] / TOP
            features[f"{kind}{w}_over_grey"] = ratio(contrast * light, size["detail", w])
            for word, other in ("grey", "detail"), ("green", "colour_green_detail"):
                features[f"{kind}{w}_with_{word}"] = correlation(
                    layers[kind, w], layers[other, w], False
                )
    common = [name for name in sets if not name.endswith(("est", "faint", "strong"))]
    for a, b in permutations(common, 2):
        features[f"{a}_with_{b}"] = correlation(sets[a], sets[b], centred=True)
    return features


def components(pixels: set[Pixel]) -> list[set[Pixel]]:
    """The connected parts of a set. Diagonal neighbours touch."""
    parts: list[set[Pixel]] = []
    for y, x in pixels:
        around = {(y + i, x + j) for i in (-1, 0, 1) for j in (-1, 0, 1)}
        joined = {(y, x)}.union(*(part for part in parts if part & around))
        parts = [joined, *(part for part in parts if not part & around)]
    return parts


def tone(f: Picture) -> Picture:
    """A picture less its mean."""
    middle = round(mean(f.values()))
    return {p: value - middle for p, value in f.items()}


def whole_objects(grey: Picture, hues: dict[str, Picture]) -> dict[str, float]:
    """The number, size and roundness of the bright and the dark spots and areas of a region."""
    region, span = set(grey), max(grey.values()) - min(grey.values())
    f = scale_space(stretched(grey))
    colours = {h: scale_space({p: round(TOP * hues[h][p]) for p in region}) for h in hues}

    def layers_of(g: dict[int, Picture]) -> dict[str, Picture]:
        return {"spots": {p: g[4][p] - g[8][p] for p in interior(region, 2)}, "areas": tone(g[4])}

    layers, tints = layers_of(f), {hue: layers_of(colours[hue]) for hue in hues}
    noise = mean(abs(f[1][p] - f[2][p]) for p in interior(region, 1))
    ripples = 0.4 * mean(map(abs, layers["areas"].values()))
    features: dict[str, float] = {}
    for noun, layer in layers.items():
        sides = {"bright": layer, "dark": {p: -x for p, x in layer.items()}}
        heights = {}
        for side, signed in sides.items():
            above = [x for x in signed.values() if x > 0]
            heights[side] = round(ratio(sum(x**3 for x in above), sum(x**2 for x in above)))
        level = max(max(heights.values()) / 2, noise, ripples)
        for side, signed in sides.items():
            cut = {p for p in signed if signed[p] > level}
            squares = [{(y, x), (y, x + 1), (y + 1, x), (y + 1, x + 1)} for y, x in cut]
            pixels = {p for square in squares if square <= cut for p in square}
            sizes = [len(part) for part in components(pixels)]
            area, boundary, count = functionals(pixels, set(layer), dark=False).values()
            found = {
                "number": len(sizes),
                "density": count,
                "cover": area,
                "width": ratio(4 * area, boundary),
                "largest": math.sqrt(4 * max(sizes, default=0) / math.pi),
                "roundness": min(max(ratio(4 * math.pi * area * count / 1000, boundary**2), 0), 1),
                "contrast": heights[side] * span / TOP,
                "prominence": ratio(heights[side], mean(map(abs, layer.values()))),
            }
            found |= {h: 2 * mean(tints[h][noun][p] for p in pixels) / TOP for h in hues}
            features |= {f"{side}_{noun}_{what}": value for what, value in found.items()}
    return features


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
    smooth = scale_space(stretched({p: image[p] for ring in rings.values() for p in ring}))
    own, wider = tone(scale_space(stretched({p: image[p] for p in region}))[4]), tone(smooth[4])
    features = {}
    for zone, ring in rings.items():
        layer = own if zone in DEPTHS else wider
        light = threshold_set(layer, 0 if zone in DEPTHS else 1, mean(map(abs, layer.values())))
        features[f"light_at_{zone}"] = ratio(len(light & ring), len(ring))
    for width in 4, 8:
        spots = {p: value - smooth[2 * width][p] for p, value in smooth[width].items()}
        mean_magnitude = mean(map(abs, spots.values()))
        for label, level in SPOTS.items():
            pixels = threshold_set(spots, level, mean_magnitude)
            for zone, ring in rings.items():
                features[f"spots{width}_{label}_at_{zone}"] = ratio(len(pixels & ring), len(ring))
    return features


def perimeter(region: set[Pixel]) -> float:
    """Cauchy and Crofton: pi / 2 times the crossings of the outline by lines one unit apart.

    That is averaged over four directions. A line that leaves the region has also entered it, and
    diagonal lines of pixels lie only 1 / sqrt(2) apart.
    """
    crossings = [
        2 * sum((y + down, x + right) not in region for y, x in region) / math.hypot(down, right)
        for down, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
    ]
    return math.pi / 2 * sum(crossings) / 4


def hull(region: set[Pixel]) -> tuple[int, float]:
    """The area in pixels and the perimeter of the tightest polygon whose sides face `NORMALS`."""
    reach = {(a, b): max(a * y + b * x for y, x in region) for a, b in NORMALS}
    box = product(range(-reach[-1, 0], reach[1, 0] + 1), range(-reach[0, -1], reach[0, 1] + 1))
    pixels = sum(all(a * y + b * x <= reach[a, b] for a, b in NORMALS) for y, x in box)
    neighbours = zip(NORMALS, NORMALS[1:] + NORMALS[:1], strict=True)
    corners = [
        np.linalg.solve([one, other], [reach[one], reach[other]]) for one, other in neighbours
    ]
    length = sum(map(math.dist, corners, corners[1:] + corners[:1]))
    return pixels, length + math.pi  # The outline runs half a pixel beyond the pixels' centres.


def outline(region: set[Pixel]) -> dict[str, float]:
    """Compare a region with a disc, its convex hull, and the ellipse that has its variances."""
    area, length = len(region), perimeter(region)
    hull_area, hull_length = hull(region)
    # A pixel is a unit square, whose own variance is 1 / 12.
    variances = np.linalg.eigvalsh(np.cov(np.array(list(region)).T, bias=True)) + 1 / 12
    short, long = 2 * np.sqrt(variances)  # the ellipse's half axes
    return {
        "shape_area": area,
        "shape_elongation": long / short,
        "shape_roundness": 4 * math.pi * area / length**2,
        "shape_solidity": area / hull_area,
        "shape_raggedness": length / hull_length,
        "shape_ellipticity": area / (math.pi * long * short),
        "shape_waviness": length / (2 * math.pi * math.sqrt((long**2 + short**2) / 2)),
    }
