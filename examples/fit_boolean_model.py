"""Count grains that overlap: simulate a Boolean model, fit it, and test the fit."""

import math

import numpy as np

from boolmodel.geometry.components import label
from boolmodel.germgrain.goodness import assess_fit
from boolmodel.germgrain.simulate import simulate_discs

side, intensity, radius = 512, 0.006, 7
image = simulate_discs((side, side), intensity, radius, rng=0)

# The discs run together, so counting the objects that we see is far from counting the discs.
test = assess_fit(image, simulations=39)
model = test.model
print(f"discs expected  {intensity * image.size:.0f}")
print(f"objects seen    {label(image).max()}")
print(f"discs fitted    {model.intensity * image.size:.0f}", end=" ")
print(f"({test.low.intensity * image.size:.0f} to {test.high.intensity * image.size:.0f})")
print(f"mean area       {model.mean_area:.1f}, truly {math.pi * radius**2:.1f}")
print(f"mean perimeter  {model.mean_perimeter:.1f}, truly {2 * math.pi * radius:.1f}")
print(f"rejected?       {test.rejected} (p = {test.p_value})")

# Any picture can be fitted. Only the test tells that discs on a grid did not fall at random.
offset = np.arange(side) % 20 - 10
grid = assess_fit(np.hypot(offset, offset[:, None]) <= radius, simulations=39)
print(f"and a grid?     {grid.rejected} (p = {grid.p_value})")
