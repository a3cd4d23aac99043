"""Which existing files a command may replace: those that hold nothing a person has made.

Labels can be typed into any column, and saved in any locale or encoding, so no rule could find them
all. Instead a file is kept unless it is known to be an untouched output. A page, a model and a
table of answers show that by their content. Other outputs leave a checksum in their folder.
"""

import csv
import hashlib
import math
import re
from contextlib import suppress
from pathlib import Path

from boolmodel.core.predictions import UNFAMILIAR, UNSURE
from boolmodel.errors import BoolmodelError
from boolmodel.files.output import unguard

CHECKSUMS = ".boolmodel-outputs"

_ANSWER_COLUMN = re.compile(
    r"image|row|mask|mask_value|base_folder|pixel_size|group|predicted|confidence|review|cause"
    r"|regions|mixed|(p|votes)_.*",
    re.DOTALL,
)


def check_replaceable(path: Path, command: str) -> None:
    """Refuse to let `command` write over a file that may hold someone's work."""
    if _is_disposable(path, command):
        return
    with suppress(OSError):
        if _checksum(path, command) in (path.resolve().parent / CHECKSUMS).read_bytes():
            return
    raise BoolmodelError(
        f"{path} is not as an earlier `{command}` left it, and may hold your labels or other "
        "work: choose another name, or remove it first"
    )


def remember_output(path: Path, command: str) -> None:
    """Note that `command` has just written this file, so that it may do so again."""
    if _is_disposable(path, command):
        return
    # Appending loses no line of a command that runs at the same time. A line that cannot be
    # written only makes the next run refuse.
    with suppress(OSError), (path.resolve().parent / CHECKSUMS).open("a+b") as record:
        record.seek(0)
        if (line := _checksum(path, command)) not in record:
            record.write(line)


def _checksum(path: Path, command: str) -> bytes:
    digest = hashlib.sha256(command.encode())
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest().encode() + b"\n"


def _is_disposable(path: Path, command: str) -> bool:
    """Whether there is no file, or its content alone shows that `command` may replace it."""
    if not path.is_file() or not path.stat().st_size:
        return True
    with path.open("rb") as file:
        start = file.read(100).lower()
    if command == "train":
        return re.match(rb'\{\s*"format":\s*"boolmodel"', start) is not None
    return start.startswith(b"<!doctype html") or _holds_only_answers(path)


def _holds_only_answers(path: Path) -> bool:
    """Whether this is a table from `predict` in which no class has been added or corrected."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restkey="", restval="")
            return "predicted" in (rows.fieldnames or ()) and all(map(_is_plain_answer, rows))
    except (ValueError, KeyError, csv.Error):
        return False


def _is_plain_answer(row: dict[str, str]) -> bool:
    if not all(_ANSWER_COLUMN.fullmatch(name) for name, cell in row.items() if cell):
        return False
    if row["review"] == UNFAMILIAR:
        return not row["predicted"]
    probability = float(row[f"p_{unguard(row['predicted'])}"])
    is_best = math.isclose(probability, float(row["confidence"]), abs_tol=1e-6)
    return is_best and row["review"] in ("", UNSURE)
