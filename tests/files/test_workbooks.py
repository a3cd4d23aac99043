"""A workbook gives what its CSV twin gives."""

import datetime
import sys
import zipfile

import pytest

from boolmodel.errors import BoolmodelError, Note
from boolmodel.files.inputs import read_dataset, read_input
from boolmodel.files.sheets import scan
from boolmodel.files.workbooks import read_sheet, read_workbook

pytest.importorskip("python_calamine")
openpyxl = pytest.importorskip("openpyxl")

TABLE = [["size", "Label"], [1.234, 1], [1e-20, 2], [1 / 4, "polyp"]]
TEXT = [["1.234", "1"], ["1e-20", "2"], ["0.25", "polyp"]]


def write_xlsx(path, hidden=(), merged=(), **sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def write_xls(path, data):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("data")
    for r, row in enumerate(data):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell)
    book.save(path)
    return path


def write_ods(path, data):
    def cell(value):
        if isinstance(value, str):
            kind = f'office:value-type="string"><text:p>{value}</text:p>'
        else:
            kind = f'office:value-type="float" office:value="{value}">'
        return f"<table:table-cell {kind}</table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in data)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    return path


def cells(sheet):
    return [row for _, row in sheet.rows({})]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_format_gives_the_same_sheet(tmp_path, suffix):
    write = {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods}[suffix]
    sheet = read_workbook(write(tmp_path / f"t.{suffix}", data=TABLE))
    assert sheet.names == ["size", "label"] and cells(sheet) == TEXT
    assert scan(sheet, [0], [], {}).numbers[:, 0].tolist() == [1.234, 1e-20, 0.25]


def test_titles_and_empty_rows_keep_the_numbers_of_the_rows(tmp_path):
    rows = [[], ["Study of May"], [], *TABLE[:2], [], [None, " "], *TABLE[2:]]
    with pytest.warns(Note, match="from row 4"):
        sheet = read_workbook(write_xlsx(tmp_path / "t.xlsx", data=rows))
    assert list(sheet.rows({})) == list(zip([5, 8, 9], TEXT, strict=True))


def test_dates_truth_and_errors_are_text(tmp_path):
    row = [datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 9, 30), True, "#DIV/0!", None]
    sheet = read_workbook(write_xlsx(tmp_path / "t.xlsx", data=[list("abcde"), row, [1] * 5]))
    assert cells(sheet)[0] == ["2024-02-01", "2024-02-01 09:30:00", "TRUE", "#DIV/0!", ""]


def test_a_cell_merged_over_rows_holds_for_each(tmp_path):
    rows = [["image", "group"], ["a", "P1"], ["b"], ["c", "P2"]]
    sheet = read_workbook(write_xlsx(tmp_path / "t.xlsx", merged=["B2:B3"], data=rows))
    assert [group for _, group in cells(sheet)] == ["P1", "P1", "P2"]


def test_the_data_is_found_among_notes_and_rivals_are_refused(tmp_path):
    path, notes = tmp_path / "t.xlsx", [["author", "date"], ["me", "today"]]
    with pytest.warns(Note, match="'data' is read"):
        assert cells(read_workbook(write_xlsx(path, notes=notes, data=TABLE))) == TEXT
    for rival in TABLE[:2], [["size"], [7]]:
        with pytest.raises(BoolmodelError, match=r"\('test', 'train'\): hide all but one"):
            read_workbook(write_xlsx(path, notes=notes, test=rival, train=TABLE))
    assert cells(read_workbook(write_xlsx(path, ["test"], test=TABLE[:2], train=TABLE))) == TEXT


def test_what_cannot_be_read_is_refused_by_cause(tmp_path, monkeypatch):
    path = write_xlsx(tmp_path / "t.xlsx")
    with pytest.raises(BoolmodelError, match="is empty"):
        read_workbook(path)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(BoolmodelError, match="limit"):
        read_workbook(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(BoolmodelError, match="cannot read the workbook"):
        read_workbook(path)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(BoolmodelError, match=r'pip install "\.\[excel\]"'):
        read_workbook(path)


def test_a_workbook_is_a_manifest_or_a_table(tmp_path):
    manifest = [["image", "label", "mask", "mask_value"], ["a.png", 1, "m.png", 2]]
    [sample] = read_dataset(write_xlsx(tmp_path / "m.xlsx", data=manifest))
    assert (sample.image, sample.label, sample.mask_value) == (tmp_path / "a.png", "1", 2)
    dataset = read_dataset(write_xlsx(tmp_path / "t.xlsx", data=TABLE))
    assert dataset.labels == ["1", "2", "polyp"]
    assert dataset.table.values.tolist() == [[1.234], [1e-20], [0.25]]


def rewrite(path, member, old, new):
    with zipfile.ZipFile(path) as file:
        parts = {name: file.read(name) for name in file.namelist()}
    assert old in parts[member]
    parts[member] = parts[member].replace(old, new)
    with zipfile.ZipFile(path, "w") as file:
        for name, part in parts.items():
            file.writestr(name, part)
    return path


def numbers(path):
    return scan(read_sheet(path), [0], [], {}).numbers[:, 0].tolist()


def test_a_workbook_may_have_any_name(tmp_path):
    assert cells(read_sheet(write_xlsx(tmp_path / "t.csv", data=TABLE))) == TEXT
    assert cells(read_sheet(write_ods(tmp_path / "t.xlsx", TABLE))) == TEXT


@pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
@pytest.mark.parametrize("role", ["size", "label", "group", "image"])
@pytest.mark.parametrize(("cell", "fault"), [("=1+1", "no saved result"), ("#REF!", "#REF! is no")])
def test_a_cell_without_a_value_is_data_in_no_role(tmp_path, role, cell, fault):
    row = {"size": 1.5, "image": "a.png", "group": "P1", "label": "a"}
    rows = [list(row), list(row.values()), list((row | {role: cell}).values())]
    with pytest.raises(BoolmodelError, match=f"row 3, column '{role}': .*{fault}"):
        read_dataset(write_xlsx(tmp_path / "t.xlsx", data=rows))


def test_only_a_real_result_of_a_formula_counts(tmp_path):
    def saved(result):
        path = write_xlsx(tmp_path / "t.xlsx", data=[["x", "label"], ["=1-1", "a"]])
        return rewrite(path, "xl/worksheets/sheet2.xml", b"><f>1-1</f><v />", result)

    assert numbers(saved(b"><f>1+1</f><v>2</v>")) == [2]
    assert cells(read_sheet(saved(b' t="str"><f>""</f><v></v>'))) == [["", "a"]]
    path = saved(b"><f>1-1</f><v>0</v>")  # as XlsxWriter saves any formula
    with pytest.raises(BoolmodelError, match="no saved result"):
        numbers(path)
    assert numbers(rewrite(path, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")) == [0]


def test_a_column_of_unsaved_formulas_in_xls_is_one_error(tmp_path):
    rows = [[pytest.importorskip("xlwt").Formula("1+1"), "a"] for _ in range(9)]
    with pytest.raises(BoolmodelError, match=r"row 2, column 'x' \(and 8 more below\): a formula"):
        numbers(write_xls(tmp_path / "t.xls", [["x", "label"], *rows]))


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        (b">", "no saved result"),
        (b'office:value-type="float" office:value="0"><text:p>#DIV/0!</text:p>', "#DIV/0! is no"),
        (b'office:value-type="string" office:string-value=""><text:p>Err:502</text:p>', "Err:502"),
    ],
)
def test_formulas_without_a_value_in_ods(tmp_path, cell, fault):
    path, seven = tmp_path / "t.ods", b'office:value-type="float" office:value="7">'
    write_ods(path, [["x", "label"], [7, "a"]])
    assert numbers(rewrite(path, "content.xml", seven, b'table:formula="of:=7" ' + seven)) == [7]
    with pytest.raises(BoolmodelError, match=f"row 2, column 'x': .*{fault}"):
        read_input(rewrite(path, "content.xml", seven, cell))


@pytest.mark.parametrize("top", [["label", "Nucleus"], ["label", "Nucleus", None, "Cell"]])
def test_a_header_of_two_rows_is_one_error(tmp_path, top):
    rows = [top, [None, "area", "mean", "size"], *[["a", 1, 2, 3]] * 9]
    with pytest.raises(BoolmodelError, match=r"row 1: the header seems to go on in the next row"):
        read_sheet(write_xlsx(tmp_path / "t.xlsx", merged=["A1:A2", "B1:C1"], data=rows))
