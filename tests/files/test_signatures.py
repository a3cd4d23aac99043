"""A file is read, or refused, as what it is."""

import bz2
import gzip
import io
import lzma
import shutil
import struct
import sys

import numpy as np
import pytest
from PIL import Image

from boolmodel.errors import BoolmodelError
from boolmodel.files.signatures import file_format
from boolmodel.files.workbooks import read_sheet

NIFTI = struct.pack("<i340x4s", 348, b"n+1")
PNG = io.BytesIO()
Image.new("L", (4, 4)).save(PNG, "PNG")
FILES = [
    ("NIfTI", NIFTI),
    ("NIfTI", gzip.compress(NIFTI)),
    *(("compressed", module.compress(b"x,label\n")) for module in (gzip, bz2, lzma)),
    ("HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
    ("video", b"\0\0\0\x20ftypisom"),
    ("DICOM", bytes(128) + b"DICM\2\0\0\0"),
    ("CZI", b"ZISRAWFILE" + bytes(6)),
    ("ND2", struct.pack("<I", 0x0ABECEDA)),
    ("LIF", struct.pack("<IIB", 0x70, 1000, 0x2A)),
    ("PDF", b"%PDF-1.7\nall in ASCII\n"),
    ("HDF5", b"\x89HDF\r\n\x1a\n"),
    ("Parquet", b"PAR1\x15\x04"),
    ("HTML", b"<html><table><tr><td>1"),
    ("binary", PNG.getvalue()),
    ("binary", np.random.default_rng(0).bytes(2000)),
]


@pytest.mark.parametrize(("name", "content"), FILES, ids=[name for name, _ in FILES])
def test_another_format_is_named_whatever_the_ending(tmp_path, name, content):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(BoolmodelError, match=rf"t\.csv is [\w ]*{name}") as error:
        read_sheet(tmp_path / "t.csv")
    assert "--encoding" not in str(error.value)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_is_to_be_unpacked(tmp_path, kind):
    (tmp_path / "set").mkdir()
    shutil.make_archive(tmp_path / "packed", kind, tmp_path, "set")
    with pytest.raises(BoolmodelError, match="archive: unpack it"):
        read_sheet(next(tmp_path.glob("packed.*")))


@pytest.mark.parametrize("first", ["PAR1", "PK", "BZh", "RIFF", " "])
def test_text_is_text_even_as_xls_without_the_extra(tmp_path, monkeypatch, first):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    path = tmp_path / "Results.xls"
    path.write_text(f"{first}\tArea\tMean\n1\t2.5\t3\n")
    assert file_format(path) is None
    assert list(read_sheet(path).rows({})) == [(2, ["1", "2.5", "3"])]
