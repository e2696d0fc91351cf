"""Builds the viewer: one HTML file that holds a recording and needs nothing else."""

import base64
import gzip
import json
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import Player

from sc2agents.evaluation.recordings import Recording
from sc2agents.spec.view import Area, Moment
from sc2agents.viewing import looks
from sc2agents.viewing.scene import (
    MARKS,
    Scene,
    clicks_of,
    describe_action,
    events_of,
    image_area,
    union,
)

_HUNDREDTHS = (
    "x",
    "y",
    "radius",
    "facing",
    "health",
    "built",
    "goal_x",
    "goal_y",
    "shields",
    "energy",
)
_WHOLE = ("alliance", "selected", "firing", "has_shields", "has_energy", "flying", "number")
_MOST_CHOICES = 12
_FAINTEST_HEAT = 16  # Of 255. Less is not drawn, and needs no room.
_SCRIPTS = ("drawing", "field", "panels", "layers", "timeline", "player")


def page_of(recording: Recording) -> str:
    """Returns the HTML of a page that plays the recording, with no need of a network."""
    # With no "<" in it, no name can end the element that holds it.
    data = json.dumps(_content(recording), separators=(",", ":")).replace("<", "\\u003c")
    folder = resources.files(__package__) / "page"
    style, page = ((folder / name).read_text("utf-8") for name in ("viewer.css", "viewer.html"))
    script = "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return page.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script).replace("/*DATA*/", data)


def _packed(array: NDArray[Any], dtype: str) -> dict[str, Any]:
    packed = gzip.compress(np.ascontiguousarray(array, dtype).tobytes(), 6, mtime=0)
    return {"type": dtype, "shape": array.shape, "gzip": base64.b64encode(packed).decode()}


def _content(recording: Recording) -> dict[str, Any]:
    """Returns all that the page's scripts read, as JSON values."""
    arrays, interface, moments = recording.arrays, recording.interface, recording.moments()
    scene = Scene(interface)
    scene.add(moments)
    columns, styles = _unit_columns(arrays["units"], scene.looks)
    rows = zip(
        moments, arrays["unit_counts"].cumsum().tolist(), arrays["player"].tolist(), strict=True
    )
    frames = [_frame(recording, *row) for row in rows]
    packed = {
        "units": _packed(np.array(list(columns.values())), "<i4"),
        "sight": _packed(arrays["sight"], "u1"),
        **{image: _packed(arrays[image], "<i2") for image in ("screen", "minimap")},
    }
    if "ground" in arrays:
        packed["ground"] = _packed(arrays["ground"], "u1")
    content = {
        name: getattr(recording, name) for name in ("map", "game", "player", "area", "measure")
    }
    marks, hot = {mark: MARKS[mark][1] for mark in scene.marks}, []
    if recording.measure:
        kept = _main_choices(arrays["weights"])
        packed["weights"] = _packed(arrays["weights"][:, kept], "<f4")
        packed["values"] = _packed(arrays["values"], "<f4")
        content["choices"] = [recording.choices[index] for index in kept]
        heat = arrays["heat"] * (arrays["heat"] >= _FAINTEST_HEAT)
        if hot := _hot_areas(heat, [frame["heatArea"] for frame in frames]):
            packed["heat"], marks["heat"] = _packed(heat, "u1"), "Where it might click"
    return content | {
        "extent": list(map(float, union(scene.extent, *hot))),
        "frames": frames,
        "events": [event._asdict() for event in events_of([each.view for each in moments])],
        "arrays": packed,
        "columns": {name: 100 if name in _HUNDREDTHS else 1 for name in columns},
        "looks": [look._asdict() for look in styles],
        "sides": {
            side: [look._asdict() for look in listed]
            for side, listed in scene.looks.by_side().items()
        },
        "marks": marks,
        "colours": looks.COLOURS,
        "shapes": looks.SHAPES,
        "terrain": {int(kind): mark for kind, mark in looks.TERRAIN.items()},
        "fog": looks.FOG_OPACITY,
        "drained": looks.DRAINED,
        "woundedBelow": looks.WOUNDED_BELOW,
        "layers": {"screen": interface.screen_layers, "minimap": interface.minimap_layers},
    }


def _hot_areas(heat: NDArray[np.uint8], covered: list[Area]) -> list[Area]:
    """Returns the area that each non-empty heat map shades. `heat` is [frame, y, x]."""
    areas = []
    for shades, (left, right, _, top) in zip(heat, covered, strict=False):
        (rows, columns), pixel = shades.nonzero(), (right - left) / shades.shape[1]
        if len(rows):
            across = left + columns.min() * pixel, left + (columns.max() + 1) * pixel
            areas.append((*across, top - (rows.max() + 1) * pixel, top - rows.min() * pixel))
    return areas


def _main_choices(weights: NDArray[np.float16]) -> list[int]:
    """Returns the functions that ever rank highest. `weights` is [frame, function]."""
    return sorted(np.argsort(-weights.max(axis=0), kind="stable")[:_MOST_CHOICES].tolist())


def _frame(
    recording: Recording, moment: Moment, units_end: int, player: list[int]
) -> dict[str, Any]:
    view, interface = moment.view, recording.interface
    clicked = next(iter(interface.actions.points_of(moment.action)), "screen")
    stocks = ("minerals", "vespene", "food_used", "food_cap")
    return {
        "loop": int(view.loop),
        "score": round(float(view.score), 2),
        "unitsEnd": units_end,
        "action": describe_action(moment, interface),
        "clicks": np.round(clicks_of(moment, interface), 2).tolist(),
        "screenArea": np.round(image_area(view, interface, "screen"), 2).tolist(),
        "heatArea": np.round(image_area(view, interface, clicked), 2).tolist(),
        "stocks": [player[Player[name]] for name in stocks],
    }


def _unit_columns(
    units: NDArray[np.void], given: looks.Looks
) -> tuple[dict[str, NDArray[Any]], list[looks.Look]]:
    """Column by column compresses best. Tags and types become small indices."""
    _, ids = np.unique(np.concatenate([[0], units["tag"], units["target"]]), return_inverse=True)
    kinds = units["unit_type"].astype(np.int64) << 8 | units["alliance"]
    _, examples, look = np.unique(kinds, return_index=True, return_inverse=True)
    columns = {"id": ids[1 : len(units) + 1], "target": ids[len(units) + 1 :], "look": look}
    columns |= {name: units[name] for name in _WHOLE}
    columns |= {name: np.rint(100 * units[name]) for name in _HUNDREDTHS}
    described = units[examples][["unit_type", "alliance", "radius"]].tolist()
    return columns, [given.of(*kind) for kind in described]
