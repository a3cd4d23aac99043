"""Self-contained HTML pages, in which a user's text stays text.

Everything is escaped unless it is `Markup`, which is what the functions here return. Wrap our own
SVG in `Markup` to put it inline.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from boolmodel.core.arrays import Array
from boolmodel.report.pictures import data_url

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
    header: Sequence[object], rows: Iterable[Sequence[object]], words: Sequence[int] = (0,)
) -> Markup:
    """A table with the columns numbered in `words` set to the left, and the others to the right."""

    def line(kind: str, cells: Sequence[object]) -> Markup:
        looks = ({"class_": "words"} if k in words else {} for k in range(len(cells)))
        return tag("tr", *(tag(kind, c, **look) for c, look in zip(cells, looks, strict=True)))

    lines = [line("th", header), *(line("td", cells) for cells in rows)]
    return tag("div", tag("table", *lines), class_="wide")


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

    A part that is plain text becomes a paragraph. The browser is told to load and run nothing.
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
        body += _paragraphs(parts)
    lines = ["<!doctype html>", '<html lang="en">', tag("head", *head), "<body>", *body]
    return "\n".join([*lines, "</body>", "</html>", ""])


def fragment(parts: Iterable[object]) -> Markup:
    """HTML to embed in another page, such as a notebook. Its styles apply only within it."""
    rules = re.findall(r"([^{}]+)(\{[^}]*\})", STYLE)
    scoped = (
        ", ".join(f".boolmodel {each.strip()}" for each in selectors.split(",")) + looks
        for selectors, looks in rules
    )
    return tag(
        "div", tag("style", Markup(" ".join(scoped))), *_paragraphs(parts), class_="boolmodel"
    )


def _paragraphs(parts: Iterable[object]) -> list[Markup]:
    return [part if isinstance(part, Markup) else tag("p", part) for part in parts]
