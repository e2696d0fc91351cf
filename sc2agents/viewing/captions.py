"""The words around a video's field: the title, the score, the action and the legend."""

import math

from PIL import Image, ImageDraw, ImageFont

from sc2agents.viewing.looks import COLOURS, Look
from sc2agents.viewing.shapes import icon_of
from sc2agents.viewing.staging import MARKS, Staging

Entry = tuple[Look | str | None, str]  # What its icon shows, and its words.

_NARROWEST_WITH_MARKS = 400  # Pixels.
_MOST_UNNAMED = 5  # Of one side, where there is no room for names.


class Captions:
    def __init__(self, width: int) -> None:
        large, self._icon = max(width // 34, 10), max(width // 50, 9)
        self._large, self._small = map(ImageFont.load_default, (large, self._icon))
        self._width, self._inset = width, large // 2
        self._bar, self._row = 2 * math.ceil(0.9 * large), 2 * math.ceil(0.8 * self._icon)
        self._legend = Image.new(
            "RGB", (width, self._row * (3 if width >= _NARROWEST_WITH_MARKS else 1))
        )
        self._listed: object = None

    def around(
        self, field: Image.Image, above: tuple[str, str], below: tuple[str, str], staging: Staging
    ) -> Image.Image:
        self._update_legend(staging)
        height = 2 * self._bar + field.height + self._legend.height
        picture = Image.new("RGB", (self._width, height), COLOURS["page"])
        picture.paste(field, (0, self._bar))
        picture.paste(self._legend, (0, self._bar + field.height))
        pen = ImageDraw.Draw(picture)
        self._write(pen, self._bar / 2, *above, COLOURS["text"])
        self._write(pen, height - self._bar / 2, *below, COLOURS["faint"])
        return picture

    def _write(
        self, pen: ImageDraw.ImageDraw, y: float, left: str, right: str, colour: str
    ) -> None:
        """The left text gives way to the right."""
        room = self._width - 3 * self._inset - self._large.getlength(right)
        left = left[:100]
        while len(left) > 1 and self._large.getlength(left) > room:
            left = left[:-2] + "…"
        pen.text((self._inset, y), left, colour, self._large, "lm")
        pen.text((self._width - self._inset, y), right, colour, self._large, "rm")

    def _update_legend(self, staging: Staging) -> None:
        sides, marks = staging.looks.by_side(), staging.marks
        if self._listed == (sides, marks):
            return
        self._listed = sides, marks
        self._legend.paste(COLOURS["page"], (0, 0, *self._legend.size))
        units = _unit_entries(sides, named=True)
        if sum(map(self._length, units)) > self._width - self._inset:
            units = _unit_entries(sides, named=False)
        x = 0.0
        rows: list[list[Entry]] = [units, [], []]
        for entry in ((mark, MARKS[mark][0]) for mark in marks):
            x += self._length(entry)
            rows[1 if x < self._width - self._inset else 2].append(entry)
        for number, entries in enumerate(rows):
            self._draw_row(entries, number * self._row)

    def _length(self, entry: Entry) -> float:
        icon, words = entry
        gap = 0.7 * self._icon * bool(words)
        return 1.2 * self._icon * bool(icon) + self._small.getlength(words) + gap

    def _draw_row(self, entries: list[Entry], top: int) -> None:
        pen, x = ImageDraw.Draw(self._legend), float(self._inset)
        for icon, words in entries:
            if icon:
                corner = round(x), top + (self._row - self._icon) // 2
                self._legend.paste(icon_of(icon, self._icon), corner)
            start = x + 1.2 * self._icon * bool(icon), top + self._row / 2
            pen.text(start, words, COLOURS["faint" if icon else "text"], self._small, "lm")
            x += self._length((icon, words))


def _unit_entries(sides: dict[str, list[Look]], named: bool) -> list[Entry]:
    entries: list[Entry] = []
    for side, looks in sides.items():
        entries.append((None, " " * bool(entries) + f"{side}:"))
        entries += [
            (look, look.name * named) for look in (looks if named else looks[:_MOST_UNNAMED])
        ]
    return entries
