"""Self-contained HTML pages, in which a user's text stays text.

Everything is escaped unless it is `Markup`, which is what the functions here return.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from boolmodel.core.arrays import Array, Floats
from boolmodel.report.pictures import data_url
from boolmodel.report.tables import Grid

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd }
p { max-width: 50em }
table { border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; border-bottom: 1px solid #e4e4e4; text-align: right }
td:not(.words) { white-space: nowrap }
.words { text-align: left }
.shaded { display: block; margin: -.2em -.7em; padding: .2em .7em }
.wide { overflow-x: auto }
.row { display: flex; flex-wrap: wrap; gap: .7em 1.2em; align-items: flex-start; margin: .8em 0 }
.row > div { flex: 1 1 20em; min-width: 0 }
.chart { max-width: 400px }
.chart svg { max-width: 100%; height: auto }
figure { margin: 0; width: min-content }
figcaption, small { font-size: 12px; color: #555; overflow-wrap: anywhere }
figcaption { min-width: 9.5em }
img { display: block }
summary { cursor: pointer }
.drawing { max-height: 36em; overflow: auto; border: 1px solid #ddd }
.cut { max-width: 28em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
"""
# Fixed background and text colours keep a fragment readable in a notebook's dark theme.
FRAGMENT_STYLE = """
.paper { font: 15px/1.45 system-ui, sans-serif; background: #fff; padding: .3em }
.paper, .paper table { color: #222 }
.paper tr { background: none }
"""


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
            colour = "0 114 178" if shade > 0 else "213 94 0"
            look = f"background: rgb({colour} / {0.6 * abs(shade):.2f})"
            cells[column] = tag("span", cells[column], class_="shaded", style=look)
    lines = [line("th", header), *(line("td", cells) for cells in body)]
    return tag("div", tag("table", *lines), class_="wide")


def chart(svg: str, class_: str = "wide") -> Markup:
    """Our own SVG, inline. By default it scrolls sideways if it is wider than the page."""
    return tag("div", Markup(svg), class_=class_)


def details(summary: object, *parts: object) -> Markup:
    """Parts that stay folded until their summary is clicked."""
    return tag("details", tag("summary", summary), *parts)


def figure(picture: Array, *caption: object, quality: int | None = None) -> Markup:
    """A picture above the lines of its caption, the first of which describes it.

    The picture is held in the page itself, as PNG or as JPEG of the given `quality`.
    """
    image = tag("img", src=data_url(picture, quality), alt=caption[0])
    return tag("figure", image, tag("figcaption", *(tag("div", line) for line in caption)))


def figures(captioned: Iterable[tuple[Array, str]]) -> list[Markup]:
    """A figure for each picture and its caption, which may have several lines."""
    return [figure(picture, *caption.splitlines()) for picture, caption in captioned]


def row(*parts: object) -> Markup:
    """Parts side by side, as many to a line as fit."""
    return tag("div", *parts, class_="row")


def page(title: str, sections: Mapping[str, Iterable[object]]) -> str:
    """A whole document. Each section has a heading, which may be empty, and a list of parts.

    Plain text becomes a paragraph, and a `Grid` a table. The page may load and run nothing.
    """
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": policy}),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", title),
        tag("style", Markup(STYLE)),
    ]
    body = [tag("h1", title)]
    for heading, parts in sections.items():
        body += [tag("h2", heading)] if heading else []
        body += map(_block, parts)
    lines = ["<!doctype html>", '<html lang="en">', tag("head", *head), "<body>", *body]
    return "\n".join([*lines, "</body>", "</html>", ""])


def fragment(*parts: object, style: str = "") -> Markup:
    """Parts to embed in another page, such as a notebook, with styles that apply only to them.

    Each rule of the further `style` must start with `.boolmodel`.
    """
    scoped = (
        ", ".join(f".boolmodel {each.strip()}" for each in selectors.split(",")) + declarations
        for selectors, declarations in re.findall(r"([^{}]+)(\{[^}]*\})", STYLE + FRAGMENT_STYLE)
    )
    paper = tag("div", *map(_block, parts), class_="paper")
    return tag("div", tag("style", Markup(" ".join(scoped) + style)), paper, class_="boolmodel")


def _block(part: object) -> Markup:
    if isinstance(part, Grid):
        return table(*part)
    return part if isinstance(part, Markup) else tag("p", part)
