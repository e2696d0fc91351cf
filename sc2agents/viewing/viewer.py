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
from sc2agents.spec.view import Moment
from sc2agents.viewing import looks
from sc2agents.viewing.clicks import clicks_of, image_area, in_words

_HUNDREDTHS = ("x", "y", "radius", "facing", "health", "built", "goal_x", "goal_y")
_MOST_CHOICES = 12


def page_of(recording: Recording) -> str:
    # With no "<" in it, no name can end the element that holds it.
    data = json.dumps(_content(recording), separators=(",", ":")).replace("<", "\\u003c")
    folder = resources.files(__package__) / "page"
    style, page = ((folder / name).read_text("utf-8") for name in ("viewer.css", "viewer.html"))
    script = "".join(
        (folder / f"{name}.js").read_text("utf-8") for name in ("field", "panels", "player")
    )
    return page.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script).replace("/*DATA*/", data)


def _packed(array: NDArray[Any], dtype: str) -> dict[str, Any]:
    packed = gzip.compress(np.ascontiguousarray(array, dtype).tobytes(), 6, mtime=0)
    return {"type": dtype, "shape": array.shape, "gzip": base64.b64encode(packed).decode()}


def _content(recording: Recording) -> dict[str, Any]:
    arrays, interface, moments = recording.arrays, recording.interface, recording.moments()
    columns, table, styles = _unit_table(arrays["units"])
    packed = {
        "units": _packed(table, "<i2"),
        "sight": _packed(arrays["sight"], "u1"),
        **{image: _packed(arrays[image], "<i2") for image in ("screen", "minimap")},
    }
    content = {
        name: getattr(recording, name) for name in ("map", "game", "player", "area", "measure")
    }
    if recording.measure:
        kept = _main_choices(arrays["weights"])
        packed["weights"] = _packed(arrays["weights"][:, kept], "<f4")
        packed |= {
            "values": _packed(arrays["values"], "<f4"),
            "heat": _packed(arrays["heat"], "u1"),
        }
        content["choices"] = [recording.choices[index] for index in kept]
    rows = zip(
        moments, arrays["unit_counts"].cumsum().tolist(), arrays["player"].tolist(), strict=True
    )
    return content | {
        "frames": [_frame(recording, *row) for row in rows],
        "arrays": packed,
        "columns": columns,
        "looks": styles,
        "colours": looks.COLOURS,
        "fog": looks.FOG_OPACITY,
        "layers": {"screen": interface.screen_layers, "minimap": interface.minimap_layers},
    }


def _main_choices(weights: NDArray[np.float16]) -> list[int]:
    """Of hundreds of functions, those that ever rank highest."""
    return sorted(np.argsort(-weights.max(axis=0), kind="stable")[:_MOST_CHOICES].tolist())


def _frame(
    recording: Recording, moment: Moment, units_end: int, player: list[int]
) -> dict[str, Any]:
    view, interface = moment.view, recording.interface
    clicked = next(iter(interface.actions.points_of(moment.action)), "screen")
    stocks = ("minerals", "vespene", "food_used", "food_cap")
    return {
        "loop": int(view.loop),
        "score": float(view.score),
        "unitsEnd": units_end,
        "action": in_words(moment.action, interface),
        "clicks": np.round(clicks_of(moment, interface), 2).tolist(),
        "screenArea": np.round(image_area(view, interface, "screen"), 2).tolist(),
        "heatArea": np.round(image_area(view, interface, clicked), 2).tolist(),
        "stocks": [player[Player[name]] for name in stocks],
    }


def _unit_table(units: NDArray[np.void]) -> tuple[list[str], NDArray[Any], list[dict[str, str]]]:
    """A row for each column, which compresses best. Tags and types become small indices."""
    _, ids = np.unique([0, *units["tag"], *units["target"]], return_inverse=True)
    kinds, look = np.unique(units[["unit_type", "alliance"]], return_inverse=True)
    columns = {"id": ids[1 : len(units) + 1], "target": ids[len(units) + 1 :], "look": look}
    columns |= {name: units[name] for name in ("alliance", "selected", "firing")}
    columns |= {name: np.rint(100 * units[name]) for name in _HUNDREDTHS}
    styles = [looks.look_of(*kind)._asdict() for kind in kinds.tolist()]
    return list(columns), np.array(list(columns.values())), styles
