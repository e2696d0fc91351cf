"""The recorded DefeatRoaches battle, played again with its orders."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.fidelity import recordings
from benchmarks.fidelity.rows import Row, below, fitted, near
from benchmarks.fidelity.stage import Kind, Stage, kind_of
from sc2agents.sim.abilities import COMMAND_OF_ABILITY, general_ability

STEP = 8
SEEDS = 20  # The recording does not hold scan phases or the weapons' jitter.


class Replay:
    """Starts from a recorded frame. The Roaches' targets and cooldowns are not in it."""

    def __init__(self, frame: Any, seed: int) -> None:
        self.stage, recorded = Stage("DefeatRoaches", seed), frame.observation.raw_data.units
        self.by_tag = {
            unit.tag: self.stage.add(
                kind_of(unit.unit_type),
                unit.pos.x,
                unit.pos.y,
                unit.owner,
                health=unit.health,
                cooldown=unit.weapon_cooldown,
                facing_x=math.cos(unit.facing),
                facing_y=math.sin(unit.facing),
            )
            for unit in recorded
        }
        for unit in recorded:
            for order in unit.orders[:1]:
                self._order([unit.tag], order)

    def _order(self, tags: list[int], order: Any) -> None:
        point = order.target_world_space_pos
        target = (
            self.by_tag.get(order.target_unit_tag) if order.target_unit_tag else (point.x, point.y)
        )
        if isinstance(target, tuple) or (target is not None and target["alive"]):
            units = [self.by_tag[tag] for tag in tags if self.by_tag[tag]["alive"]]
            self.stage.order(units, COMMAND_OF_ABILITY[general_ability(order.ability_id)], target)

    def step_to(self, frame: Any) -> None:
        """A frame lists the actions that led to it."""
        for action in frame.actions:
            if action.action_raw.HasField("unit_command"):
                self._order(
                    action.action_raw.unit_command.unit_tags, action.action_raw.unit_command
                )
        self.stage.run(STEP)


def _position_errors(before: Any, after: Any, seed: int) -> Iterator[float]:
    replay = Replay(before, seed)
    replay.step_to(after)
    started = {unit.tag: (unit.pos.x, unit.pos.y) for unit in before.observation.raw_data.units}
    for unit in after.observation.raw_data.units:
        ours, real = replay.by_tag[unit.tag], (unit.pos.x, unit.pos.y)
        if real != started[unit.tag]:
            yield math.dist(real, (ours["x"], ours["y"]))


def _length(episode: list[Any], seed: int) -> int:
    replay = Replay(episode[0], seed)
    for step, frame in enumerate(itertools.chain(episode[1:], [type(episode[0])()] * 200), 2):
        replay.step_to(frame)
        if not (replay.stage.all(Kind.Marine) and replay.stage.all(Kind.Roach)):
            return step * STEP
    return 1920


def recorded_battle() -> Iterator[Row]:
    frames = recordings.roach_frames()
    steps = [(a, b) for a, b in itertools.pairwise(frames) if not a.player_result]
    errors = [
        error for seed in range(3) for step in steps for error in _position_errors(*step, seed)
    ]
    episode = frames[: next(index for index, frame in enumerate(frames) if frame.player_result) + 1]
    lengths = [_length(episode, seed) for seed in range(SEEDS)]
    stepped = "DefeatRoaches, 8 loops from each recorded state: median position error"
    whole = f"That battle replayed whole: loops, median of {SEEDS} seeds"
    yield from fitted(
        below(stepped, np.median(errors), 0.15),
        below("The same: 90th percentile", np.percentile(errors, 90), 0.6),
        near(whole, episode[-1].observation.game_loop, np.median(lengths), 0.2),
    )
