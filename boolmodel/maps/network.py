"""A neural network with one hidden layer, which is the most accurate learner of pixel classes.

    points = max(x W + b, 0) V + c        probabilities = softmax(points)

The first layer is linear, so each level of the local features is multiplied by its part of W on its
own coarse grid, and only the sums are interpolated. Most units see the windows alone, and so are
never computed for single pixels. The first `SHARP_UNITS` also see level 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Ints
from boolmodel.core.parallel import progress
from boolmodel.core.records import Numbers, read
from boolmodel.linear.discriminant import softmax
from boolmodel.maps.local_features import Levels, doubled, with_logarithms

UNITS, SHARP_UNITS = 128, 24
BATCH, EPOCHS, LEAST_STEPS = 256, 8, 500
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 0.004, 0.3, 0.04


@dataclass(frozen=True, eq=False)
class Network:
    """The weights, for features in their own units."""

    hidden: Array  # W, as (features, UNITS)
    biases: Array  # b
    output: Array  # V, as (UNITS, classes)
    intercepts: Array  # c

    @classmethod
    def fit(cls, x: Array, classes: Ints, n_sharp: int, rng: np.random.Generator) -> Network:
        """Minimise the log-loss by AdamW (Loshchilov and Hutter 2019), at a rate that falls to 0.

        The first `n_sharp` columns of `x` are level 0. Each input is dropped with the chance
        `DROPOUT`, so that no answer rests on one feature.
        """
        mean, deviation = x.mean(axis=0), x.std(axis=0) + np.float32(1e-3)
        z, targets = (x - mean) / deviation, np.eye(classes.max() + 1, dtype=np.float32)
        connected = np.ones((x.shape[1], UNITS), np.float32)
        connected[:n_sharp, SHARP_UNITS:] = 0
        start = connected * rng.standard_normal(connected.shape, np.float32) / x.shape[1] ** 0.5
        shapes = UNITS, (UNITS, len(targets)), len(targets)
        weights = [start, *(np.zeros(shape, np.float32) for shape in shapes)]
        momenta, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
        kept = (rng.random((8 * BATCH, x.shape[1])) > DROPOUT) / np.float32(1 - DROPOUT)

        steps = max(EPOCHS * len(x) // BATCH, LEAST_STEPS)
        for step in progress(range(1, steps + 1), "steps", steps):
            rows, first = rng.integers(len(z), size=BATCH), rng.integers(7 * BATCH)
            inputs = z[rows] * kept[first : first + BATCH]
            units = np.maximum(inputs @ weights[0] + weights[1], 0)
            errors = (softmax(units @ weights[2] + weights[3]) - targets[classes[rows]]) / BATCH
            back = (errors @ weights[2].T) * (units > 0)
            gradients = connected * (inputs.T @ back), back.sum(0), units.T @ errors, errors.sum(0)
            rate = LEARNING_RATE * (1 - step / steps)
            for w, m, v, gradient in zip(weights, momenta, squares, gradients, strict=True):
                m += 0.1 * (gradient - m)
                v += 0.01 * (gradient**2 - v)
                scaled = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.99**step)) + 1e-8)
                w -= rate * (scaled + WEIGHT_DECAY * w)
        hidden = weights[0] / deviation[:, None]
        return cls(hidden, weights[1] - mean @ hidden, weights[2], weights[3])

    def probabilities(self, levels: Levels) -> Array:
        """The (classes, h, w) probabilities of every pixel."""
        n_sharp, height, width = levels.pixels.shape
        sums = self.biases
        parts = zip(levels.windows, np.split(self.hidden[n_sharp:], 3), strict=True)
        for level, weights in reversed(list(parts)):
            finer = doubled(sums) if sums.ndim > 1 else sums
            sums = with_logarithms(np.moveaxis(level, 0, 2)) @ weights + finer

        broad = np.maximum(sums[..., SHARP_UNITS:], 0) @ self.output[SHARP_UNITS:] + self.intercepts
        points = np.array([doubled(doubled(plane)) for plane in np.moveaxis(broad, 2, 0).copy()])
        context = doubled(sums[..., :SHARP_UNITS])
        hidden, output = self.hidden[:n_sharp, :SHARP_UNITS], self.output[:SHARP_UNITS]
        for row in range(0, height, 8):  # A few rows of units stay in the processor's cache.
            units = levels.pixels[:, row : row + 8].reshape(n_sharp, -1).T @ hidden
            units.reshape(4, 2, width, -1)[:] += context[row // 2 : row // 2 + 4, None].repeat(2, 2)
            np.maximum(units, 0, out=units)
            points[:, row : row + 8] += (output.T @ units.T).reshape(-1, 8, width)
        points -= points.max(axis=0)
        odds = np.exp(points, out=points)
        return np.asarray(np.divide(odds, odds.sum(axis=0), out=odds))

    def to_record(self) -> dict[str, Any]:
        # The shortest decimals that give the same 32-bit numbers keep the file small.
        return {name: w.astype(str).astype(float).tolist() for name, w in vars(self).items()}

    @classmethod
    def from_record(cls, record: Any, n_features: int, n_classes: int) -> Network:
        shapes = (n_features, UNITS), (UNITS,), (UNITS, n_classes), (n_classes,)
        rules = (Numbers(shape, -1e9, 1e9) for shape in shapes)
        parts = read(record, **dict(zip(cls.__dataclass_fields__, rules, strict=True)))
        return cls(**{name: weights.astype(np.float32) for name, weights in parts.items()})
