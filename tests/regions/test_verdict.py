import numpy as np
import pytest

from boolmodel.regions.cutting import field_cells
from boolmodel.regions.verdict import vote


def test_votes_decide_and_probabilities_break_a_tie():
    assert vote(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]])).winner == 0
    tie = vote(np.array([[0.6, 0.4], [0.1, 0.9]]))
    assert (tie.winner, tie.confidence) == (1, 0.5)
    assert vote(np.array([[0.3, 0.7]])).confidence == 0.7


@pytest.mark.parametrize("side", [15, 33, 70])
def test_cells_are_scaled_to_the_size_that_was_learnt(side):
    y, x = np.mgrid[:300, :300] % 100 - 50
    field = (np.hypot(y, x) < 20)[..., None] * np.uint8([0, 200, 0])
    cells = field_cells(field, 8, side)
    assert len(cells) == 9
    for _, piece, mask in cells:
        # The cells have a side of 36, which is near enough to 33 to be left alone.
        assert mask.sum() ** 0.5 == pytest.approx(side, rel=0.25 if side == 33 else 0.03)
        assert (piece.dtype, piece.shape) == (np.uint8, (*mask.shape, 3))
        assert np.median(piece[mask], axis=0).tolist() == [0, 200, 0]


def test_the_parts_of_a_cut_out_are_no_cells():
    y, x = np.mgrid[:90, :90] % 30 - 15
    assert field_cells(np.uint8(200) * (np.hypot(y, x) < 7), 8, side=45) == []
