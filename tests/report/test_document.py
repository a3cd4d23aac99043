"""One document as text, as a picture and as a page."""

import numpy as np

from boolmodel.report import html
from boolmodel.report.document import Fold, Gallery, Grid, Heading, as_picture, as_text
from tests.report.pages import NASTY, Page

RED = np.full((20, 20, 3), (255, 0, 0), np.uint8)


def test_text_opens_every_fold_and_draws_no_picture():
    figures = (1 / 0 for _ in "x")
    fold = Fold("a", ["  b", Gallery(figures, "note", instead=["  c"])])
    parts = [Heading("title"), fold, Grid(["name", "n"], [["x", 10]]), "end"]
    assert as_text(parts) == "title\na\n  b\n  c\n\nname   n\nx     10\n\nend"


def test_a_picture_shows_only_the_open_folds():
    gallery = Gallery([(RED, "red"), "<svg/>", Grid(["n"], [[1]])])
    picture = as_picture([gallery, Fold("a", [gallery], is_open=True), Fold("b", [gallery])])
    assert (picture == RED[0, 0]).all(axis=2).sum() == 2 * 20 * 20


def test_text_stays_text_in_every_part_of_a_page(tmp_path):
    gallery = Gallery([(RED, NASTY), Grid([NASTY], [[NASTY]])], note=NASTY)
    parts = [NASTY, Heading(NASTY), Fold(NASTY, [NASTY, gallery], bar=-0.5)]
    (tmp_path / "page.html").write_text(html.page(NASTY, {NASTY: parts}), "utf-8")
    page = Page(tmp_path / "page.html")
    page.check_safe()
    assert page.text.count(NASTY) == 11  # The title counts twice.
