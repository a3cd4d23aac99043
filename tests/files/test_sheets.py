"""Whatever text we write to CSV comes back as that text, and limits come before the work."""

import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError, Note
from boolmodel.files import sheets
from boolmodel.files.arff import read_arff
from boolmodel.files.output import write_csv
from boolmodel.files.sheets import read_csv, scan

GAPS = ["NA", "null", "n/a", "?", "NaN", "#N/A", "<NA>"]


def labels(path):
    sheet = read_csv(path)
    return sheet.categories("label", [cells[-1] for _, cells in sheet.rows({})])


@pytest.mark.parametrize("name", [*GAPS, "None", "=1+1", "-", "'NA", '"NA"', 'a,"NA",b', "é|\n日"])
def test_a_class_may_have_any_name(tmp_path, name):
    write_csv(tmp_path / "t.csv", ["image", "label"], [["a,b.png", name], ["c.png", None]])
    assert labels(tmp_path / "t.csv") == [name, ""]


def test_other_programs_see_the_plain_name(tmp_path):
    write_csv(tmp_path / "t.csv", ["label"], [["NA"]])
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [["label"], ["NA"]]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
def test_gaps_stay_gaps_where_quotes_mean_nothing(tmp_path, quoting):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows([["x", "label"], *([1, gap] for gap in GAPS)])
    assert labels(tmp_path / "t.csv") == [""] * len(GAPS)


@given(st.text("aN?=' \"|\ufeff\u2028é", min_size=1).filter(str.strip))
@example(" =a.png")
@example("\ufeffa.png")
def test_a_file_name_comes_back_exactly(tmp_path, name):
    write_csv(tmp_path / "t.csv", ["image", "label"], [[name, "a"]])
    sheet = read_csv(tmp_path / "t.csv")
    assert [sheet.text(cells[0]) for _, cells in sheet.rows({})] == [name]


def test_too_many_cells_are_refused_before_a_row_is_read(tmp_path):
    header = "".join(f"@attribute a{k} numeric\n" for k in range(5_000))
    (tmp_path / "t.arff").write_text(f"{header}@data\n{{ broken\n% remark\n\n" + "{}\n" * 100_999)
    with pytest.raises(BoolmodelError, match="505,000,000 cells, more than the limit"):
        sheets.scan(read_arff(tmp_path / "t.arff"), [0], [], {})


def test_a_table_at_the_limit_is_read(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n,\n\n3,4\n")
    monkeypatch.setattr(sheets, "MAX_CELLS", 4)
    assert sheets.scan(read_csv(tmp_path / "t.csv"), [0], [], {}).rows == [2, 5]
    monkeypatch.setattr(sheets, "MAX_CELLS", 3)
    with pytest.raises(BoolmodelError, match="has 4 cells"):
        sheets.scan(read_csv(tmp_path / "t.csv"), [0], [], {})


@pytest.mark.parametrize("error", ["#DIV/0!", "#NAME?", "#WERT!", "#¡REF!", "#ЗНАЧ!", "Err:502"])
def test_an_error_is_refused_only_in_a_column_that_is_read(tmp_path, error):
    (tmp_path / "t.csv").write_text(f"x,label\n1,#1\n2,{error}\n", encoding="utf-8")
    sheet = read_csv(tmp_path / "t.csv")
    assert scan(sheet, [0], [], {}).numbers.tolist() == [[1], [2]]
    scan(sheet, [0], [1], problems := {})
    assert list(problems) == [3] and f"row 3, column 'label': {error} is no value" in problems[3]


def test_not_available_is_missing_with_a_note_unless_it_fills_a_column(tmp_path):
    (tmp_path / "t.csv").write_text("x,group\n1,#N/A\n#N/A,#N/A\n")
    sheet = read_csv(tmp_path / "t.csv")
    with pytest.warns(Note, match="row 3, column 'x': #N/A is read as a missing value"):
        assert str(scan(sheet, [0], [], {}).numbers.tolist()) == "[[1.0], [nan]]"
    with pytest.raises(BoolmodelError, match=r"row 2, column 'group' \(and 1 more below\)"):
        scan(sheet, [], [1], {})


def test_words_above_numbers_are_a_header_only_beside_a_gap(tmp_path):
    path, rows = tmp_path / "t.csv", "b.png,61,70\n" * 3
    path.write_text("image,age,weight\na.png,unknown,unknown\n" + rows)
    assert len(list(read_csv(path).rows({}))) == 4
    path.write_text("image,age,weight\n,years,kg\n" + rows)
    with pytest.raises(BoolmodelError, match="row 1: the header seems to go on"):
        read_csv(path)
    path.write_text("image,age\n" + rows)
    with pytest.raises(BoolmodelError, match="row 1: the header has fewer names"):
        read_csv(path)
