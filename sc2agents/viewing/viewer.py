"""Builds the viewer: one HTML file that holds recordings and needs nothing else."""

import base64
import gzip
import json
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import Player, PlayerRelative

from sc2agents.errors import UsageError, warn
from sc2agents.evaluation.recordings import Recording, series_of
from sc2agents.spec.view import PLAIN_ACTIONS, Area, Moment, View
from sc2agents.viewing import looks
from sc2agents.viewing.orders import LINES, lines_of, looking_ahead
from sc2agents.viewing.scene import (
    MARKS,
    Scene,
    battle_areas,
    clicks_of,
    deaths_of,
    describe_call,
    events_of,
    image_area,
    union,
)

Json = dict[str, Any]

MOST_EPISODES = 200
MOST_MEGABYTES = 50  # Of the files behind one page, which comes out about as large.
_HUNDREDTHS = (
    "x", "y", "radius", "facing", "health", "built", "goal_x", "goal_y", "shields", "energy",
)  # fmt: skip
_WHOLE = ("alliance", "selected", "firing", "has_shields", "has_energy", "flying", "number")
_MOST_CHOICES = 12
_FAINTEST_HEAT = 16  # Of 255. Less is not drawn, and needs no room.
_SCRIPTS = ("drawing", "lens", "field", "panels", "team", "layers", "timeline", "player")
_STYLE = {
    "colours": looks.COLOURS,
    "shapes": looks.SHAPES,
    "terrain": {int(kind): mark for kind, mark in looks.TERRAIN.items()},
    "fog": looks.FOG_OPACITY,
    "drained": looks.DRAINED,
    "woundedBelow": looks.WOUNDED_BELOW,
    "lines": LINES,
}


def page_of_files(paths: Sequence[Path]) -> str:
    """Returns the page of these files. A single one brings those that were recorded with it."""
    if len(paths) > 1:
        if not _fit_on_a_page(paths):
            raise UsageError(
                f"A page holds up to {MOST_EPISODES} recordings, of {MOST_MEGABYTES} MB in all. "
                "Give fewer."
            )
        return page_of(map(Recording.load, paths))
    series = series_of(paths[0])
    first, shown = series.index(paths[0]), list[int]()
    for index in sorted(range(len(series)), key=lambda index: abs(index - first)):
        if shown and not _fit_on_a_page([series[each] for each in (*shown, index)]):
            warn(f"Only the nearest {len(shown)} of these {len(series)} episodes fit on the page.")
            break
        shown.append(index)
    return page_of((Recording.load(series[index]) for index in sorted(shown)), first - min(shown))


def _fit_on_a_page(paths: Sequence[Path]) -> bool:
    size = sum(path.stat().st_size for path in paths if path.is_file())
    return len(paths) <= MOST_EPISODES and size <= MOST_MEGABYTES * 2**20


def page_of(recordings: Iterable[Recording], first: int = 0) -> str:
    """Returns the HTML of a page that plays the recordings, and opens on the one at `first`."""
    episodes, listed = [], []
    for recording in recordings:
        episodes.append(_as_element("episode", _content(recording)))
        about = {name: getattr(recording, name) for name in ("map", "player", "outcome")}
        listed.append(about | recording.place._asdict() | {"score": round(recording.score, 2)})
    data = _as_element("shared", {"style": _STYLE, "episodes": listed, "first": first})
    folder = resources.files(__package__) / "page"
    style, page = ((folder / name).read_text("utf-8") for name in ("viewer.css", "viewer.html"))
    script = "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    page = page.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script)
    return page.replace("<!--DATA-->", "".join([data, *episodes]))


def _as_element(kind: str, content: Json) -> str:
    # With no "<" in it, no name can end the element that holds it.
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script class="{kind}" type="application/json">{text}</script>\n'


def _packed(array: NDArray[Any], dtype: str) -> Json:
    packed = gzip.compress(np.ascontiguousarray(array, dtype).tobytes(), 6, mtime=0)
    return {"type": dtype, "shape": array.shape, "gzip": base64.b64encode(packed).decode()}


def _content(recording: Recording) -> Json:
    """Returns all that the page's scripts read of an episode, as JSON values."""
    arrays, interface, recorded = recording.arrays, recording.interface, recording.moments()
    moments, scene = looking_ahead(recorded), Scene(interface)
    scene.add(moments)
    views = [moment.view for moment in recorded]
    columns, styles = _unit_columns([moment.view for moment in moments], scene.looks)
    ends, players = arrays["unit_counts"].cumsum().tolist(), arrays["player"].tolist()
    frames = [
        _frame(recording, *row)
        for row in zip(moments, ends, players, battle_areas(views), strict=True)
    ]
    packed = {
        "units": _packed(np.array(list(columns.values())), "<i4"),
        "sight": _packed(arrays["sight"], "u1"),
        **{image: _packed(arrays[image], "<i2") for image in ("screen", "minimap")},
    }
    if "ground" in arrays:
        packed["ground"] = _packed(arrays["ground"], "u1")
    described = ("map", "game", "player", "area", "measure", "parts", "outcome")
    content = {name: getattr(recording, name) for name in described}
    marks, hot = {mark: MARKS[mark][1] for mark in scene.marks}, []
    if deaths := [(step, _id_of(unit["tag"])) for step, unit in deaths_of(views)]:
        marks["death"] = "Died"
    if recording.is_team:
        content["team"] = _team(recording)
        packed |= _team_arrays(arrays)
    if recording.measure:
        weights = arrays["weights"]
        if not recording.is_team:
            kept = _main_choices(weights)
            weights, content["choices"] = weights[:, kept], [recording.choices[i] for i in kept]
        packed["weights"] = _packed(weights, "<f4")
        packed |= {name: _packed(arrays[name], "<f4") for name in ("values", "chances")}
        heat = arrays["heat"] * (arrays["heat"] >= _FAINTEST_HEAT)
        if hot := _hot_areas(heat, [frame["heatArea"] for frame in frames]):
            packed["heat"], marks["heat"] = _packed(heat, "u1"), "Where it might click"
    return content | {
        "extent": list(map(float, union(scene.extent, *hot))),
        "frames": frames,
        "events": [event._asdict() for event in events_of(views)],
        "deaths": [{"step": step, "id": int(unit)} for step, unit in deaths],
        "arrays": packed,
        "columns": {name: 100 if name in _HUNDREDTHS else 1 for name in columns},
        "looks": [look._asdict() for look in styles],
        "sides": {
            side: [look._asdict() for look in listed]
            for side, listed in scene.looks.by_side().items()
        },
        "marks": marks,
        "hasEnemyOrders": recording.has_enemy_orders,
        "layers": {"screen": interface.screen_layers, "minimap": interface.minimap_layers},
    }


def _team(recording: Recording) -> Json:
    """Lists both sides' units by their numbers. One that was never in view is None."""
    units, sides = recording.arrays["units"], {}
    for name, alliance in ("agents", PlayerRelative.SELF), ("enemies", PlayerRelative.ENEMY):
        side = units[(units["alliance"] == alliance) & (units["number"] > 0)]
        ids = dict(zip(side["number"].tolist(), _id_of(side["tag"]).tolist(), strict=True))
        sides[name] = [ids.get(number + 1) for number in range(max(ids, default=0))]
    return sides | {
        "heals": recording.arrays["agent_heals"][0].tolist(),
        "features": recording.features,
        "plainActions": PLAIN_ACTIONS,
    }


def _team_arrays(arrays: dict[str, NDArray[Any]]) -> Json:
    return {
        "actions": _packed(arrays["agent_actions"], "<i2"),
        "available": _packed(arrays["agent_available"], "u1"),
        "ranges": _packed(arrays["agent_ranges"], "<f4"),
        "observations": _packed(np.rint(100.0 * arrays["agent_observations"]), "<i2"),
    }


def _hot_areas(heat: NDArray[np.uint8], covered: list[Area]) -> list[Area]:
    """Returns the area that each non-empty heat map shades. `heat` is [frame, y, x]."""
    areas = []
    for shades, (left, right, bottom, top) in zip(heat, covered, strict=False):
        rows, columns = shades.nonzero()
        if len(rows):
            x = np.linspace(left, right, shades.shape[1] + 1)  # The edges of the pixels.
            y = np.linspace(top, bottom, shades.shape[0] + 1)
            areas.append((x[columns.min()], x[columns.max() + 1], y[rows.max() + 1], y[rows.min()]))
    return areas


def _main_choices(weights: NDArray[np.floating]) -> list[int]:
    """Returns the functions that ever rank highest. `weights` is [frame, function]."""
    return sorted(np.argsort(-weights.max(axis=0), kind="stable")[:_MOST_CHOICES].tolist())


def _frame(
    recording: Recording,
    moment: Moment,
    units_end: int,
    player: list[int],
    battle_area: NDArray[np.float64],
) -> Json:
    view, interface = moment.view, recording.interface
    clicked = next(iter(interface.actions.points_of(moment.action)), "screen")
    stocks = ("minerals", "vespene", "food_used", "food_cap")
    return {
        "loop": int(view.loop),
        "score": round(float(view.score), 2),
        "unitsEnd": units_end,
        "order": "" if recording.is_team else moment.order,
        "call": describe_call(moment, interface),
        "battleArea": battle_area.round(2).tolist(),
        "clicks": np.round(clicks_of(moment, interface), 2).tolist(),
        "screenArea": np.round(image_area(view, interface, "screen"), 2).tolist(),
        "heatArea": np.round(image_area(view, interface, clicked), 2).tolist(),
        "stocks": [player[Player[name]] for name in stocks],
    }


def _id_of(tags: Any) -> Any:
    """Returns tags as the page knows them: its arrays are signed."""
    return tags.astype(np.int32)


def _unit_columns(
    views: Sequence[View], given: looks.Looks
) -> tuple[dict[str, NDArray[Any]], list[looks.Look]]:
    """Column by column compresses best. Types become small indices."""
    units = np.concatenate([view.units for view in views])
    kinds = units["unit_type"].astype(np.int64) << 8 | units["alliance"]
    _, examples, look = np.unique(kinds, return_index=True, return_inverse=True)
    columns = {"id": _id_of(units["tag"]), "target": _id_of(units["target"]), "look": look}
    columns["line"] = np.concatenate([lines_of(view) for view in views])
    columns |= {name: units[name] for name in _WHOLE}
    columns |= {name: np.rint(100 * units[name]) for name in _HUNDREDTHS}
    described = units[examples][["unit_type", "alliance", "radius"]].tolist()
    return columns, [given.of(*kind) for kind in described]
