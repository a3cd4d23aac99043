"""Feature tables as CSV: types, missing values, ids, bad cells, and the round trip."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel.core.dataset import Dataset, Sample
from boolmodel.errors import BoolmodelError, Note
from boolmodel.files import sheets
from boolmodel.files.inputs import read_input
from boolmodel.files.tables import write_table
from boolmodel.table import Attribute, Table

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_input(tmp_path / "t.csv", **options)

    return write_and_read


def with_column(name, cells):
    rows = (f"{cell},{i % 3 / 2},{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
    return f"{name},x,class\n" + "".join(rows)


def test_types_classes_and_carried_columns(read):
    found = read("Group,size,sky,kind,fold\np1,1.5,sun,2,0\np2,-2e3,Rain,10,1\np2,?,,2,1\n")
    assert found.table.attributes == (Attribute("size"), Attribute("sky", ("Rain", "sun")))
    np.testing.assert_array_equal(found.table.values, [[1.5, 1], [-2000, 0], [NAN, NAN]])
    assert (found.labels, found.classes) == (["2", "10", "2"], ("10", "2"))
    assert (found.groups, found.folds) == (["p1", "p2", "p2"], ["0", "1", "1"])


def test_label_is_the_class_wherever_it_stands(read):
    found = read("LABEL,x\n1,5\n1.0,6\n1,5\n2,7\n")
    assert (found.labels, found.table.names) == (["1", "1", "1", "2"], ["x"])


@pytest.mark.parametrize("gap", ["", " ", "?", "NA", "N/A", "nan", "NaN", "NULL", "#N/A"])
def test_missing_values(read, gap):
    found = read(f"x,word,class\n1,none,a\n{gap},{gap},b\n-,+,a\n")
    np.testing.assert_array_equal(found.table.values, [[1, 1], [NAN, NAN], [NAN, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "x;y;class\n1,5;1234,5;a\n-0,25;2,125;b\n",
        "x\ty\tclass\n1,5\t1.234,5\ta\n\u22120,25\t2,125\tb\n",
        'x,y,class\n"1,5","1 234,5",a\n"-0,25","2,125",b\n',
        'x,y,class\n1.5,"1,234.5",a\n-.25,2.125,b\n',
        "Sizes, in mm\nx;y;class\n1.5;1'234.5;a\n-0.25;2.125;b\n",
        "Made on,1 May\nx,y,class\n1.5,1234.5,a\n-2.5E-1,2.125,b\n",
    ],
)
def test_numbers_as_people_write_them(read, text):
    assert read(text).table.values.tolist() == [[1.5, 1234.5], [-0.25, 2.125]]


def test_the_decimal_comma_may_first_show_late(read, monkeypatch):
    monkeypatch.setattr(sheets, "BLOCK_CELLS", 2)
    assert read("x;class\n" + "1;a\n" * 9 + "1,5;b\n").table.values[-1, 0] == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,class\n"1,234",a\n"2,345",b\n', "row 2, column 'x': '1,234' may have a decimal mark"),
        ("x;class\n950;a\n1.234;b\n", "row 3, column 'x': '1.234' may have a decimal mark"),
        ("x;class\n1,5;a\n1.234;b\n", "row 3, column 'x': '1.234' may have a decimal mark"),
        ("x,class\n1,a\nlow,b\n2,a\n1_0,b\n", "(?s)row 3, column 'x': 'low'.*row 5, column 'x'"),
        ("x,class\n1,a\ninf,b\n", "row 3, column 'x': 'inf' is not a finite number"),
        ("x,class\n10%,a\n20%,b\n", "row 2, column 'x': '10%'"),
        ("x,y,class\n1,2,a\n1,b\n1,5,2,a\n1,2,b\n", "(?s)row 3: 2 cells.*row 4: 4 cells"),
        ("x,class\n1,5,a\n2,5,b\n3,5,b\n", "no header that fits"),
        ("x,x,class\n1,2,a\n", "2 columns are called 'x'"),
        ("label,x,Label\na,2,a\n", "2 columns are called 'label'"),
        ("x,group,class\n1,p,a\n2,,b\n", "row 3, column 'group': no value"),
        ('x,class\n1,"a\n2,b\n', "row 2.*quotes"),
        ("x,y\n" + "".join(f"1,{i}.5\n" for i in range(9)), "no class column"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "no header"),
        ("5.1,3.5,setosa\n4.9,3.0,virginica\n", "no header"),
        ("class\na\nb\n", "no feature columns"),
        ("x,class\n", "no rows"),
        ("\n \n", "is empty"),
    ],
)
def test_bad_tables_are_named_by_row_and_column(read, text, message):
    with pytest.raises(BoolmodelError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", range(6)),
        ("Unnamed: 0", [0, 2, 9]),
        ("id", [7, 3, 12]),
        ("BatchID", [1, 1, 2, 2]),
        ("Nuclei_Location_Center_X", [0.5, 7.25, 3.5]),
        ("ObjectNumber", [1, 2, 1, 2]),
        ("n", range(101, 109)),
        ("n", [i * 7 % 30 for i in range(30)]),
        ("Sample no.", [4, 90, 17, 23, 8]),
        ("code", [f"S{i}" for i in range(6)]),
        ("code", [f"1_{i}" for i in range(6)]),
    ],
)
def test_ids_are_left_out_with_a_note(read, name, cells):
    with pytest.warns(Note, match="left out, as an id"):
        assert read(with_column(name, cells)).table.names == ["x"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Euler number", [4, 90, 17, 23, 8]),
        ("lipid", [0.5, 1.5, 2.5, 3.5, 4.5]),
        ("slide", [0.5, 1.5, 2.5, 3.5, 4.5]),
        ("word", "aabbcc"),
    ],
)
def test_measurements_are_not_taken_for_ids(read, name, cells):
    assert read(with_column(name, cells)).table.names == [name, "x"]


def test_a_class_taken_by_position_is_named(read):
    with pytest.warns(Note, match="the last column, 'remark', is taken as the class"):
        read("x,kind,remark\n1,a,good\n2,b,poor\n")


def test_columns_are_matched_to_a_model_by_name(read):
    like = (Attribute("size"), Attribute("code", ("01", "2", "x")))
    with pytest.warns(Note, match="treated as missing: 'new'"):
        found = read("Code,id,size\n2,1,1.5\n01,2,\nX,3,3\nnew,4,4\n", labelled=False, like=like)
    assert found.table.attributes == like and not found.classes
    np.testing.assert_array_equal(found.table.values, [[1.5, 1], [NAN, 0], [3, 2], [4, NAN]])
    assert read("code,size,kind\nx,1,a\n", like=like).labels == ["a"]
    with pytest.raises(BoolmodelError, match=r"lacks columns .* 'size', 'code'"):
        read("a,b\n1,2\n", labelled=False, like=like)
    assert (
        "row 2, column 'size': 'big'"
        in read("code,size\nx,big\n", labelled=False, like=like)[0].problem
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "x,sky,measured_with\n1,sun,page 2\n#DIV/0!,sun,page 2\n3\n4,rain,page 2\n"),
        (
            "t.arff",
            "@attribute x real\n@attribute sky {sun,rain}\n@data\n1,sun\n2,fog\n3\n4,rain\n",
        ),
    ],
)
def test_in_predicting_any_bad_row_costs_only_itself(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    like = Attribute("x"), Attribute("sky", ("rain", "sun"))
    found = read_input(tmp_path / name, labelled=False, like=like)
    assert [bool(sample.problem) for sample in found] == [False, True, True, False]
    assert found.table.values[[0, 3]].tolist() == [[1, 1], [4, 0]]
    with pytest.raises(BoolmodelError, match="2 problems"):
        read_input(tmp_path / name, labelled=False)


@pytest.mark.parametrize("name", ["t.csv", "t.arff"])
@given(
    numbers=st.lists(st.floats(allow_infinity=False), min_size=20, max_size=20),
    word=st.text("aé=+-@'\",;%{\\\t\n 1", max_size=6).map(lambda text: text.strip() + "z"),
)
def test_a_written_table_reads_back_exactly(tmp_path, name, numbers, word):
    values = np.column_stack([np.reshape(numbers, (2, 10)), [0, NAN]])
    attributes = (*(Attribute(f"{word}{i}") for i in range(10)), Attribute("word", (word,)))
    samples = (
        Sample(name=word, group="007", label=word),
        Sample(name="b.png", group=word, label="1"),
    )
    dataset = Dataset(samples, Table(values, attributes))
    write_table(tmp_path / name, dataset)
    found = read_input(tmp_path / name)
    np.testing.assert_array_equal(found.table.values, values)
    assert found.table.attributes == attributes and [s._replace(origin=0) for s in found] == [
        *samples
    ]
    assert (found.labels, found.classes) == (dataset.labels, dataset.classes)


@pytest.mark.parametrize("name", ["t.csv", "t.arff"])
def test_tables_stream(tmp_path, name, monkeypatch):
    monkeypatch.setattr(sheets, "BLOCK_CELLS", 1000)
    values = np.random.default_rng(0).random((1000, 100))
    dataset = Dataset(
        (Sample(label="a"),) * 1000, Table.numeric(values, (f"f{i}" for i in range(100)))
    )
    tracemalloc.start()
    try:
        write_table(tmp_path / name, dataset)
        found = read_input(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(found.table.values, values)
    assert peak < 2.5 * values.nbytes


def test_the_limit_on_cells(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_CELLS", 5)
    with pytest.raises(BoolmodelError, match="limit of 5 cells"):
        read("x,class\n1,a\n2,b\n3,a\n")


CELLS = ["image", "label", "group", "mask", "mask_value", "x", "id", "a.png", "1", "2,5", "1.234"]
CELLS += [
    "",
    " ",
    "?",
    '"',
    "inf",
    "1e308",
    "-1e308",
    "sep=;",
    "\0",
    "\u0663",
    "..",
    "/",
    "y" * 300,
]


@settings(max_examples=300)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(st.sampled_from(CELLS), min_size=n, max_size=n), max_size=7)
    ),
    st.sampled_from(",;\t"),
    st.just(b"") | st.binary(max_size=5),
    st.booleans(),
    st.sampled_from([None, (Attribute("x"),), (Attribute("x", ("1", "a")),)]),
)
def test_any_csv_raises_only_our_error(tmp_path, rows, separator, junk, labelled, like):
    (tmp_path / "t.csv").write_bytes("\n".join(map(separator.join, rows)).encode() + junk)
    with suppress(BoolmodelError):
        found = read_input(tmp_path / "t.csv", labelled=labelled, like=like)
        assert found.table is None or not np.isinf(found.table.values).any()


@pytest.mark.parametrize("name", ["credit-a", "iris", "vote", "weather-numeric", "wine"])
def test_real_csv_files_equal_their_arff_twins(data, name):
    def cells(dataset):
        return [
            [None if np.isnan(v) else a.values[int(v)] if a.values else v for v in column]
            for a, column in zip(dataset.table.attributes, dataset.table.values.T, strict=True)
        ]

    one, other = (read_input(data / "uci" / f"{name}.{suffix}") for suffix in ["csv", "arff"])
    assert cells(one) == cells(other) and one.labels == other.labels


def test_a_cell_of_several_lines_does_not_choose_the_separator(tmp_path):
    (tmp_path / "t.csv").write_text("x,label\n" + '1.5,"a\n;b;"\n2.5,"c\n;d;"\n' * 3)
    assert read_input(tmp_path / "t.csv").classes == ("a\n;b;", "c\n;d;")
