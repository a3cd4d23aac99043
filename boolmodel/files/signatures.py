"""Tell what a file is by its first bytes, since the ending of its name may mislead."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from boolmodel.errors import BoolmodelError


class Format(NamedTuple):
    """A kind of file: the pattern that its bytes start with, and how to make it readable."""

    signature: bytes
    name: str
    remedy: str


_AS_TIFF = "open it in Fiji and save it as TIFF"
_AS_CSV = "save its table as CSV or as an Excel workbook"
_UNPACK = "unpack it, and give the folder or file that it holds"

WORKBOOK = Format(
    rb"PK\x03\x04.*(\[Content_Types]|_rels/|docProps/|\0xl/|META-INF/|content\.xml|\.spreadsheet)"
    rb"|\xd0\xcf\x11\xe0",
    "a workbook or another Office file",
    "give a table as the input itself, and save a picture as PNG or TIFF",
)
FORMATS = (
    WORKBOOK,
    Format(rb"PK\x03\x04.*\.iwa", "a document of Apple's Numbers", "export it as Excel or CSV"),
    Format(
        rb"\x93NUMPY|PK\x03\x04.{26}\w+\.npy", "a NumPy file", "save it as TIFF, or a table as CSV"
    ),
    Format(rb"PK(\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    Format(rb".{344}n[+i]1\0|.{4}n[+i]2\0", "a NIfTI volume", _AS_TIFF),
    Format(rb".{257}ustar *\0|7z\xbc\xaf|Rar!\x1a", "an archive", _UNPACK),
    Format(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd", "a compressed file", _UNPACK),
    Format(rb"\0...ftyp(he[iv][cx]|m[is]f1)", "a HEIC photograph", "export it as PNG or TIFF"),
    Format(rb"\0...ftyp(?!avi)|RIFF....AVI ", "a video", "export its frames as PNG or TIFF"),
    Format(rb".{128}DICM\x02\0", "a DICOM image", _AS_TIFF),
    Format(rb"ZISRAWFILE\0", "a Zeiss CZI image", _AS_TIFF),
    Format(rb"\xda\xce\xbe\n", "a Nikon ND2 image", _AS_TIFF),
    Format(rb"p\0\0\0....\*", "a Leica LIF image", _AS_TIFF),
    Format(rb"%PDF-", "a PDF document", "give the images or the table that it was made from"),
    Format(rb"\x89HDF\r\n", "an HDF5 file", "save its images as TIFF, or its table as CSV"),
    Format(rb"PAR1\x15", "a Parquet table", _AS_CSV),
    Format(rb"SQLite format 3\0", "an SQLite database", _AS_CSV),
    Format(rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)", "HTML or XML", _AS_CSV),
)


def file_format(path: Path) -> Format | None:
    """The first of `FORMATS` that fits. None for text, common images and unreadable files."""
    heads = []
    for opener in open, gzip.open:  # A NIfTI volume is usually compressed.
        with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
            heads.append(file.read(512))
    fitting = (f for f in FORMATS if any(re.match(f.signature, head, re.S) for head in heads))
    return next(fitting, None)


def refuse_known_format(path: Path) -> None:
    """If the file is of one of `FORMATS`, raise an error that says what it is and what to do."""
    if found := file_format(path):
        raise BoolmodelError(f"{path} is {found.name}: {found.remedy}")
