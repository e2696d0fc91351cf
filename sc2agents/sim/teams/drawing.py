"""SMACv2's distributions of teams and places. Each row of a result follows from its key alone."""

from typing import Any

from sc2agents.sim.jit import entry_point, kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.teams.tables import Stream

_CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))  # In widths and heights of the map.
_LEAST_GAP = 2.0  # On each axis, from the centre to those that surround it.


@entry_point
def weighted_teams(keys: Any, weights: Any, exceptions: Any, agents: int, out: Any) -> None:
    """Writes indices of `weights` to `out`, [key, agents and then enemies].

    The enemies copy the agents, and any more of them are drawn as a team of their own.
    """
    for row in range(len(keys)):
        key, units = chance.branch(keys[row], Stream.TEAMS.value), out[row]
        copies = min(agents, len(units) - agents)
        _draw_team(key, weights, exceptions, units, 0, agents)
        for index in range(copies):
            units[agents + index] = units[index]
        _draw_team(key, weights, exceptions, units, agents + copies, len(units))


@kernel
def _draw_team(key: Any, weights: Any, exceptions: Any, units: Any, start: int, stop: int) -> None:
    """Independent draws, given that not all of them are `exceptions`.

    While all so far are, another counts only by the chance that a later unit will not be one.
    """
    exceptional = 0.0
    for choice in range(len(weights)):
        exceptional += weights[choice] * exceptions[choice]
    is_valid = False
    for index in range(start, stop):
        discount = 1.0 if is_valid else 1.0 - exceptional ** (stop - index - 1)
        left = chance.draw_at(key, index) * (1.0 - exceptional * (1.0 - discount))
        for choice in range(len(weights)):
            weight = weights[choice] * (discount if exceptions[choice] else 1.0)
            if weight > 0 and left >= 0:
                units[index], left = choice, left - weight
        is_valid = is_valid or not exceptions[units[index]]


@entry_point
def start_positions(
    keys: Any, reflected_share: float, width: float, height: float, agents: int, out: Any
) -> None:
    """Writes `out`, [key, agents and then enemies, (x, y)]: reflected, or else surrounded."""
    for row in range(len(keys)):
        key = chance.branch(keys[row], Stream.PLACES.value)
        if chance.draw_at(key, 0) < reflected_share:
            _reflect(chance.branch(key, 1), width, height, agents, out[row])
        else:
            _surround(chance.branch(key, 1), width, height, agents, out[row])


@kernel
def _reflect(key: Any, width: float, height: float, agents: int, places: Any) -> None:
    """Agents anywhere in the west, enemies at their mirror images, and any more in the east."""
    for index in range(len(places)):
        across, up = chance.draw_at(key, 2 * index), chance.draw_at(key, 2 * index + 1)
        if index < agents:
            x, y = across * (width / 2 - 1), up * height
        elif index < 2 * agents:
            x, y = width - places[index - agents, 0], places[index - agents, 1]
        else:
            x, y = (1 + across) * width / 2, up * height
        places[index, 0], places[index, 1] = x, y


@kernel
def _surround(key: Any, width: float, height: float, agents: int, places: Any) -> None:
    """Agents at the centre, and enemies in one to four groups, each on a diagonal of its own."""
    for index in range(agents):
        places[index, 0], places[index, 1] = width / 2, height / 2
    groups, taken, placed = 1 + int(len(_CORNERS) * chance.draw_at(key, 0)), 0, agents
    for group in range(groups):
        own = chance.branch(key, 1 + group)
        corner = _free_corner(taken, int((len(_CORNERS) - group) * chance.draw_at(own, 0)))
        taken |= 1 << corner
        (east, north), way = _CORNERS[corner], chance.draw_at(own, 1)
        x = width / 2 + (2 * east - 1) * (_LEAST_GAP + way * (width / 2 - _LEAST_GAP))
        y = height / 2 + (2 * north - 1) * (_LEAST_GAP + way * (height / 2 - _LEAST_GAP))
        for enemy in range(len(places) - placed):  # Each is as likely to join any group still left.
            if (groups - group) * chance.draw_at(own, 2 + enemy) < 1:
                places[placed, 0], places[placed, 1] = x, y
                placed += 1


@kernel
def _free_corner(taken: int, skipped: int) -> int:
    """The corner after `skipped` others that are not in the mask `taken`."""
    corner = 0
    while taken >> corner & 1 or skipped:
        skipped -= 1 - (taken >> corner & 1)
        corner += 1
    return corner
