"""Read a page as a browser would, and make the examples that the tests of pages share."""

from html.parser import HTMLParser

import numpy as np

from boolmodel import sample_textures
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv

NASTY = '<i>&"x'


class Page(HTMLParser):
    """The tags, the text and the addresses of an HTML file."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.addresses = [], "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text + "\n"

    def check_safe(self):
        """Nothing is fetched or run, and the class named `NASTY` has stayed text."""
        assert not {"i", "script", "link"} & set(self.tags)
        assert all(address.startswith("data:image/png") for address in self.addresses)
        assert NASTY in self.text


def write_textures(folder, *, masked=False, seed=0):
    """A manifest of 32 small textures in 4 classes, the first of which is named `NASTY`."""
    images, labels = sample_textures(per_class=8, size=32, rng=seed)
    write_image(folder / "disc.png", np.hypot(*(np.mgrid[:32, :32] - 16)) < 14)
    rows = []
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        write_image(folder / f"{number}.png", image)
        rows.append([f"{number}.png", NASTY if label == labels[0] else label, "disc.png"])
    columns = 3 if masked else 2
    write_csv(folder / "set.csv", ["image", "label", "mask"][:columns], (r[:columns] for r in rows))
    return folder / "set.csv"
