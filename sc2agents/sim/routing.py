"""Finding a way around buildings: straight if possible, else by a search over the cells."""

import math

from sc2agents.sim.geometry import EPSILON, cell_of, length
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import MAP_SIZE, Game, Unit

# A goal is a box: centre x and y, half width and half height. A point has no extent.
Goal = tuple[float, float, float, float]

_UNSEEN = -1
_AT_POINT = 0.71  # From the centre of a cell to its corner.
_AT_BOX = 0.51  # To its side: a box's corner may be wedged between two buildings.
_NEIGHBOURS = (1, -1, MAP_SIZE, -MAP_SIZE)


@kernel
def plan_route(game: Game, unit: Unit, goal: Goal) -> None:
    """Sets the unit's waypoint, unless it can walk straight at the goal's centre."""
    unit.detouring = unit.stranded = False
    if _in_sight(game, unit, goal):
        return
    start = cell_of(unit.y) * MAP_SIZE + cell_of(unit.x)
    cell = _search(game, start, goal)
    if cell == start:
        unit.stranded = not (goal[2] and _has_arrived(goal, start))
        return
    # Walk the route backwards to the farthest cell that the unit can see.
    while game.route_parents[cell] != start:
        if _in_sight(game, unit, (cell % MAP_SIZE + 0.5, cell // MAP_SIZE + 0.5, 0.0, 0.0)):
            break
        cell = game.route_parents[cell]
    unit.detouring = True
    unit.waypoint_x, unit.waypoint_y = cell % MAP_SIZE + 0.5, cell // MAP_SIZE + 0.5


@kernel
def _distance_to(goal: Goal, cell_x: int, cell_y: int) -> float:
    x, y, half_width, half_height = goal
    return length(
        max(abs(cell_x + 0.5 - x) - half_width, 0.0), max(abs(cell_y + 0.5 - y) - half_height, 0.0)
    )


@kernel
def _has_arrived(goal: Goal, cell: int) -> bool:
    distance = _distance_to(goal, cell % MAP_SIZE, cell // MAP_SIZE)
    return distance < (_AT_BOX if goal[2] else _AT_POINT)


@kernel
def _in_sight(game: Game, unit: Unit, goal: Goal) -> bool:
    """Whether the line from the unit to the goal crosses no blocked cell outside the goal."""
    x, y, half_width, _ = goal
    cell_x, cell_y = cell_of(unit.x), cell_of(unit.y)
    end_x, end_y = cell_of(x), cell_of(y)
    span_x, span_y = max(abs(x - unit.x), EPSILON), max(abs(y - unit.y), EPSILON)
    # How far along the line, from 0 to 1, it crosses into the next column and the next row.
    next_x = abs(cell_x + (x > unit.x) - unit.x) / span_x
    next_y = abs(cell_y + (y > unit.y) - unit.y) / span_y
    while cell_x != end_x or cell_y != end_y:
        if cell_y == end_y or (cell_x != end_x and next_x < next_y):
            cell_x += 1 if end_x > cell_x else -1
            next_x += 1 / span_x
        else:
            cell_y += 1 if end_y > cell_y else -1
            next_y += 1 / span_y
        if game.blocked[cell_y, cell_x]:
            return half_width > 0 and _distance_to(goal, cell_x, cell_y) == 0
    return True


@kernel
def _search(game: Game, start: int, goal: Goal) -> int:
    """Breadth first, to the first cell next to the goal or else the nearest that is in reach."""
    parents, frontier = game.route_parents, game.route_frontier
    for cell in range(len(parents)):
        parents[cell] = _UNSEEN
    parents[start], frontier[0] = start, start
    visited, found = 0, 1
    best, best_distance = start, math.inf
    while visited < found:
        cell = frontier[visited]
        visited += 1
        distance = _distance_to(goal, cell % MAP_SIZE, cell // MAP_SIZE)
        if distance < best_distance:
            best, best_distance = cell, distance
        if _has_arrived(goal, cell):
            return cell
        # Cells outside the playable area are blocked, so no neighbour lies off the map.
        for step in _NEIGHBOURS:
            other = cell + step
            if parents[other] == _UNSEEN and not game.blocked[other // MAP_SIZE, other % MAP_SIZE]:
                parents[other], frontier[found] = cell, other
                found += 1
    return best
