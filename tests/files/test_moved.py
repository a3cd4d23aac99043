"""Where the files of a labels file are sought."""

import pytest

from boolmodel.files.moved import rebased


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_the_stated_folder_comes_before_a_namesake_among_the_downloads(tmp_path):
    own, _ = touch(tmp_path / "project/a.png"), touch(tmp_path / "Downloads/a.png")
    assert rebased(tmp_path / "Downloads", str(own.parent), "a.png") == own


@pytest.mark.parametrize("base", ["/gone/project/pages", "C:/gone/project/pages"])
@pytest.mark.parametrize("kept_in", ["", "pages", "labels/first"])
def test_a_moved_project_is_found_around_the_manifest(tmp_path, base, kept_in):
    image, mask = touch(tmp_path / "new/fields/a.png"), touch(tmp_path / "new/pages/cells/a.png")
    folder = touch(tmp_path / "new" / kept_in / "labels.csv").parent
    assert rebased(folder, base, "../fields/a.png").samefile(image)
    assert rebased(folder, base, "cells/a.png").samefile(mask)


def test_a_file_outside_the_project_has_stayed(tmp_path):
    image = touch(tmp_path / "data/a.png")
    assert rebased(tmp_path / "far/away", str(tmp_path / "gone"), "../data/a.png") == image


def test_a_relative_or_full_name_is_not_sought_elsewhere(tmp_path):
    touch(tmp_path / "a.png")
    assert not rebased(tmp_path / "below", "", "a.png").exists()
    assert not rebased(tmp_path, "/gone", "/gone/a.png").exists()
