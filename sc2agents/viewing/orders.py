"""Works out the lines of a frame: whom each unit attacks or heals, or where it goes.

A `View` holds the orders of the step before it. A frame shows what the agent does next, so its
lines must be those of the step after it.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.sim.teams.tables import FIRST_MOVE, FIRST_TARGET, MOVES
from sc2agents.spec.view import Agents, Moment, View

Units = NDArray[np.void]

LINES = ("", "order", "shot", "enemy_shot", "heal")  # Each is a colour, and a mark in the legend.
_ORDER_FIELDS = ["target", "goal_x", "goal_y", "firing"]
_MOVE_LENGTH = 2.0  # World units, as in SMAC.
# For guesses. The gaps are between the units' edges, in world units.
_LONGEST_SHOT, _LONGEST_HEAL = 7.5, 5.0
_WIDEST_AIM = 0.1  # Radians.


def looking_ahead(moments: Sequence[Moment]) -> list[Moment]:
    """Returns an episode in which each unit has the order that it follows in the coming step."""
    result = []
    for moment, following in pairwise(moments):
        units, later = moment.view.units.copy(), _later(moment.view.units, following.view.units)
        # The order against a unit that dies in this step is gone by the next view.
        finishes = np.isin(units["target"], units["tag"][later["health"] == 0])
        units[_ORDER_FIELDS] = np.where(finishes, units, later)[_ORDER_FIELDS]
        if moment.agents:
            _follow_actions(units, moment.agents)
        if not moment.view.has_enemy_orders:
            _guess_attacks(units, later)
            _guess_heals(units, later)
        result.append(_with_units(moment, units))
    ending = moments[-1].view.units.copy()
    ending[_ORDER_FIELDS] = 0
    return [*result, _with_units(moments[-1], ending)]


def lines_of(view: View) -> NDArray[np.intp]:
    """Returns the kind of each unit's line, as an index of `LINES`."""
    units = view.units
    targets, has_target = _lookup(units, units["target"])
    is_enemy, at_enemy = (each["alliance"] == PlayerRelative.ENEMY for each in (units, targets))
    fights = has_target & (is_enemy != at_enemy) & (targets["alliance"] != PlayerRelative.NEUTRAL)
    # In a team task, only a healer has a friend as its target.
    can_heal = (units["number"] > 0) | (units["has_energy"] & (targets["health"] < 1))
    kinds = {
        "heal": has_target & can_heal & (units["alliance"] == targets["alliance"]),
        "enemy_shot": fights & is_enemy,
        "shot": fights,
        "order": has_target | (units["goal_x"] > 0),
    }
    return np.select(list(kinds.values()), [LINES.index(kind) for kind in kinds])


def _with_units(moment: Moment, units: Units) -> Moment:
    return moment._replace(view=moment.view._replace(units=units))


def _lookup(units: Units, tags: NDArray[np.uint32]) -> tuple[Units, NDArray[np.bool_]]:
    """Returns the unit with each tag, and whether there is one. If not, its row is zeros."""
    rows = {tag: row for row, tag in enumerate(units["tag"].tolist())}
    found = np.array([rows.get(tag, -1) for tag in tags.tolist()], int)
    return np.concatenate([units, np.zeros(1, units.dtype)])[found], found >= 0


def _later(units: Units, following: Units) -> Units:
    """Returns the same units as they are a step later. One that is gone has no health left."""
    later, is_there = _lookup(following, units["tag"])
    later[~is_there] = units[~is_there]
    for vital in ("health", "shields"):
        later[vital][~is_there] = 0
    return later


def _follow_actions(units: Units, agents: Agents) -> None:
    """Gives each agent the order that it chose, even one that is over before the next view."""
    numbered = units[units["number"] > 0][["alliance", "number", "tag"]].tolist()
    tags = {(alliance, number - 1): tag for alliance, number, tag in numbered}
    for row in np.flatnonzero((units["alliance"] == PlayerRelative.SELF) & (units["number"] > 0)):
        unit = units[row]
        agent = unit["number"] - 1
        action = int(agents.actions[agent])
        unit["goal_x"] = unit["goal_y"] = unit["target"] = 0
        if action >= FIRST_TARGET:
            side = PlayerRelative.SELF if agents.heals[agent] else PlayerRelative.ENEMY
            unit["target"] = tags.get((side, action - FIRST_TARGET), 0)
        elif action >= FIRST_MOVE:
            right, up = MOVES[action - FIRST_MOVE]
            unit["goal_x"] = unit["x"] + _MOVE_LENGTH * right
            unit["goal_y"] = unit["y"] + _MOVE_LENGTH * up


def _guess_attacks(units: Units, later: Units) -> None:
    """An enemy is taken to attack the unit in its reach that it faces most squarely."""
    is_enemy = (units["alliance"] == PlayerRelative.ENEMY) & ~_spends_energy(units, later)
    enemies, own = later[is_enemy], later[units["alliance"] == PlayerRelative.SELF]
    gaps, bearings = _gaps_and_bearings(enemies, own)
    aims = np.abs(np.angle(np.exp(1j * (bearings - enemies["facing"][:, None]))))
    suits = (gaps < _LONGEST_SHOT) & (aims < _WIDEST_AIM)
    units["target"][is_enemy] = _best_tags(own, np.where(suits, aims, np.inf))
    units["firing"][is_enemy] = True


def _guess_heals(units: Units, later: Units) -> None:
    """An enemy that spends energy is taken to heal whoever in its reach gains the most health.

    A patient under fire gains none, so failing that it is the one with the least.
    """
    is_enemy = units["alliance"] == PlayerRelative.ENEMY
    is_healer, gains = is_enemy & _spends_energy(units, later), later["health"] - units["health"]
    is_patient = is_enemy & ~is_healer & (np.minimum(units["health"], later["health"]) < 1)
    gaps, _ = _gaps_and_bearings(later[is_healer], later[is_patient])
    ranks = np.where(gains > 0, -gains, later["health"])[is_patient]
    costs = np.where(gaps < _LONGEST_HEAL, ranks, np.inf)
    units["target"][is_healer] = _best_tags(later[is_patient], costs)


def _spends_energy(units: Units, later: Units) -> NDArray[np.bool_]:
    return np.asarray(later["energy"] < units["energy"])


def _gaps_and_bearings(starts: Units, ends: Units) -> tuple[NDArray[np.floating], ...]:
    """Returns the gaps between edges, and the angles from east. Both are [start, end]."""
    right, up = (ends[axis] - starts[axis][:, None] for axis in "xy")
    return np.hypot(right, up) - ends["radius"] - starts["radius"][:, None], np.arctan2(up, right)


def _best_tags(candidates: Units, costs: NDArray[np.floating]) -> NDArray[np.uint32]:
    """Returns the cheapest candidate's tag for each row of `costs`, or 0 if all are infinite."""
    nobody = np.full((len(costs), 1), np.finfo(np.float32).max)
    best = np.hstack([costs, nobody]).argmin(axis=1)
    return np.asarray(np.append(candidates["tag"], 0)[best], np.uint32)
