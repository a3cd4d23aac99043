"""Outputs appear whole or not at all, never over an input, and their text stays text."""

import csv
import errno
import os
import stat

import numpy as np
import pytest

from boolmodel.errors import BoolmodelError
from boolmodel.files.output import atomic, check_output, unguard, write_csv, write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and POSIX permissions")


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    return path


def test_ctrl_c_leaves_the_earlier_output_and_no_draft(earlier):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_csv(earlier, ["a"], rows())
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_full_disk_leaves_the_earlier_output_and_no_draft(earlier, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BoolmodelError, match=r"out\.csv: No space left"):
        write_text(earlier, "later")
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_nothing_shows_until_the_block_ends(tmp_path):
    path = tmp_path / "new" / "folder" / "out"
    check_output(path, [])
    with atomic(path) as file:
        file.write(b"all")
        assert not path.exists()
    assert path.read_bytes() == b"all"


@posix
def test_permissions_are_ordinary_or_as_they_were(earlier):
    write_text(earlier.with_name("new"), "x")
    assert earlier.with_name("new").stat().st_mode == earlier.stat().st_mode
    earlier.chmod(0o600)
    write_text(earlier, "private")
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o600


@posix
def test_a_link_and_a_pipe_are_written_through(earlier):
    link, pipe = earlier.with_name("link"), earlier.with_name("pipe")
    link.symlink_to(earlier)
    write_text(link, "later")
    assert link.is_symlink() and earlier.read_text() == "later"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        check_output(pipe, [earlier])
        write_text(pipe, "streamed")
        assert reader.read() == b"streamed"


@posix
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_recognised_under_any_name(earlier, link):
    other = earlier.with_name("other.csv")
    getattr(other, link)(earlier)
    for output, source in [(other, earlier), (earlier, other), (earlier, str(earlier))]:
        with pytest.raises(BoolmodelError, match="would overwrite the input"):
            check_output(output, [None, earlier.with_name("absent"), source])


def test_places_where_nothing_can_be_written(earlier):
    with pytest.raises(BoolmodelError, match="is a folder"):
        check_output(earlier.parent, [])
    with pytest.raises(BoolmodelError, match="not a folder that you may write in"):
        check_output(earlier / "below.csv", [])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "'=1"]
    harmless = ["-1.5", "+", "-", "'tis", 'a,"b"', "a;b", "a\rb", "é"]
    write_csv(tmp_path / "t.csv", formulas + harmless, [[np.float64(0.1), -3, None, np.nan]])
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        header, row = csv.reader(file)
    assert header == ["'" + text for text in formulas] + harmless
    assert [unguard(cell) for cell in header] == formulas + harmless
    assert row == ["0.1", "-3", "", ""]
