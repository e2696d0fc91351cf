"""The shapes that a video's field and its legend share. Positions are pixels."""

import math

from PIL import Image, ImageColor, ImageDraw

from sc2agents.viewing.looks import COLOURS, DRAINED, TERRAIN, Look

Box = tuple[float, float, float, float]  # Left, top, right and bottom.
Pen = ImageDraw.ImageDraw


def draw_body(pen: Pen, box: Box, look: Look, share: float, outline: str, edge: int) -> None:
    """Only the lowest `share` of it is bright, as of a vessel that drains."""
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


def draw_gauge(pen: Pen, box: Box, colour: str, share: float) -> None:
    """Framed in black, so that it stands out from whatever is under it."""
    left, top, right, bottom = box
    frame = (bottom - top) / 5
    pen.rectangle((left - frame, top, right + frame, bottom), COLOURS["gauge"])
    end = left + max(share * (right - left), frame)
    pen.rectangle((left, top + frame, end, bottom - frame), colour)


def draw_crosshair(pen: Pen, x: float, y: float, arm: float, width: int) -> None:
    ring = 0.7 * arm
    pen.ellipse((x - ring, y - ring, x + ring, y + ring), None, COLOURS["click"], width)
    for across, down in ((arm, 0), (-arm, 0), (0, arm), (0, -arm)):
        ends = [(x + 0.45 * across, y + 0.45 * down), (x + across, y + down)]
        pen.line(ends, COLOURS["click"], width)


def icon_of(what: Look | str, size: int) -> Image.Image:
    """A look, or a mark by its name, as a legend shows it."""
    picture = Image.new("RGB", (64, 64), COLOURS["page"])
    pen, box = ImageDraw.Draw(picture), (6, 6, 58, 58)
    if isinstance(what, Look):
        draw_body(pen, (2, 18, 62, 46) if what.shape == "slab" else box, what, 1, what.colour, 3)
    elif what == "selected":
        pen.ellipse(box, None, COLOURS[what], 7)
    elif what in ("order", "shot"):
        pen.line((4, 56, 60, 8), COLOURS[what], 7)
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
