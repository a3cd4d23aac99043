"""An explanation laid out as text, as one sheet of pictures, or as HTML for a page or a notebook.

In HTML each term of a sum takes one line, which opens to show its pictures.
"""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np

from boolmodel.classifier.explanation import Explanation, Reason, Stage
from boolmodel.classifier.profile import PERCENTS, Quantiles
from boolmodel.classifier.wording import about_pixels, glossary, listed, points, rounded
from boolmodel.core.arrays import Array
from boolmodel.report import html
from boolmodel.report.explanation_pictures import (
    ANSWER,
    MOST_CLASSES,
    OTHER,
    key_to_pictures,
    reason_tiles,
    region_tiles,
    similar_tiles,
    slices,
    strip_plot,
    strongest_tiles,
)
from boolmodel.report.html import Markup, fragment, tag
from boolmodel.report.models import definition
from boolmodel.report.pictures import Captioned, sheet
from boolmodel.report.tables import percent

BAR = 90  # the length of a full bar, in pixels
OPEN, PICTURES = 2, 3  # how many terms of a sum are unfolded at first, and how many are pictured
STYLE = f"""
.boolmodel .why h3 {{ margin: 1.3em 0 .2em; font-size: 1.1em }}
.boolmodel .why p {{ margin: .4em 0 }}
.boolmodel .why img {{ max-width: 190px; max-height: 190px }}
.boolmodel .why summary {{ padding: .15em 0; display: list-item }}
.boolmodel .verdict {{ font-size: 1.3em; font-weight: bold }}
.boolmodel .term {{ border-top: 1px solid #eee }}
.boolmodel .card {{ margin: 0 0 .4em 1.1em }}
.boolmodel .card .row {{ margin: .3em 0 0 }}
.boolmodel .points {{ display: inline-block; width: 3.2em; text-align: right; margin-right: .4em }}
.boolmodel .track {{ display: inline-block; width: {BAR}px; margin-right: .6em }}
.boolmodel .bar {{ display: block; height: .7em }}
"""
SIMILAR = "The most similar training examples"
KEY_TO_SUMS = "In a sum, points above 0 speak for the answer, and those below 0 against it."
KEY_TO_PLOTS = (
    "In a plot, the orange line is this one, and a dashed line is the threshold. Each class has a "
    "dot at its median in training and, where known, a bar over its middle 80 %."
)


def explanation_text(why: Explanation) -> str:
    """The answer, its steps, the most similar training examples, and the exact definitions."""
    lines = [*_opening(why), "", *(f"  - {reason}" for reason in why.unlike)]
    for number, stage in enumerate(why.stages, start=1):
        details = _sum_lines(stage) if stage.is_sum else [_medians(stage.reasons[0])]
        lines.append(f"{number:>3}. {stage.sentence}")
        lines += [f"     {line}" for line in (stage.outcome, *details) if line]
    if why.similar:
        lines += ["", f"{SIMILAR}:", *(f"  {e.label}: {e.name}" for e in why.similar)]
    declared = (reason.declared for reason in why.reasons if reason.meaning)
    return "\n".join([*lines, *glossary(declared, why.pixel_size)]).rstrip()


def _opening(why: Explanation) -> list[str]:
    """Which region is explained, its class, and its texture in words."""
    words = [f"In words: {why.description}."] if why.description else []
    return [*why.remarks, why.verdict, *words]


def _sum_lines(stage: Stage) -> list[str]:
    """A line for each group of a sum and for each of its reasons, with their points."""
    lines = []
    for group in stage.groups:
        if group.name:
            lines.append(f"{points(group.contribution):>5}  {group}, such as")
        indent = " " * 7 if group.name else ""
        for reason in group.reasons:
            words = "; ".join(filter(None, [reason.statement, _comparison(reason, stage)]))
            lines.append(f"{indent}{points(reason.contribution):>5}  {words}")
    count, added = stage.rest
    if count:
        lines.append(f"{points(added):>5}  All others ({count:,})")
    return lines


def _medians(reason: Reason) -> str:
    """Each class's median in training; empty if none is known."""
    medians = ", ".join(f"{name} {rounded(x)}" for name, x in reason.typical.items())
    subject = "values" if reason.meaning else reason.feature
    return f"Typical {subject}: {medians}" if medians else ""


def _comparison(reason: Reason, stage: Stage) -> str:
    """The median of the answer's class, beside those of its rivals or else of the runner-up."""
    answer, typical = stage.classes[0], reason.typical
    rivals = [k for k in stage.rivals or stage.classes[1:2] if k in typical]
    if answer not in typical or not rivals:
        return ""
    medians = sorted(typical[k] for k in rivals)
    span = " to ".join(dict.fromkeys([rounded(medians[0]), rounded(medians[-1])]))
    return f"typically {rounded(typical[answer])} in {answer}, {span} in {listed(rivals, 3)}"


def explanation_sheet(title: str, why: Explanation) -> Array:
    """An explanation of an image as one picture, for a slide: the strongest reasons, no plots."""
    blocks: list[str | Sequence[Captioned]] = ["\n".join([title, *_opening(why)])]
    blocks.append(region_tiles(why))
    if similar := similar_tiles(why):
        blocks += f"{SIMILAR}:", similar
    if why.reasons:
        blocks.append(" ".join(key_to_pictures(why)))
    for reason in why.unlike:
        blocks += str(reason), reason_tiles(reason, why)
    for number, stage in enumerate(why.stages, start=1):
        blocks.append(f"{number}. {stage.sentence} {stage.outcome}")
        if stage.is_sum:
            blocks.append(strongest_tiles(stage, why, len(stage.groups)))
        else:
            blocks += _medians(stage.reasons[0]), reason_tiles(stage.reasons[0], why)
    shown = [*why.unlike, *(group.reasons[0] for stage in why.stages for group in stage.groups)]
    blocks.append("\n".join(glossary((reason.declared for reason in shown), why.pixel_size)))
    return sheet([*blocks, *slices(why)], width=1200)


def explanation_page(title: str, why: Explanation) -> str:
    """A self-contained HTML page."""
    return html.page(title, {"": [explanation_html(why)]})


def explanation_html(why: Explanation) -> Markup:
    """The answer, the most similar training examples, and each step towards the answer."""
    parts = [tag("p", line) for line in _opening(why)]
    parts[len(why.remarks)] = tag("p", why.verdict, class_="verdict")
    chances = [] if why.label is None else [_probabilities(why)]
    parts.append(html.row(*html.figures(region_tiles(why)), *chances))
    if why.similar:
        parts += [tag("h3", SIMILAR), _similar(why)]
    if why.reasons:
        parts.append(tag("h2", "Why" if why.stages else "What is unlike the training images"))
        keys = [*key_to_pictures(why), KEY_TO_PLOTS, *about_pixels(why.pixel_size)]
        if any(stage.is_sum for stage in why.stages):
            keys.append(KEY_TO_SUMS)
        parts.append(tag("p", tag("small", " ".join(keys))))
    for reason in why.unlike:
        parts += [tag("p", tag("b", reason)), _card(reason, why, [*why.probabilities])]
    for number, stage in enumerate(why.stages, start=1):
        if len(why.stages) > 1 or stage.outcome:
            parts.append(tag("h3", f"Step {number} {stage.effect}"))
        parts.append(tag("p", stage.sentence))
        parts += _sum(stage, why) if stage.is_sum else [_card(stage.reasons[0], why, stage.classes)]
    if why.region:
        about, tiles = slices(why)
        pictures = [tag("p", about), html.row(*html.figures(tiles))]
        parts += [tag("h3"), _folded("The image cut into slices", pictures)]
    return fragment(tag("div", *parts, class_="why"), style=STYLE)


def _probabilities(why: Explanation) -> Markup:
    shares = sorted(why.probabilities.items(), key=lambda pair: -pair[1])[:MOST_CLASSES]
    rows = [(k, percent(p), _bar(0, p, k == why.label)) for k, p in shares]
    return html.table(["class", "probability", ""], rows, (0, 2))


def _bar(start: float, length: float, is_for: bool) -> Markup:
    """A bar whose start and length are shares of its track."""
    place = f"margin-left: {BAR * start:.0f}px; width: {BAR * length:.0f}px"
    bar = tag("span", class_="bar", style=f"{place}; background: {ANSWER if is_for else OTHER}")
    return tag("span", bar, class_="track")


def _similar(why: Explanation) -> Markup:
    if tiles := similar_tiles(why):
        return html.row(*html.figures(tiles))
    return html.table(["example", "class"], [(e.name, e.label) for e in why.similar], (0, 1))


def _sum(stage: Stage, why: Explanation) -> list[Markup]:
    """Where the total lies among the classes, and its terms."""
    reached = [k for k in stage.classes if k in stage.totals]
    plot = []
    if strips := {k: Quantiles(*np.percentile(stage.totals[k], PERCENTS)) for k in reached}:
        drawing = Markup(strip_plot(strips, stage.total, why.label, [0]))
        about = tag("figcaption", _about_totals(stage, why))
        plot.append(tag("figure", drawing, about))
    terms = _terms(stage, why)
    if len(why.stages) == 1 or why.region is None:
        return [html.row(*plot), *terms]
    # A tree has several sums, so each shows only the pictures of its strongest terms at first.
    pictures = html.figures(strongest_tiles(stage, why, PICTURES))
    return [html.row(*plot, *pictures), _folded("Its measurements, beside each class", terms)]


def _terms(stage: Stage, why: Explanation) -> list[Markup]:
    """A line for each group of terms, with a bar for its points."""
    parts = []
    count, rest = stage.rest
    amounts = [group.contribution for group in stage.groups] + ([rest] if count else [])
    least, most = min([0, *amounts]), max([0, *amounts])

    def line(amount: float, *words: object) -> Markup:
        span = most - least or 1
        bar = _bar((min(amount, 0) - least) / span, abs(amount) / span, amount > 0)
        return html.joined([tag("span", points(amount), class_="points"), bar, *words])

    def term(reason: Reason, is_open: bool) -> Markup:
        typical = tag("small", _comparison(reason, stage))
        words = line(reason.contribution, reason.statement, " ", typical)
        return _folded(words, [_card(reason, why, stage.classes)], is_open)

    for place, group in enumerate(stage.groups):
        is_open = place < max(OPEN // len(why.stages), 1)
        if group.name:
            terms = [term(reason, k == 0) for k, reason in enumerate(group.reasons)]
            words = line(group.contribution, tag("b", group))
            parts.append(_folded(words, [tag("div", *terms, class_="card")], is_open))
        else:
            parts.append(term(group.reasons[0], is_open))
    if count:
        parts.append(tag("div", line(rest, f"All others ({count:,})"), class_="term card"))
    return parts


def _folded(summary: object, parts: list[Markup], is_open: bool = False) -> Markup:
    state = {"open": ""} if is_open else {}
    return tag("details", tag("summary", summary), *parts, class_="term", **state)


def _about_totals(stage: Stage, why: Explanation) -> str:
    """What the plot of a sum shows."""
    if why.similar:
        words = "The totals of training examples"
        words += " that come this far." if len(why.stages) > 1 else "."
    else:
        words = "The total that each class's medians would get."
    if len(why.stages) == 1 and not stage.outcome and len(stage.classes) > 2:
        words += f" Each is the lead of {why.label} over whichever other class does best."
    return words


def _card(reason: Reason, why: Explanation, classes: list[Any]) -> Markup:
    """The set that was measured, training examples, a plot, and the exact definition."""
    parts = html.figures(reason_tiles(reason, why))
    strips = {k: reason.quantiles[k] for k in classes if k in reason.quantiles}
    if strips and isinstance(reason.value, float):
        bounds = [reason.condition.above, reason.condition.at_most] if reason.condition else []
        plot = strip_plot(strips, reason.value, why.label, [*filter(isfinite, bounds)])
        parts.insert(1, Markup(plot))  # after this region's tile, if there is one
    notes = []
    if reason.examples and not reason.examples[0].region:
        low, high = (f"{e.name} ({e.label}), at {rounded(e.value)}" for e in reason.examples)
        notes.append(tag("p", tag("small", f"Low in training is {low}; high is {high}.")))
    if reason.meaning:
        exact = definition(reason.declared)
        notes.append(tag("details", tag("summary", tag("small", "Definition")), exact))
    return tag("div", html.row(*parts), *notes, class_="card")
