"""The vote of a group whose fields differ."""

import numpy as np
import pytest

from boolmodel.classifier.predict import answers_by_row, without_class_folders
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, Cause, Doubt, Predictions
from boolmodel.errors import Note
from boolmodel.files.folders import read_folder
from boolmodel.files.images import write_image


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
    table = answers.columns()
    assert (table["votes_a"], table["votes_b"]) == ([9, 0], [0, 0]) and np.isnan(table["p_b"][1])
    group = answers.by_group()
    assert (group.votes.tolist(), group.mixed, group.review) == ([[9, 0]], ((),), ("",))


@pytest.mark.parametrize("classes", [["p1", "p2"], ["40x", "other"]])
def test_folders_that_are_named_as_classes_make_no_groups(tmp_path, classes):
    noise = np.random.default_rng(0).integers(256, size=(24, 24), dtype=np.uint8)
    for name in "P1", "P2":
        write_image(tmp_path / name / "40x" / "x.png", noise)
    found = read_folder(tmp_path, labelled=False)
    assert without_class_folders(found, np.array(["a", "b"])).groups == ["P1", "P2"]
    with pytest.warns(Note, match="not taken as groups"):
        assert without_class_folders(found, np.array(classes)).groups is None
