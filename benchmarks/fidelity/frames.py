"""Recorded frames, redrawn from their units."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.fidelity import recordings
from benchmarks.fidelity.rows import Row, fitted
from benchmarks.fidelity.stage import TYPES, Kind, Stage, kind_of
from sc2agents.sim.enums import Task
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Observation

COVER_TOLERANCE = 2  # Of 16, in `unit_density_aa`.
# On BuildMarines a unit's place is known only to the pixel, and half a pixel's shift changes
# the cover of an edge pixel by up to 8.
COVER_TOLERANCE_FROM_PIXELS = 8
# Which unit covers which follows their tags, and these frames have none. These ages fit them best.
_AGE = (
    Kind.MineralField,
    Kind.CommandCenter,
    Kind.SupplyDepot,
    Kind.SCV,
    Kind.Barracks,
    Kind.Marine,
)
_LAYERS = {"screen": ALL_SCREEN_LAYERS, "minimap": ALL_MINIMAP_LAYERS}

Pair = tuple[dict[str, Any], Observation]  # As recorded, and as redrawn.


def _roach_pairs() -> Iterator[Pair]:
    from pysc2.lib import features

    dimensions = features.Dimensions(84, 64)
    reader = features.Features(features.AgentInterfaceFormat(feature_dimensions=dimensions))
    for frame in recordings.roach_frames():
        stage = Stage("DefeatRoaches")
        stage.run(1)
        for unit in sorted(frame.observation.raw_data.units, key=lambda unit: unit.tag):
            kind = kind_of(unit.unit_type)
            stage.add(
                kind,
                unit.pos.x,
                unit.pos.y,
                unit.owner,
                health=unit.health,
                selected=unit.is_selected,
            )
        seen = reader.transform_obs(frame)
        # That version of the game had the first 17 and the first 7 layers.
        seen["feature_screen"] = seen["feature_screen"][:17]
        seen["feature_minimap"] = seen["feature_minimap"][:7]
        yield seen, stage.observe()


def _marine_pairs() -> Iterator[Pair]:
    from pysc2.lib.features import FeatureUnit, Player

    for frame in recordings.marine_frames():
        stage = Stage("BuildMarines")
        stage.run(1)
        stage.game["minerals"] = frame["player"][Player.minerals]
        rows = [
            dict(zip(FeatureUnit.__members__, row, strict=False)) for row in frame["feature_units"]
        ]
        for row in sorted(rows, key=lambda row: _AGE.index(kind_of(row["unit_type"]))):
            kind = kind_of(row["unit_type"])
            x = stage.game["camera_x"] + (row["x"] + 0.5 - 42) / 3.5
            y = stage.game["camera_y"] - (row["y"] + 0.5 - 42) / 3.5
            unit = stage.add(
                kind, x, y, int(row["owner"]), health=row["health"], selected=row["is_selected"]
            )
            unit["finished"] = row["build_progress"] == 100
            if row["order_length"] and TYPES["speed"][kind]:
                unit["order"]["task"] = Task.MOVE
        yield frame, stage.observe()


def _agreement(pairs: list[Pair], cover_tolerance: int) -> dict[str, float]:
    """By layer: the share of equal pixels among those that either picture occupies."""
    shares = {}
    for key, names in _LAYERS.items():
        real = np.array([recorded[f"feature_{key}"] for recorded, _ in pairs])
        ours = np.array([redrawn[key] for _, redrawn in pairs])
        for index, name in enumerate(names[: real.shape[1]]):
            occupied = (real[:, index] != 0) | (ours[:, index] != 0)
            tolerance = cover_tolerance if name == "unit_density_aa" else 0
            if occupied.any():
                equal = np.abs(real[:, index] - ours[:, index]) <= tolerance
                shares[f"{key} {name}"] = float(equal[occupied].mean())
    return shares


def _rows(name: str, pairs: list[Pair], least: float, cover_tolerance: int) -> Iterator[Row]:
    shares = _agreement(pairs, cover_tolerance)
    cover = shares.pop("screen unit_density_aa")
    worst = min(shares, key=shares.__getitem__)
    figures = {
        f"equal pixels in the worst of {len(shares)} occupied layers ({worst})": shares[worst],
        f"`unit_density_aa` within {cover_tolerance} of 16": cover,
    }
    for what, share in figures.items():
        yield Row(
            f"{name} frames: {what}", "100%", f"{share:.1%}", f"{least:.0%} or more", share >= least
        )
    same = sum(
        set(real["available_actions"]) == set(ours["available"].nonzero()[0])
        for real, ours in pairs
    )
    yield Row(
        f"{name} frames with the same available functions",
        str(len(pairs)),
        str(same),
        "all",
        same == len(pairs),
    )


def redrawn_frames() -> Iterator[Row]:
    yield from fitted(
        *_rows("DefeatRoaches", list(_roach_pairs()), 0.99, COVER_TOLERANCE),
        *_rows("BuildMarines", list(_marine_pairs()), 0.90, COVER_TOLERANCE_FROM_PIXELS),
    )
