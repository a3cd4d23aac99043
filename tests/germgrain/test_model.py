import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.germgrain.goodness import grains_with_means
from boolmodel.germgrain.model import BooleanModel, disc_covariogram
from boolmodel.germgrain.simulate import capsules

UNIT_DISCS = BooleanModel(np.log(2) / np.pi, np.pi, 2 * np.pi)  # Half of the plane is covered.


def test_closed_forms_worked_by_hand():
    assert UNIT_DISCS.coverage == pytest.approx(1 / 2)
    assert UNIT_DISCS.boundary_density == pytest.approx(np.log(2))
    assert UNIT_DISCS.euler_density == pytest.approx(UNIT_DISCS.intensity * (1 - np.log(2)) / 2)


def test_a_unit_disc_is_missed_as_a_point_is_by_discs_of_radius_two():
    assert UNIT_DISCS.miss_probability(np.pi, 2 * np.pi) == pytest.approx(1 / 16)
    assert UNIT_DISCS.contact_distribution([0, np.pi], [0, 2 * np.pi]) == pytest.approx([0, 7 / 8])


def test_covariance_falls_from_p_to_p_squared():
    assert UNIT_DISCS.covariance(disc_covariogram(1, [0, 2, 9])) == pytest.approx([0.5, 0.25, 0.25])


def test_the_lens_of_two_discs_through_each_others_centres():
    assert disc_covariogram(3, 3) == pytest.approx(9 * (2 * np.pi / 3 - np.sqrt(3) / 2))


def test_mean_sizes_of_capsules():
    grains = capsules(radius=(1, 3), length=(0, 10))
    assert grains.mean_area == pytest.approx(np.pi * (4 + 1 / 3) + 20, rel=1e-4)
    assert grains.mean_perimeter == pytest.approx(4 * np.pi + 10)


@given(st.floats(1, 1e4), st.floats(0.55, 30))
def test_grains_can_be_made_to_order(area, elongation):
    perimeter = np.sqrt(4 * np.pi * area * elongation)
    grains = grains_with_means(area, perimeter)
    assert grains.mean_area == pytest.approx(area)
    assert grains.mean_perimeter == pytest.approx(perimeter, rel=0.02)
