"""Single values of the package's estimators, for comparison with loops and closed forms."""

import numpy as np

from boolmodel.germgrain.correlation import covariance_map
from boolmodel.germgrain.window import Window


def miss_probability(binary, height, width, mask=None):
    return Window.of(binary, mask).dilated((height, width)).vacancy


def contact_distribution(binary, height, width):
    return Window.of(binary).contact((height, width), np.array([1]))[0]


def covariance(binary, down, right, mask=None):
    reach = max(abs(down), abs(right))
    return covariance_map(binary, reach, mask)[reach + down, reach + right]
