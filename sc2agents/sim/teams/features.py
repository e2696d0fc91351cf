"""Writes masks, observations and the state. docs/smac.md lists their values in order."""

from typing import Any

from sc2agents.sim.enums import NONE
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.geometry import length
from sc2agents.sim.teams import sight
from sc2agents.sim.teams.tables import (
    FIRST_MOVE,
    FIRST_TURN,
    MOVES,
    NO_OP,
    STOP,
    SURROUNDINGS,
    Fighter,
    Side,
    TeamArrays,
)


@kernel
def write_features(team: TeamArrays, game: int) -> None:
    side, fighters = team.side[0], team.fighters[game]
    clock = team.reports[game].steps / side.episode_limit
    for fighter in fighters:
        fighter.health_share = fighter.health / fighter.full_health
        fighter.shields_share = fighter.shields / fighter.full_shields if fighter.shields else 0
    if side.is_v2:
        sight.spot_enemies(side, fighters, team.reports[game])
    for agent in range(side.n_agents):
        mask, row = team.avail_actions[game, agent], team.obs[game, agent]
        _clear(mask)
        _clear(row)
        if fighters[agent].health > 0:
            _write_mask(side, team.walkable, fighters, agent, mask)
            if side.obs_starcraft:
                at = _write_ground(side, team.walkable, team.heights, fighters[agent], mask, row)
                at = _write_enemies(team, game, agent, mask, row, at)
                at = _write_allies(side, fighters, agent, row, at)
                _write_self(side, fighters[agent], row, at)
            if not side.action_mask:  # Only now, since the observation tells what is in reach.
                _offer_targets(side, fighters, agent, True, mask)
        else:
            mask[NO_OP] = 1
        if side.obs_timestep_number:
            row[len(row) - 1] = clock
    _write_state(side, fighters, clock, team.state[game])


@kernel
def _clear(row: Any) -> None:
    for index in range(len(row)):
        row[index] = 0


@kernel
def _cell(grid: Any, x: int, y: int, outside: float) -> Any:
    return grid[y, x] if 0 <= x < grid.shape[1] and 0 <= y < grid.shape[0] else outside


@kernel
def _write_mask(side: Side, walkable: Any, fighters: Any, agent: int, mask: Any) -> None:
    unit, reach = fighters[agent], side.move_amount / 2
    mask[STOP] = 1
    for move in range(len(MOVES) * unit.moves):
        column, row = int(unit.x + reach * MOVES[move][0]), int(unit.y + reach * MOVES[move][1])
        mask[FIRST_MOVE + move] = _cell(walkable, column, row, 0) > 0
    for turn in range(FIRST_TURN, side.first_target):
        mask[turn] = 1
    _offer_targets(side, fighters, agent, False, mask)


@kernel
def _offer_targets(side: Side, fighters: Any, agent: int, anywhere: bool, mask: Any) -> None:
    unit = fighters[agent]
    first, last = (0, side.n_agents) if unit.heals else (side.n_agents, len(fighters))
    for index in range(first, last):
        target = fighters[index]
        x, y = sight.offset(unit, target)
        suits = (target.health > 0) & (not target.hidden) & (not (unit.heals and target.heals))
        is_near = anywhere | sight.reaches(side, unit, x, y)
        mask[side.first_target + index - first] = suits & is_near


@kernel
def _write_ground(
    side: Side, walkable: Any, heights: Any, unit: Fighter, mask: Any, row: Any
) -> int:
    """Returns how many values that took."""
    for move in range(len(MOVES)):
        row[move] = mask[FIRST_MOVE + move]
    at = len(MOVES)
    if side.obs_pathing_grid:
        at = _write_surroundings(side, walkable, unit, len(SURROUNDINGS) - 1, row, at)
    if side.obs_terrain_height:
        at = _write_surroundings(side, heights, unit, len(SURROUNDINGS), row, at)
    return at


@kernel
def _write_surroundings(side: Side, grid: Any, unit: Fighter, count: int, row: Any, at: int) -> int:
    stride = int(side.move_amount)
    for index in range(count):
        right, up = SURROUNDINGS[index]
        row[at + index] = _cell(grid, int(unit.x) + stride * right, int(unit.y) + stride * up, 1)
    return at + count


@kernel
def _write_enemies(team: TeamArrays, game: int, agent: int, mask: Any, row: Any, at: int) -> int:
    """Goes from the last to the first, and returns where their values end."""
    side, fighters = team.side[0], team.fighters[game]
    vitals, type_bits = side.obs_all_health * (1 + side.shield_bits_enemy), side.unit_type_bits
    unit, agents, size = fighters[agent], side.n_agents, 4 + vitals + type_bits
    for enemy in range(len(fighters) - agents - 1, -1, -1):
        index, start = agents + enemy, at + enemy * size
        if side.is_v2 and not sight.knows_of(side, fighters, team.reports[game], agent, index):
            if side.blank_earlier_enemies:
                break
            if not side.fully_observable:
                continue
        if _write_place(side, unit, fighters[index], row, start):
            row[start] = mask[side.first_target + enemy]
            if not (side.is_v2 and team.enemy_masks[game, agent, enemy]):
                _write_health_and_type(fighters[index], vitals, type_bits, row, start + 4)
    return int(at + (len(fighters) - agents) * size)


@kernel
def _write_allies(side: Side, fighters: Any, agent: int, row: Any, at: int) -> int:
    """Returns where their values end."""
    vitals, type_bits = side.obs_all_health * (1 + side.shield_bits_ally), side.unit_type_bits
    for index in range(side.n_agents):
        if index == agent:
            continue
        ally = fighters[index]
        if _write_place(side, fighters[agent], ally, row, at):
            row[at] = 1
            _write_health_and_type(
                ally, vitals, type_bits * side.observe_teammate_types, row, at + 4
            )
            if side.obs_last_action and ally.last_action != NONE:
                row[at + 4 + vitals + type_bits + ally.last_action] = 1
        at += 4 + vitals + type_bits + side.obs_last_action * side.n_actions
    return at


@kernel
def _write_self(side: Side, unit: Fighter, row: Any, at: int) -> None:
    vitals = side.obs_own_health * (1 + side.shield_bits_ally)
    _write_health_and_type(unit, vitals, 0, row, at)
    at += vitals
    if side.obs_own_pos:
        row[at], row[at + 1] = unit.x / side.map_x, unit.y / side.map_y
        at += 2
    if side.n_fov_actions:
        row[at], row[at + 1] = sight.gaze_of(side, unit)
        at += 2
    if side.unit_type_bits:
        row[at + unit.type_bit] = 1


@kernel
def _write_place(side: Side, unit: Fighter, other: Fighter, row: Any, at: int) -> bool:
    """False if it is dead or out of sight."""
    x, y = sight.offset(unit, other)
    if other.health <= 0 or other.hidden:
        return False
    if not (sight.sees(side, unit, x, y) or side.fully_observable):
        return False
    scale = 1 / unit.sight_range
    row[at + 1], row[at + 2], row[at + 3] = length(x, y) * scale, x * scale, y * scale
    return True


@kernel
def _write_health_and_type(unit: Fighter, vitals: int, type_bits: int, row: Any, at: int) -> None:
    """`vitals` is 0, 1 for life, or 2 for life and shields."""
    if vitals:
        row[at] = unit.health_share
    if vitals == 2:
        row[at + 1] = unit.shields_share
    if type_bits:
        row[at + vitals + unit.type_bit] = 1


@kernel
def _write_state(side: Side, fighters: Any, clock: float, state: Any) -> None:
    _clear(state)
    at = 0
    for index in range(len(fighters)):
        unit, is_ally = fighters[index], index < side.n_agents
        shield_bits = side.shield_bits_ally if is_ally else side.shield_bits_enemy
        place, has_gaze = at + 1 + is_ally, is_ally and side.n_fov_actions > 0
        bits = place + 2 + shield_bits + 2 * has_gaze
        if unit.health > 0:
            state[at] = unit.health_share
            if is_ally:
                state[at + 1] = unit.readiness / unit.full_readiness
            state[place] = (unit.x - side.map_x / 2) / side.max_distance_x
            state[place + 1] = (unit.y - side.map_y / 2) / side.max_distance_y
            if shield_bits:
                state[place + 2] = unit.shields_share
            if has_gaze:
                state[bits - 2], state[bits - 1] = sight.gaze_of(side, unit)
            if side.unit_type_bits:
                state[bits + unit.type_bit] = 1
        at = bits + side.unit_type_bits
    for agent in range(side.n_agents * side.state_last_action):
        if fighters[agent].last_action != NONE:
            state[at + agent * side.n_actions + fighters[agent].last_action] = 1
    if side.state_timestep_number:
        state[len(state) - 1] = clock
