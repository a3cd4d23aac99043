"""The vote of a group whose fields differ."""

import numpy as np

from boolmodel.classifier.predict import answers_by_row
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, Cause, Doubt, Predictions


def test_a_field_without_a_call_does_not_sway_its_group():
    """One field has 9 cells of class a. The other has 5 faint cells, and 3 of class b."""
    fields = Dataset(tuple(Sample(np.zeros((2, 2)), group="P") for _ in range(2)))
    cells = tuple(fields[k // 9]._replace(origin=k // 9, mask_value=k + 1) for k in range(17))
    best, winners = np.repeat([0, 1], [9, 8]), np.repeat([0, NO_CLASS, 1], [9, 5, 3])
    doubts = tuple(Doubt(Cause.FAINT, "") if k == NO_CLASS else None for k in winners)
    regions = Predictions(np.array(["a", "b"]), cells, best, winners, np.eye(2)[best], doubts)
    answers = answers_by_row(fields, regions, {})
    assert answers.predicted == ["a", None] and answers.rows_with(Cause.FAINT) == (1,)
    assert answers.causes[1] == "5 of its 8 regions are fainter than the training images"
    group = answers.by_group()
    assert (group.votes.tolist(), group.mixed, group.review) == ([[9, 0]], ((),), ("",))
