"""The parts of a document as self-contained HTML, in which a user's text stays text.

Everything is escaped unless it is `Markup`, which is what the functions here return.
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from boolmodel.core.arrays import Array, Floats
from boolmodel.report.document import Fold, Gallery, Grid, Heading
from boolmodel.report.pictures import data_url

# One rule to a line. Fixed colours keep a fragment readable in a notebook's dark theme.
STYLE = """\
.paper { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; padding: .3em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd }
p { max-width: 50em; margin: .5em 0 }
table { border-collapse: collapse; margin: .8em 0; color: #222; font-variant-numeric: tabular-nums }
tr { background: none }
tr > * { padding: .2em .7em; border-bottom: 1px solid #e4e4e4; text-align: right }
td:not(.words) { white-space: nowrap }
.words { text-align: left }
.shaded { display: block; margin: -.2em -.7em; padding: .2em .7em }
.wide { overflow-x: auto }
.row { display: flex; flex-wrap: wrap; gap: .7em 1.2em; align-items: flex-start; margin: .8em 0 }
.row svg { zoom: .86 }
figure { margin: 0; width: min-content }
figcaption { font-size: 12px; color: #555; overflow-wrap: anywhere; min-width: 9.5em }
small { font-size: 12px; color: #555 }
img { display: block }
details { border-top: 1px solid #eee }
details > :not(summary) { margin-left: 1.2em }
details:not(:has(summary + *)) > summary::marker { color: transparent }
summary { cursor: pointer; padding: .15em 0; display: list-item }
.track { display: inline-block; width: 4em; margin-right: .5em }
.bar { display: block; height: .7em }
.field { position: relative; width: fit-content; margin-top: .8em }
.field img { max-width: 100% }
.field span { position: absolute; translate: -50% -70%; padding: 0 2px; scroll-margin: 40vh }
.field span { font-size: 10px; line-height: 1.2; white-space: nowrap; border-radius: 3px }
.field :target { font-size: 20px; outline: 3px solid #f0f; z-index: 1 }
.cut { max-width: 28em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }"""


class Markup(str):
    """Text that is HTML already."""


def joined(parts: Iterable[object]) -> Markup:
    """The parts one after another."""
    return Markup("".join(p if isinstance(p, Markup) else escape(str(p)) for p in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. Write `class_` for the attribute `class`.

    >>> tag("p", "a < b", tag("b", "!"), class_="x")
    '<p class="x">a &lt; b<b>!</b></p>'
    """
    given = "".join(f' {k.rstrip("_")}="{escape(str(v))}"' for k, v in attributes.items())
    closing = "" if name in ("img", "br", "meta") else f"{joined(children)}</{name}>"
    return Markup(f"<{name}{given}>{closing}")


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    words: Sequence[int] = (0,),
    shades: Floats | None = None,
) -> Markup:
    """A table, from the fields of a `Grid`: columns of `words` are set left, the others right."""

    def line(kind: str, cells: Sequence[object]) -> Markup:
        looks = ({"class_": "words"} if k in words else {} for k in range(len(cells)))
        return tag("tr", *(tag(kind, c, **look) for c, look in zip(cells, looks, strict=True)))

    body = [list(cells) for cells in rows]
    for cells, row_shades in zip(body, [] if shades is None else shades, strict=False):
        for column, shade in enumerate(row_shades, start=1):
            look = _background(shade, opacity=0.6 * abs(shade))
            cells[column] = tag("span", cells[column], class_="shaded", style=look)
    lines = [line("th", header), *(line("td", cells) for cells in body)]
    return tag("div", tag("table", *lines), class_="wide")


def _background(sign: float, opacity: float = 1) -> str:
    """Blue for what is good, and orange for what is bad."""
    return f"background: rgb({'0 114 178' if sign > 0 else '213 94 0'} / {opacity:.2f})"


def chart(svg: str) -> Markup:
    """Our own SVG, inline. It scrolls if it is wider than the page."""
    return tag("div", Markup(svg), class_="wide")


def figure(picture: Array, *caption: object) -> Markup:
    """A picture, held in the page, above the lines of its caption. The first describes it."""
    image = tag("img", src=data_url(picture), alt=caption[0])
    return tag("figure", image, tag("figcaption", *(tag("div", line) for line in caption)))


def row(*parts: object) -> Markup:
    """Parts side by side, as many to a line as fit."""
    return tag("div", *parts, class_="row")


def page(title: str, sections: Mapping[str, Iterable[object]]) -> str:
    """A whole document, which may load and run nothing. A section's heading may be empty."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": policy}),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", title),
    ]
    parts: list[object] = [tag("h1", title)]
    for heading, section in sections.items():
        parts += [tag("h2", heading) if heading else "", *section]
    body = tag("body", fragment(parts), style="max-width: 1100px; margin: 2em auto; padding: 0 1em")
    return f"<!doctype html>\n{tag('html', tag('head', *head), body, lang='en')}\n"


def fragment(parts: Iterable[object]) -> Markup:
    """Parts to embed in a page or a notebook, with styles that apply only to them."""
    style = Markup("\n".join(f".boolmodel {rule}" for rule in STYLE.splitlines()))
    paper = tag("div", *map(_element, parts), class_="paper")
    return tag("div", tag("style", style), paper, class_="boolmodel")


def _element(part: object) -> Markup:
    match part:
        case Markup() | "":
            return Markup(part)
        case Heading():
            return tag("h3", part)
        case Grid(header, rows, words, shades):
            return table(header, rows, words, shades)
        case Gallery(figures, note):
            return joined([row(*map(_figure, figures)), tag("p", tag("small", note))])
        case Fold(summary, parts, is_open, bar):
            line = tag("summary", "" if bar is None else _bar(bar), summary)
            return tag("details", line, *map(_element, parts), **{"open": ""} if is_open else {})
    return tag("p", part)


def _figure(item: tuple[Array, str] | str | Grid) -> Markup:
    if isinstance(item, tuple):
        return figure(item[0], *item[1].split("\n"))
    return chart(item) if isinstance(item, str) else _element(item)


def _bar(length: float) -> Markup:
    look = f"width: {abs(length):.0%}; {_background(length)}"
    return tag("span", tag("span", class_="bar", style=look), class_="track")
