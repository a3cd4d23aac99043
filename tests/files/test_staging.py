from pathlib import Path

import pytest

from boolmodel.errors import BoolmodelError
from boolmodel.files.output import staged, write_text

NAMES = ["list.csv", "parts/a", "parts/b"]


def write_all(folder, text, inputs=()):
    with staged(folder, inputs) as stage:
        for name in NAMES:
            write_text(stage.path(name), text)


def contents(folder):
    return [(folder / name).read_text() for name in NAMES if (folder / name).exists()]


@pytest.mark.parametrize("fatal", range(6))
def test_an_interruption_at_any_move_leaves_the_earlier_run(tmp_path, monkeypatch, fatal):
    write_all(tmp_path, "old")
    replace, moves = Path.replace, []

    def interrupted(source, target):
        moved = replace(source, target)
        if source.suffix != ".tmp":
            # Were the process killed here, a manifest would still agree with its files.
            assert not (tmp_path / "list.csv").exists() or contents(tmp_path) in (
                ["old"] * 3,
                ["new"] * 3,
            )
            moves.append(source)
            if len(moves) == fatal + 1:
                raise KeyboardInterrupt
        return moved

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_all(tmp_path, "new")
    assert contents(tmp_path) == ["old"] * 3
    assert not list(tmp_path.glob("*.tmp"))
    write_all(tmp_path, "new")
    assert contents(tmp_path) == ["new"] * 3


def test_an_input_or_an_edited_file_is_not_replaced(tmp_path):
    write_all(tmp_path, "old")
    with pytest.raises(BoolmodelError, match="overwrite the input"):
        write_all(tmp_path, "new", [tmp_path / "parts/b"])
    (tmp_path / "parts/a").write_text("corrected")
    with pytest.raises(BoolmodelError, match="not as an earlier run left it"):
        write_all(tmp_path, "new")
    assert contents(tmp_path) == ["old", "corrected", "old"]
