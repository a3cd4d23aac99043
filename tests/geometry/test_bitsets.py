import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.geometry.binary import count, pack, pair_starts, unpack
from tests.texture.pictures import masked_images, pixels_of


@given(masked_images(side=20), st.integers(-22, 22), st.integers(-22, 22))
def test_packed_pairs_equal_a_loop(picture, down, right):
    mask = picture[1]
    words, pixels = pack(np.array([mask, ~mask])), pixels_of(mask)
    assert count(words).tolist() == [mask.sum(), (~mask).sum()]
    starts = unpack(pair_starts(words, mask.shape, (down, right)), *mask.shape)[0]
    assert pixels_of(starts) == {(y, x) for y, x in pixels if (y + down, x + right) in pixels}
