"""The report of a prediction: each group's call, what to review, and each field by class."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Sample
from boolmodel.core.parallel import progress
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, UNSURE, Predictions
from boolmodel.files.samples import same_files
from boolmodel.report import html
from boolmodel.report.document import Fold, Gallery, Grid, Heading, Part, percent, row_name
from boolmodel.report.pictures import (
    CLASS_COLOURS,
    Captioned,
    data_url,
    region_tile,
    resize,
    tagged_overlay,
    to_rgb8,
)
from boolmodel.texture.batches import visible

FIELD, TILE = 1000, 128  # the longest side of each kind of picture, in pixels
LISTED, PICTURED = 500, 60  # the most rows in a table, and the most tiles of each kind of doubt
NOTEBOOK_ROWS = 20


def predictions_page(title: str, classifier: TextureClassifier, answers: Predictions) -> str:
    """The whole report of the `answers` that `classifier.classify` gave."""
    regions = answers.by_region
    unsure, unfamiliar = (regions.review.count(mark) for mark in (UNSURE, UNFAMILIAR))
    summary = (
        f"Answers: {len(regions) - unsure - unfamiliar:,} sure, {unsure:,} unsure, "
        f"and {unfamiliar:,} withheld as unfamiliar."
    )
    caveat = html.tag("small", "boolmodel is a research tool, not a medical device.")
    sections: dict[str, Iterable[Part]] = {"": [summary, caveat]}
    if answers.groups is not None:
        sections["The call for each group"] = _calls(answers.groups, "group")
    if answers.votes is not None or answers.groups is None:
        kind = "row" if answers.samples[0].image is None else "image"
        sections[f"The call for each {kind}"] = _calls(answers, kind)
    fields, tiles = _pictures(classifier, regions)
    sections["What to review"] = _review(answers, tiles)
    if fields:
        sections["The fields"] = ["Each is shown in grey, and brightened by itself.", *fields]
    return html.page(title, sections)


def predictions_html(answers: Predictions) -> str:
    """The first rows of the table that `predict` writes, for a notebook."""

    def shown(cell: object) -> object:
        if isinstance(cell, float):
            return "" if np.isnan(cell) else f"{cell:.3f}"
        return "" if cell is None else html.tag("div", cell, title=cell, class_="cut")

    columns = answers.columns()
    first = {name: cells[:NOTEBOOK_ROWS] for name, cells in columns.items()}
    words = [k for k, cells in enumerate(first.values()) if any(type(c) is str for c in cells)]
    rows = zip(*(map(shown, cells) for cells in first.values()), strict=True)
    more = f"The first {NOTEBOOK_ROWS} are shown; pandas.DataFrame(predictions.columns()) has all."
    table = Gallery(
        [Grid(list(first), list(rows), words)], more if len(answers) > NOTEBOOK_ROWS else ""
    )
    return html.fragment([repr(answers)[1:-1], table])


def _name(answers: Predictions, row: int) -> str:
    sample = answers.samples[row]
    return f"row {row + 1}" if sample.image is None else row_name(sample)


def _calls(answers: Predictions, kind: str) -> Iterator[Part]:
    """A table of calls, those to review first."""
    rows, confidence = [], answers.confidence
    for row in sorted(range(len(answers)), key=lambda row: not answers.review[row])[:LISTED]:
        winner, review = answers.winners[row], answers.review[row]
        call = html.tag("b", "no call" if winner == NO_CLASS else answers.classes[winner])
        if answers.mixed and answers.mixed[row]:
            call = html.joined([call, f", mixed with {' and '.join(map(str, answers.mixed[row]))}"])
        support = "" if winner == NO_CLASS else percent(confidence[row])
        # A fault in a file names its whole path, which a report leaves out.
        cause = "its file cannot be used" if row in answers.unreadable else answers.causes[row]
        doubt = f"{review}: {cause}" if review else ""
        group = answers.samples[row].group
        name = _name(answers, row) if kind != "group" else "no group" if group is None else group
        rows.append([name, call, doubt, _votes(answers, row) or support])
    last = "confidence" if answers.votes is None else "votes of its regions"
    yield Grid([kind, "call", "review", last], rows, words=range(4))
    if len(answers) > LISTED:
        yield f"These are {LISTED} of {len(answers):,}. The table that predict writes has them all."


def _votes(answers: Predictions, row: int) -> str:
    """The classes that a row's regions vote for, the commonest first; empty if it is no vote."""
    if answers.votes is None or answers.counts is None:
        return ""
    votes = answers.votes[row]
    tally = [(answers.classes[k], votes[k]) for k in np.argsort(-votes, kind="stable")]
    tally.append(("no vote", answers.counts[row] - votes.sum()))
    return ", ".join(f"{name} {count:,}" for name, count in tally if count)


def _doubtful(regions: Predictions, mark: str) -> list[int]:
    """The rows with this mark, the least confident first."""
    rows = np.argsort(np.nan_to_num(regions.confidence), kind="stable").tolist()
    return [row for row in rows if regions.review[row] == mark]


def _review(answers: Predictions, tiles: dict[int, Captioned]) -> Iterator[Part]:
    regions = answers.by_region
    if answers.unreadable:
        names = ", ".join(_name(answers, row) for row in answers.unreadable[:LISTED])
        yield f"Files that cannot be used: {names}."
    if not any(regions.review):
        yield "No answer is unsure or unfamiliar."
    for mark in UNFAMILIAR, UNSURE:
        rows = _doubtful(regions, mark)
        if not rows:
            continue
        which = f", of which {PICTURED} are shown" if len(rows) > PICTURED else ""
        yield Heading(f"{mark.capitalize()}: {len(rows):,}{which}")
        rows = rows[:PICTURED]
        if tiles:
            yield Gallery([tiles[row] for row in rows])
        facts = [
            [_name(regions, row), _likeliest(regions, row), regions.causes[row]] for row in rows
        ]
        table = Grid(["", "most probable", "cause"], facts, words=(0, 1, 2))
        yield Fold("Why", [table]) if tiles else table
    if tiles:
        command = html.tag("code", "boolmodel label INPUT --model MODEL -o label.html")
        yield html.tag("p", "Each tile is brightened by itself. To correct them, run ", command)


def _likeliest(regions: Predictions, row: int) -> str:
    """A region's two most probable classes."""
    if regions.winners[row] == NO_CLASS:
        return "no class"
    shares = regions.probabilities[row]
    best = np.argsort(-shares, kind="stable")[:2]
    return " or ".join(f"{regions.classes[k]} ({100 * shares[k]:.0f} %)" for k in best)


def fields_of(
    regions: Sequence[Sample], extractor: Extractor, wanted: Iterable[int]
) -> Iterator[tuple[Array, Array, dict[int, int]]]:
    """Each image behind the `wanted` rows of regions, its label image, and each row's label."""
    rows_of: dict[object, list[int]] = {}
    for row in wanted:
        rows_of.setdefault(same_files(regions[row]), []).append(row)
    for rows in progress(rows_of.values(), "pictures", len(rows_of)):
        image, labels = extractor.whole_image(regions[rows[0]])
        labels = np.ones(image.shape[:2], bool) if labels is None else labels
        values = {row: regions[row].mask_value or 1 for row in rows}
        yield visible(np.ma.filled(image, 0)), labels, values


def _pictures(
    classifier: TextureClassifier, regions: Predictions
) -> tuple[list[Part], dict[int, Captioned]]:
    """A figure of each field, and the tiles of the regions to review, by their rows."""
    doubtful = {row for mark in (UNFAMILIAR, UNSURE) for row in _doubtful(regions, mark)[:PICTURED]}
    samples = regions.samples
    wanted = [
        row
        for row, sample in enumerate(samples)
        if sample.image is not None and (sample.mask_value is not None or row in doubtful)
    ]
    figures: list[Part] = []
    tiles = {}
    for image, labels, values in fields_of(samples, classifier.extractor(), wanted):
        for row in doubtful & values.keys():
            caption = f"{_likeliest(regions, row)}\n{_name(regions, row)}"
            tiles[row] = region_tile(image, labels == values[row], TILE), caption
        if samples[min(values)].mask_value is not None:
            figures += _field(image, labels, values, regions)
    return figures, tiles


def _field(
    image: Array, labels: Array, values: dict[int, int], regions: Predictions
) -> Iterator[Part]:
    """A field with each region in its class's colour, and numbered for the colour-blind."""
    from PIL import ImageColor

    tags, members = {}, Counter(regions.winners[list(values)].tolist())
    for row, value in values.items():
        k = int(regions.winners[row])
        mark = {UNFAMILIAR: "x", UNSURE: f"{k + 1}?"}.get(regions.review[row], f"{k + 1}")
        tags[value] = ImageColor.getrgb(class_colour(k))[:3], mark
    grey = resize(to_rgb8(image, brighten=True).max(axis=2), FIELD, smooth=True)
    picture = tagged_overlay(grey, resize(labels, FIELD), tags, tint=True)
    legend = []
    for k, count in sorted(members.items()):
        meaning = "x unfamiliar" if k == NO_CLASS else f"{k + 1} {regions.classes[k]}"
        look = f"background: {class_colour(k)}; padding: 0 .5em; border: 1px solid #777"
        legend.append(html.tag("span", f"{meaning}: {count:,}", style=look))
    if unsure := sum(regions.review[row] == UNSURE for row in values):
        legend.append(html.tag("span", f"? of these, unsure: {unsure:,}"))
    name = row_name(regions.samples[min(values)]._replace(mask_value=None))
    yield from (Heading(name), html.row(*legend))
    yield html.tag("img", src=data_url(picture, quality=80), alt=name, style="max-width: 100%")


def class_colour(k: int) -> str:
    """The colour of class `k`, light enough to show on a dark field and to bear black text."""
    return "#ffffff" if k == NO_CLASS else CLASS_COLOURS[k % len(CLASS_COLOURS)]
