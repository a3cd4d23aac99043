"""Slice an image by grey level, and describe the objects in each slice, as the papers do."""

import boolmodel as bm
from boolmodel.germgrain.simulate import grey_texture

# Small bright discs on a dark ground, with a little noise.
discs = bm.simulate_discs((36, 72), intensity=0.005, radius=3, rng=1)
image = grey_texture([(discs, 150)], rng=1, background=50, noise=4)

descriptor = bm.RandomSet(slices=3, normalize="none")
brightest = descriptor.slice_images(image)[2]
print("The brightest of three slices, every other row:")
for row in brightest[::2]:
    print("".join("#" if pixel else "." for pixel in row))

(values,) = descriptor.transform([image])
for feature, value in list(zip(descriptor.describe_features(), values, strict=True))[-7:]:
    print(f"{feature.name:16} {value:7.2f}  {feature.meaning}")
