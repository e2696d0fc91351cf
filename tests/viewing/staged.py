"""Recordings that a test lays out unit by unit, with no game."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sc2agents.evaluation.recordings import Recording, Tape
from sc2agents.spec.agent import Thought
from sc2agents.spec.view import UNIT, Ground, Moment, View
from sc2agents.viewing.looks import COLOURS

SAMPLE = Path(__file__).parent.parent / "samples" / "recording-1.sc2rec"
INTERFACE = Recording.load(SAMPLE).interface
OWN, NEUTRAL, ENEMY = 1, 3, 4
MARINE, SCV, REFINERY, BARRACKS, ROACH = 48, 45, 20, 21, 110
AREA = (22.0, 44.0, 20.0, 36.0)  # The screen covers x from 21 to 45, and y from 13 to 37.


def unit(tag, unit_type=MARINE, alliance=OWN, **fields):
    row = np.zeros((), UNIT)
    usual = {"x": 33, "y": 28, "radius": 0.5, "health": 1, "built": 1}
    for name, value in (usual | fields).items():
        row[name] = value
    row["tag"], row["unit_type"], row["alliance"] = tag, unit_type, alliance
    return row


def views(*steps, area=AREA, sight=None, **lasting):
    sight = np.full((64, 64), 2, np.uint8) if sight is None else sight
    return [
        View(8 * step, 0.0, (33.0, 25.0), area, sight, np.array(units, UNIT), **lasting)
        for step, units in enumerate(steps)
    ]


def recording(seen, click=None, hot=None):
    """At every step it clicks the pixel `click`, and might have clicked `hot`."""
    tape, rows = Tape(INTERFACE), INTERFACE.actions.rows
    action = (rows(1, "Move_screen", screen=click) if click else rows(1))[0]
    observation = {key: np.zeros(*array) for key, array in INTERFACE.arrays.items()}
    thought = None
    if hot:
        heat = np.zeros(INTERFACE.screen_size.pixels, np.float32)
        heat[INTERFACE.screen_size.flatten(*hot)] = 1
        thought = Thought("probability", ["Move_screen"], np.ones(1, np.float32), 0.0, heat)
    for view in seen:
        tape.add(observation, Moment(view, action), thought)
    return tape.finish("Staged", "simulator", "a test")


def with_arrays(recorded, **arrays):
    return replace(recorded, arrays=recorded.arrays | arrays)


def crowd():
    """A wounded Roach, with a smaller and a larger neighbour right where its gauge is."""
    return [
        unit(1, ROACH, ENEMY, radius=0.625, health=0.4),
        unit(2, y=28.7, radius=0.375),
        unit(3, 7777, ENEMY, x=32.4, y=29, radius=0.9),
    ]


def skirmish():
    """A wall in the upper left, a plateau in the lower right, and a type of the scenario's own."""
    ground = np.zeros((64, 64), np.uint8)
    ground[32:35, 24:28], ground[21:27, 36:43] = Ground.WALL, Ground.CLIFF
    ground[22:26, 37:42], ground[23:25, 36] = Ground.HIGH, Ground.RAMP
    units = [
        unit(1, 7777, ENEMY, has_shields=True, shields=0.5),
        unit(2, 54, x=28, radius=0.75, has_energy=True, energy=0.5, flying=True),
    ]
    return recording(views(units, units[1:], ground=ground, names={7777: "Boss"}))


def check_skirmish(picture):
    wall, cliff = (pixels_of(picture, COLOURS[kind], 0).mean(axis=0) for kind in ("wall", "cliff"))
    assert (wall < cliff - 100).all()
    energy, shields = (pixels_of(picture, COLOURS[kind], 8) for kind in ("energy", "shields"))
    assert energy[:, 0].max() < shields[:, 0].min()


def pixels_of(picture, colour, tolerance=24):
    """The (x, y) of those that have nearly this colour."""
    wanted = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(int)
    near = np.abs(np.asarray(picture.convert("RGB")) - wanted).max(axis=2) <= tolerance
    return np.argwhere(near)[:, ::-1]
