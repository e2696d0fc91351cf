"""What an agent sees and reaches: ranges, the conic field of view, and SMACv2's spotting."""

import math
from typing import Any

from sc2agents.sim.enums import NONE
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.teams.tables import Fighter, Report, Side, Stream

_TINY = 1e-7  # What SMACv2 divides by in place of 0.


@kernel
def offset(start: Fighter, end: Fighter) -> tuple[float, float]:
    """In double precision, as SMAC works it out."""
    return (end.x + 0.0) - start.x, (end.y + 0.0) - start.y


@kernel
def gaze_of(side: Side, unit: Fighter) -> tuple[float, float]:
    """The unit vector along the middle of its field of view."""
    angle = 2 * math.pi * (unit.gaze / side.n_fov_actions)
    return math.cos(angle), math.sin(angle)


@kernel
def _is_in_cone(side: Side, unit: Fighter, x: float, y: float) -> bool:
    """SMACv2 compares slopes, and takes a gaze to the other side for one straight up or down."""
    gaze_x, gaze_y = gaze_of(side, unit)
    if x > 0:
        x, gaze_x = max(x, _TINY), max(gaze_x, _TINY)
    else:
        x, gaze_x = min(x, -_TINY), min(gaze_x, -_TINY)
    return abs(math.atan(y / x) - math.atan(gaze_y / gaze_x)) < math.pi / side.n_fov_actions


@kernel
def reaches(side: Side, unit: Fighter, x: float, y: float) -> bool:
    """Whether a target at that `offset` can be attacked or healed."""
    is_near = x * x + y * y <= unit.shooting_range**2
    if side.n_fov_actions:
        return is_near and _is_in_cone(side, unit, x, y)
    return is_near


@kernel
def sees(side: Side, unit: Fighter, x: float, y: float) -> bool:
    """Whether that `offset` is in its sight."""
    if side.n_fov_actions:
        return x * x + y * y <= unit.sight_range**2 and _is_in_cone(side, unit, x, y)
    return x * x + y * y < unit.sight_range**2


@kernel
def _step_key(report: Report, step: int) -> Any:
    return chance.branch(chance.branch(report.key, Stream.SPOTTING.value), step)


@kernel
def spot_enemies(side: Side, fighters: Any, report: Report) -> None:
    """Gives each enemy a `spotter`: one of the first agents to see it, for as long as that lives.

    As in SMACv2, a dead enemy has to be spotted anew in each step, where it was last listed. A
    second call in one step takes the place of the first, so that a changed range counts.
    """
    for index in range(side.n_agents, len(fighters)):
        enemy = fighters[index]
        stands = enemy.spotter != NONE and enemy.spotted_at < report.steps
        if not (stands and enemy.health > 0 and fighters[enemy.spotter].health > 0):
            enemy.spotter = _first_to_see(side, fighters, enemy, _step_key(report, report.steps))
            enemy.spotted_at = report.steps


@kernel
def _first_to_see(side: Side, fighters: Any, enemy: Fighter, key: Any) -> int:
    """The agents look in an order that is drawn for each step. NONE if none sees it."""
    first, earliest = NONE, 1.0
    for agent in range(side.n_agents):
        x, y = offset(fighters[agent], enemy)
        if fighters[agent].health > 0 and sees(side, fighters[agent], x, y):
            turn = chance.draw_at(key, agent)
            if turn < earliest:
                first, earliest = agent, turn
    return first


@kernel
def knows_of(side: Side, fighters: Any, report: Report, agent: int, index: int) -> bool:
    """Whether the agent may observe that enemy: as its spotter, or by `prob_obs_enemy`."""
    enemy = fighters[index]
    if enemy.spotter == NONE:
        return False
    if enemy.spotter == agent or side.prob_obs_enemy == 1:
        return True
    key = _step_key(report, enemy.spotted_at)
    return chance.draw_at(key, index * side.n_agents + agent) < side.prob_obs_enemy
