"""Draws one moment of a game as a picture, with no display."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from pysc2.lib.features import PlayerRelative

from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Moment, View
from sc2agents.viewing.clicks import clicks_of, clock, in_words
from sc2agents.viewing.looks import COLOURS, FOG_OPACITY, look_of

_OVERSAMPLING = 2  # Pillow draws no smooth edges by itself.
_FIELD_SHAPE = 16 / 22
_MARGIN = 0.4  # World units.
_SHAPES = {"block": (0.88, 0.88), "slab": (0.88, 0.44), "gem": (0.8, 0.8)}  # In radii.


class Painter:
    def __init__(self, interface: Interface, title: str, game: str, width: int) -> None:
        self._interface, self._title, self._game = interface, title, game
        text = max(width // 34, 10)
        self._bar = _OVERSAMPLING * 2 * math.ceil(0.9 * text)
        self._width = _OVERSAMPLING * (width + width % 2)  # Video codecs need even sides.
        self._field = _OVERSAMPLING * 2 * round(width * _FIELD_SHAPE / 2)
        self._font = ImageFont.load_default(_OVERSAMPLING * text)
        self._fog = np.array([round(255 * opacity) for opacity in FOG_OPACITY], np.uint8)

    def paint(self, moment: Moment) -> Image.Image:
        view = moment.view
        picture = Image.new("RGB", (self._width, self._field + 2 * self._bar), COLOURS["page"])
        self._pen = ImageDraw.Draw(picture)
        self._fit(view)
        self._draw_ground(picture, view)
        units = [
            dict(zip(view.units.dtype.names or (), row, strict=True)) for row in view.units.tolist()
        ]
        self._draw_orders(units)
        for unit in sorted(units, key=lambda unit: -unit["radius"]):
            self._draw_unit(unit)
        self._draw_clicks(moment)
        self._write(moment)
        return picture.reduce(_OVERSAMPLING)

    def _fit(self, view: View) -> None:
        left, right, bottom, top = view.area
        spans = right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN
        self._scale = min(self._width / spans[0], self._field / spans[1])
        self._centre = (left + right) / 2, (bottom + top) / 2

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (
            self._width / 2 + (x - self._centre[0]) * self._scale,
            self._bar + self._field / 2 - (y - self._centre[1]) * self._scale,
        )

    def _box(self, x: float, y: float, half_width: float, half_height: float) -> tuple[float, ...]:
        return (
            *self._at(x - half_width, y + half_height),
            *self._at(x + half_width, y - half_height),
        )

    def _draw_ground(self, picture: Image.Image, view: View) -> None:
        left, right, bottom, top = map(round, view.area)
        corners = [round(each) for each in (*self._at(left, top), *self._at(right, bottom))]
        self._pen.rectangle(corners, COLOURS["ground"])
        shade = Image.fromarray(self._fog[view.sight[bottom:top, left:right][::-1].clip(0, 2)])
        if shade.getbbox():
            size = corners[2] - corners[0] + 1, corners[3] - corners[1] + 1
            picture.paste(
                COLOURS["page"],
                (corners[0], corners[1]),
                shade.resize(size, Image.Resampling.NEAREST),
            )

    def _draw_orders(self, units: list[dict[str, Any]]) -> None:
        places = {unit["tag"]: self._at(unit["x"], unit["y"]) for unit in units}
        for unit in units:
            start = places[unit["tag"]]
            if unit["firing"] and unit["target"] in places:
                self._pen.line([start, places[unit["target"]]], COLOURS["shot"], _OVERSAMPLING)
            elif unit["goal_x"]:
                goal = self._at(unit["goal_x"], unit["goal_y"])
                self._pen.line([start, goal], COLOURS["order"], _OVERSAMPLING)

    def _draw_unit(self, unit: dict[str, Any]) -> None:
        look, pen = look_of(unit["unit_type"], unit["alliance"]), self._pen
        x, y, radius = unit["x"], unit["y"], unit["radius"]
        wide, high = _SHAPES.get(look.shape, (1, 1))
        box, edge = self._box(x, y, wide * radius, high * radius), max(round(0.08 * self._scale), 2)
        colour = ImageColor.getrgb(look.colour)
        fill = colour if unit["built"] >= 1 else tuple(part // 3 for part in colour)
        outline = COLOURS["selected"] if unit["selected"] else COLOURS["page"]
        if look.shape == "ring":
            pen.ellipse(box, None, fill, 2 * edge)
        elif look.shape == "gem":
            pen.regular_polygon((self._at(x, y), wide * radius * self._scale), 4, 45, fill)
        elif look.shape == "disc":
            pen.ellipse(box, fill, outline, edge)
        else:
            pen.rounded_rectangle(box, 0.25 * radius * self._scale, fill, outline, edge)
        share = unit["built"] if unit["built"] < 1 else unit["health"]
        if share < 1 and unit["alliance"] != PlayerRelative.NEUTRAL:
            self._draw_bar(box, share, edge)

    def _draw_bar(self, box: tuple[float, ...], share: float, edge: int) -> None:
        left, top, right, _ = box
        self._pen.rectangle((left, top - 2.5 * edge, right, top - edge), COLOURS["page"])
        colour = COLOURS["health" if share > 0.4 else "wounded"]
        self._pen.rectangle(
            (left, top - 2.5 * edge, left + share * (right - left), top - edge), colour
        )

    def _draw_clicks(self, moment: Moment) -> None:
        points = [self._at(*click) for click in clicks_of(moment, self._interface)]
        arm = self._width / 70
        for x, y in points:
            self._pen.line([(x - arm, y), (x + arm, y)], COLOURS["click"], 3)
            self._pen.line([(x, y - arm), (x, y + arm)], COLOURS["click"], 3)
        if len(points) == 2:
            corners = *np.min(points, axis=0), *np.max(points, axis=0)
            self._pen.rectangle(corners, None, COLOURS["click"], _OVERSAMPLING)

    def _write(self, moment: Moment) -> None:
        view, inset, low = moment.view, self._bar / 3, self._field + 1.5 * self._bar
        for y in (0, self._bar + self._field):
            self._pen.rectangle((0, y, self._width, y + self._bar), COLOURS["page"])
        for place, anchor, colour, text in (
            ((inset, self._bar / 2), "lm", "text", self._title[:40]),
            ((self._width - inset, self._bar / 2), "rm", "text", f"{view.score:g}"),
            ((inset, low), "lm", "faint", in_words(moment.action, self._interface)[:36]),
            ((self._width - inset, low), "rm", "faint", f"{self._game}  {clock(view.loop)}"),
        ):
            self._pen.text(place, text, COLOURS[colour], self._font, anchor)
