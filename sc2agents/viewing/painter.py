"""Draws one moment of a game as a picture, with Pillow and no display."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from pysc2.lib.features import PlayerRelative

from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Area, Ground, Moment, View
from sc2agents.viewing.looks import (
    COLOURS,
    DRAINED,
    FOG_OPACITY,
    SHAPES,
    TERRAIN,
    WOUNDED_BELOW,
    Look,
)
from sc2agents.viewing.orders import LINES, lines_of
from sc2agents.viewing.scene import (
    MARKS,
    Scene,
    battle_areas,
    clicks_of,
    clock,
    describe_action,
    image_area,
    union,
)

Unit = dict[str, Any]

_OVERSAMPLING = 2  # Pillow draws no smooth edges by itself.
_FIELD_SHAPE = 16 / 22
_MARGIN = 0.4  # World units.
_SMALLEST_RADIUS = 2 * _OVERSAMPLING  # Pixels, so that a unit shows on a field of any size.
_SMALLEST_SCALE_WITH_NUMBERS = 14 * _OVERSAMPLING  # Pixels to a world unit.
_DASH = 10  # Pixels.
_FOG = np.array([round(255 * opacity) for opacity in FOG_OPACITY], np.uint8)
_GROUND = np.array(
    [ImageColor.getrgb(COLOURS[TERRAIN.get(kind, "ground")]) for kind in Ground], "u1"
)

Entry = tuple[Look | str | None, str]  # What its icon shows, and its words.

_NARROWEST_WITH_MARKS = 400  # Pixels.
_MOST_UNNAMED = 5  # Of one side, where there is no room for names.

Box = tuple[float, float, float, float]  # Left, top, right and bottom.
Point = tuple[float, float]
Pen = ImageDraw.ImageDraw


class Painter:
    """Paints moments as pictures of one size, `width` pixels wide.

    The view zooms out when a click falls outside it.
    """

    def __init__(self, interface: Interface, title: str, game: str, width: int) -> None:
        self._interface, self._title, self._game = interface, title, game
        width += width % 2  # Video codecs need even sides.
        self._size = _OVERSAMPLING * width, _OVERSAMPLING * 2 * round(width * _FIELD_SHAPE / 2)
        self._scene, self._captions = Scene(interface), Captions(width)
        self._battle_area: Area | None = None

    def fit_to(self, moments: Sequence[Moment]) -> None:
        """Settles the zoom and the legend for an episode that is still to be painted."""
        self._scene.add(moments)
        if moments[0].agents:  # Most of a team's map stays empty.
            self._battle_area = union(*battle_areas([each.view for each in moments]).tolist())

    def paint(self, moment: Moment) -> Image.Image:
        """Returns the field with its title, score, action and legend."""
        self._scene.add([moment])
        view = moment.view
        return self._captions.around(
            self._field(moment).reduce(_OVERSAMPLING),
            (self._title, f"Score {view.score:g}"),
            (
                view.outcome.capitalize() or describe_action(moment, self._interface),
                f"{self._game}  {clock(view.loop)}",
            ),
            self._scene,
        )

    def _field(self, moment: Moment) -> Image.Image:
        view, picture = moment.view, Image.new("RGB", self._size, COLOURS["page"])
        self._pen = ImageDraw.Draw(picture)
        self._fit(self._battle_area or self._scene.extent)
        self._draw_ground(picture, view)
        names = view.units.dtype.names or ()
        units = [dict(zip(names, row, strict=True)) for row in view.units.tolist()]
        self._draw_orders(units, view)
        units.sort(key=lambda unit: (unit["flying"], -unit["radius"], unit["tag"]))
        bodies = [self._draw_unit(unit) for unit in units]
        self._draw_clicks(moment)
        for unit, body in zip(units, bodies, strict=True):  # Last, so that nothing hides one.
            self._draw_gauges(unit, body)
        self._draw_numbers(units)
        return picture

    def _fit(self, extent: Area) -> None:
        left, right, bottom, top = extent
        spans = right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN
        self._scale = min(self._size[0] / spans[0], self._size[1] / spans[1])
        self._centre = (left + right) / 2, (bottom + top) / 2
        self._edge = max(round(0.06 * self._scale), 1)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (
            self._size[0] / 2 + (x - self._centre[0]) * self._scale,
            self._size[1] / 2 - (y - self._centre[1]) * self._scale,
        )

    def _box(self, area: Area) -> Box:
        left, right, bottom, top = area
        return *self._at(left, top), *self._at(right, bottom)

    def _draw_ground(self, picture: Image.Image, view: View) -> None:
        left, right, bottom, top = map(round, view.area)
        x, y, far_x, far_y = map(round, self._box((left, right, bottom, top)))
        self._pen.rectangle((x, y, far_x, far_y), COLOURS["ground"])
        size = far_x - x + 1, far_y - y + 1
        if view.ground is not None:
            terrain = Image.fromarray(_GROUND[view.ground[bottom:top, left:right][::-1]])
            picture.paste(terrain.resize(size, Image.Resampling.NEAREST), (x, y))
        shade = Image.fromarray(_FOG[view.sight[bottom:top, left:right][::-1].clip(0, 2)])
        if shade.getbbox():
            shade = shade.resize(size, Image.Resampling.NEAREST)
            picture.paste(COLOURS["page"], (x, y), shade)
        self._pen.rectangle((x, y, far_x, far_y), None, COLOURS["grid"], _OVERSAMPLING)
        if "camera" in self._scene.marks:
            screen = self._box(image_area(view, self._interface, "screen"))
            self._pen.rectangle(screen, None, COLOURS["camera"], 1)

    def _draw_orders(self, units: list[Unit], view: View) -> None:
        places = {unit["tag"]: self._at(unit["x"], unit["y"]) for unit in units}
        for unit, kind in zip(units, lines_of(view), strict=True):
            if line := LINES[kind]:
                end = places.get(unit["target"]) or self._at(unit["goal_x"], unit["goal_y"])
                is_guess = unit["alliance"] == PlayerRelative.ENEMY and not view.has_enemy_orders
                width = 1 if line == "order" else _OVERSAMPLING
                draw_line(self._pen, places[unit["tag"]], end, COLOURS[line], width, is_guess)

    def _draw_numbers(self, units: list[Unit]) -> None:
        """A team's actions name units by these."""
        if self._scale < _SMALLEST_SCALE_WITH_NUMBERS:
            return
        font = ImageFont.load_default(0.55 * self._scale)
        for unit in units:
            if unit["number"]:
                x = unit["x"] - 0.8 * unit["radius"] * unit["flying"]  # Clear of any unit under it.
                self._pen.text(
                    self._at(x, unit["y"]), str(unit["number"] - 1), COLOURS["text"], font,
                    "mm", stroke_width=_OVERSAMPLING, stroke_fill=COLOURS["page"],
                )  # fmt: skip

    def _draw_unit(self, unit: Unit) -> Box:
        look = self._scene.looks.of(unit["unit_type"], unit["alliance"], unit["radius"])
        (x, y), (wide, high) = self._at(unit["x"], unit["y"]), SHAPES[look.shape]
        radius = max(unit["radius"] * self._scale, _SMALLEST_RADIUS)
        body = x - wide * radius, y - high * radius, x + wide * radius, y + high * radius
        outline = COLOURS["selected" if unit["selected"] else "page"]
        is_neutral = unit["alliance"] == PlayerRelative.NEUTRAL
        share = 1 if is_neutral else unit["built"] if unit["built"] < 1 else unit["health"]
        draw_body(self._pen, body, look, share, outline, self._edge)
        return body

    def _draw_gauges(self, unit: Unit, body: Box) -> None:
        left, top, right, _ = body
        thickness = max(0.2 * self._scale, 3 * _OVERSAMPLING)
        for row, (colour, share) in enumerate(_gauges_of(unit)):
            y = top - (0.8 * row + 1) * thickness
            draw_gauge(self._pen, (left, y, right, y + thickness), COLOURS[colour], share)

    def _draw_clicks(self, moment: Moment) -> None:
        points = [self._at(*click) for click in clicks_of(moment, self._interface)]
        if len(points) == 2:
            corners = *np.min(points, axis=0), *np.max(points, axis=0)
            self._pen.rectangle(corners, None, COLOURS["click"], 3)
        elif points:
            draw_crosshair(self._pen, *points[0], self._size[0] / 55, 3)


def _gauges_of(unit: Unit) -> list[tuple[str, float]]:
    """Each one's colour and share, from the lowest up."""
    if unit["alliance"] == PlayerRelative.NEUTRAL:
        return []
    if unit["built"] < 1:
        return [("built", unit["built"])]
    health, shields = unit["health"], unit["shields"] if unit["has_shields"] else 1
    is_hurt = min(health, shields) < 1
    gauges = [("energy", unit["energy"])] * unit["has_energy"]
    gauges += [("wounded" if health < WOUNDED_BELOW else "health", health)] * is_hurt
    return gauges + [("shields", shields)] * (is_hurt and unit["has_shields"])


class Captions:
    """The text around the field: title and score above, legend and action below."""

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
        self, field: Image.Image, above: tuple[str, str], below: tuple[str, str], scene: Scene
    ) -> Image.Image:
        """Returns `field` with captions. `above` and `below` each hold a left and a right text."""
        self._update_legend(scene)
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

    def _update_legend(self, scene: Scene) -> None:
        sides, marks = scene.looks.by_side(), scene.marks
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


def draw_body(pen: Pen, box: Box, look: Look, share: float, outline: str, edge: int) -> None:
    """Draws a unit, with the lowest `share` of it bright and the rest dark. `box` is in pixels."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    dark = tuple(round(DRAINED * part) for part in ImageColor.getrgb(look.colour))
    if look.shape == "ring":
        pen.ellipse(box, None, look.colour, 2 * edge)
    elif look.shape == "gem":
        pen.polygon([(x, top), (right, y), (x, bottom), (left, y)], look.colour)
    elif look.shape == "disc":
        pen.ellipse(box, dark if share < 1 else look.colour)
        if 0 < share < 1:
            # Not `chord`, which at some angles draws a streak to the picture's edge.
            reach, wide, high = math.acos(1 - 2 * share), right - x - 0.5, bottom - y - 0.5
            angles = (reach * step / 12 for step in range(-12, 13))
            rim = [(x + wide * math.sin(a), y + high * math.cos(a)) for a in angles]
            pen.polygon(rim, look.colour)
        pen.ellipse(box, None, outline, edge)
    else:
        pen.rectangle(box, dark)
        pen.rectangle((left, bottom - min(share, 1) * (bottom - top), right, bottom), look.colour)
        pen.rectangle(box, None, outline, edge)


def draw_line(pen: Pen, start: Point, end: Point, colour: str, width: int, dashed: bool) -> None:
    """Draws a line between two pixels."""
    pieces = math.ceil(math.dist(start, end) / _DASH) if dashed else 1
    points = np.linspace(start, end, pieces + 1).tolist()
    for first, second in zip(points[::2], points[1::2], strict=False):
        pen.line([*first, *second], colour, width)


def draw_gauge(pen: Pen, box: Box, colour: str, share: float) -> None:
    """Draws a bar that is filled to `share`, framed in black so that it stands out."""
    left, top, right, bottom = box
    frame = (bottom - top) / 5
    pen.rectangle((left - frame, top, right + frame, bottom), COLOURS["gauge"])
    end = left + max(share * (right - left), frame)
    pen.rectangle((left, top + frame, end, bottom - frame), colour)


def draw_crosshair(pen: Pen, x: float, y: float, arm: float, width: int) -> None:
    """Draws the mark of a click at the pixel (x, y)."""
    ring = 0.7 * arm
    pen.ellipse((x - ring, y - ring, x + ring, y + ring), None, COLOURS["click"], width)
    for across, down in ((arm, 0), (-arm, 0), (0, arm), (0, -arm)):
        ends = [(x + 0.45 * across, y + 0.45 * down), (x + across, y + down)]
        pen.line(ends, COLOURS["click"], width)


def icon_of(what: Look | str, size: int) -> Image.Image:
    """Returns the legend's icon for a look, or for a mark by its name."""
    picture = Image.new("RGB", (64, 64), COLOURS["page"])
    pen, box = ImageDraw.Draw(picture), (6, 6, 58, 58)
    if isinstance(what, Look):
        draw_body(pen, (2, 18, 62, 46) if what.shape == "slab" else box, what, 1, what.colour, 3)
    elif what == "selected":
        pen.ellipse(box, None, COLOURS[what], 7)
    elif what in LINES:
        pen.line((4, 56, 60, 8), COLOURS[what], 7)
    elif what == "guess":
        draw_line(pen, (4, 56), (60, 8), COLOURS["enemy_shot"], 7, dashed=True)
    elif what == "click":
        draw_crosshair(pen, 32, 32, 32, 5)
    elif what in ("box", "camera"):
        pen.rectangle(box, None, COLOURS[what.replace("box", "click")], 7 if what == "box" else 3)
    elif what in TERRAIN.values():
        pen.rectangle(box, COLOURS[what], COLOURS["faint"], 2)
    elif what == "fog":
        pen.rectangle(box, None, COLOURS["ground"], 7)
    else:
        pen.rectangle((0, 20, 63, 44), COLOURS["gauge"], COLOURS["faint"], 2)
        pen.rectangle((0, 20, 42, 44), COLOURS[what])
    return picture.resize((size, size), Image.Resampling.BOX)
