"""The report of a prediction: each group's call, what to review, and each field by class."""

from collections.abc import Iterator

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.arrays import Array
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, UNSURE, Predictions
from boolmodel.report import html
from boolmodel.report.document import Fold, Gallery, Grid, Heading, Part, percent
from boolmodel.report.fields import (
    Field,
    black_level,
    class_colour,
    fields_of,
    full_contrast,
    short_name,
)
from boolmodel.report.pictures import Captioned, data_url, outline_overlay, region_tile, resize

FIELD, TILE = 1000, 128  # the longest side of each kind of picture, in pixels
LISTED, PICTURED = 500, 60  # the most rows in a table, and the most tiles of each kind of doubt
NOTEBOOK_ROWS = 20
WHITE = "#ffffff"


def predictions_page(title: str, classifier: TextureClassifier, answers: Predictions) -> str:
    """The whole report of the `answers` that `classifier.classify` gave."""
    regions = answers.by_region
    sections: dict[str, list[Part]] = {"": [_summary(regions)]}
    if answers.groups is not None:
        sections["The call for each group"] = [*_calls(answers.groups, "group")]
    if answers.votes is not None or answers.groups is None:
        kind = "row" if answers.samples[0].image is None else "image"
        sections[f"The call for each {kind}"] = [*_calls(answers, kind)]
    fields, tiles = _pictures(classifier, regions)
    sections["What to review"] = [*_review(answers, tiles)]
    if fields:
        sections["The fields"] = ["Each is shown in grey, and brightened by itself.", *fields]
    sections[""].append(html.tag("small", "boolmodel is a research tool, not a medical device."))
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
    name = short_name(sample) or f"row {row + 1}"
    return name if sample.mask_value is None else f"{name}, region {sample.mask_value}"


def _key(mark: str, colour: str, name: object) -> html.Markup:
    """An entry of a legend. Each class has a number, so that its colour is not needed."""
    style = f"background: {colour}; padding: 0 .4em; border: 1px solid #777; font-weight: bold"
    return html.tag("span", html.tag("span", mark, style=style), f" {name}")


def _summary(regions: Predictions) -> str:
    unsure, unfamiliar = (regions.review.count(mark) for mark in (UNSURE, UNFAMILIAR))
    return (
        f"Answers: {len(regions) - unsure - unfamiliar:,} sure, {unsure:,} unsure, "
        f"and {unfamiliar:,} withheld as unfamiliar."
    )


def _calls(answers: Predictions, kind: str) -> Iterator[Part]:
    """A table of calls, those to review first."""
    rows, confidence = [], answers.confidence
    for row in sorted(range(len(answers)), key=lambda row: not answers.review[row])[:LISTED]:
        winner, review = answers.winners[row], answers.review[row]
        call = html.tag("b", "no call" if winner == NO_CLASS else answers.classes[winner])
        if answers.mixed and answers.mixed[row]:
            call = html.joined([call, f", mixed with {' and '.join(map(str, answers.mixed[row]))}"])
        support = "" if winner == NO_CLASS else percent(confidence[row])
        doubt = f"{review}: {_cause(answers, row)}" if review else ""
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


def _cause(answers: Predictions, row: int) -> str:
    """Why to review a row. A fault in a file names its whole path, which a report leaves out."""
    return "its file cannot be used" if row in answers.unreadable else answers.causes[row]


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
    for field in fields_of(samples, classifier.extractor(), wanted):
        first = samples[next(iter(field.values))]
        for row in doubtful & field.values.keys():
            tile = region_tile(field.boxes[row].crop(field.image), field.mask(row), TILE)
            tiles[row] = tile, f"{_likeliest(regions, row)}\n{_name(regions, row)}"
        if first.mask_value is not None:
            source = data_url(_coloured(field, regions), quality=80)
            figures += [
                Heading(short_name(first)),
                html.row(*_legend(field, regions)),
                html.tag("img", src=source, alt=short_name(first), style="max-width: 100%"),
            ]
    return figures, tiles


def _legend(field: Field, regions: Predictions) -> Iterator[html.Markup]:
    winners = [regions.winners[row] for row in field.values]
    for k, name in enumerate(regions.classes):
        if k in winners:
            yield _key(str(k + 1), class_colour(k), f"{name}: {winners.count(k):,}")
    marks = [regions.review[row] for row in field.values]
    if UNSURE in marks:
        yield _key("?", WHITE, f"of these, unsure: {marks.count(UNSURE):,}")
    if UNFAMILIAR in marks:
        yield _key("x", WHITE, f"unfamiliar: {marks.count(UNFAMILIAR):,}")


def _coloured(field: Field, regions: Predictions) -> Array:
    """The field in grey, each region outlined in its class's colour and marked with its number."""
    from PIL import Image, ImageColor, ImageDraw, ImageFont

    light = np.atleast_3d(full_contrast(field.image, black_level(field.image))[0]).max(axis=2)
    zoom = FIELD / max(light.shape)
    picture = np.dstack([resize(light, FIELD, smooth=True)] * 3)
    labels = resize(field.labels, FIELD)
    colours = {
        row: WHITE if regions.winners[row] == NO_CLASS else class_colour(regions.winners[row])
        for row in field.values
    }
    for colour in dict.fromkeys(colours.values()):
        alike = [value for row, value in field.values.items() if colours[row] == colour]
        own, rgb = labels * np.isin(labels, alike), np.array(ImageColor.getrgb(colour))
        picture[own != 0] = picture[own != 0] * rgb / 255
        picture = outline_overlay(picture, own, tuple(rgb))
    canvas = Image.fromarray(picture)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(15)
    for row, box in field.boxes.items():
        marks = {UNSURE: f"{regions.winners[row] + 1}?", UNFAMILIAR: "x"}
        mark = marks.get(regions.review[row], str(regions.winners[row] + 1))
        down, across = np.nonzero(field.mask(row))
        place = zoom * (box.left + across[down == down[0]].mean()), zoom * (box.top + down[0]) + 8
        left, top, right, bottom = pen.textbbox(place, mark, font, anchor="mm")
        pen.rectangle((left - 3, top - 3, right + 2, bottom + 2), colours[row], "black")
        pen.text(place, mark, "black", font, anchor="mm")
    return np.array(canvas)
