"""Finding a way round walls and buildings: straight if possible, else by a search of the cells."""

import math

from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.geometry import EPSILON, cell_at, contains, length
from sc2agents.sim.state import MAX_SIDE, Game, Unit

# A goal is a box: centre x and y, half width and half height. A point has no extent.
Goal = tuple[float, float, float, float]

_AT_POINT = 0.71  # From the centre of a cell to its corner.
_AT_BOX = 0.51  # To its side: a box's corner may be wedged between two buildings.
_STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0))  # In rows and columns.
_UNSEEN, _START = 0, 5  # In `route_steps`. Any other cell holds 1 + the step that led to it.
_WAYPOINT_REACH = 0.3
_DRIFT = 0.25
_REPLAN_LOOPS = 16
_CELLS_PER_LOOP = 64  # A longer search is repeated less often.


@kernel
def keep_route(game: Game, unit: Unit, goal: Goal) -> None:
    """For each loop of a walk. Plans anew if the route may be out of date."""
    if unit.walled:
        unit.replan_in = min(unit.replan_in, _REPLAN_LOOPS)
    to_waypoint = (unit.waypoint_x - unit.x) ** 2 + (unit.waypoint_y - unit.y) ** 2
    # The farther off a goal is, the farther it can move before that matters.
    drift = (goal[0] - unit.planned_x) ** 2 + (goal[1] - unit.planned_y) ** 2
    has_moved = drift > 1 + ((goal[0] - unit.x) ** 2 + (goal[1] - unit.y) ** 2) * _DRIFT**2
    if unit.replan_in <= 0 or has_moved or (unit.detouring and to_waypoint < _WAYPOINT_REACH**2):
        _plan_route(game, unit, goal)
    unit.replan_in -= 1


@kernel
def _plan_route(game: Game, unit: Unit, goal: Goal) -> None:
    """Sets the unit's waypoint, unless it can walk straight at the goal's centre."""
    barriers = game.types[unit.kind].blocked_by
    unit.detouring = unit.stranded = False
    unit.planned_x, unit.planned_y, unit.replan_in = goal[0], goal[1], _REPLAN_LOOPS
    if in_sight(game, barriers, unit.x, unit.y, goal):
        return
    row, column, searched = _search(game, barriers, unit.x, unit.y, goal)
    if game.route_steps[row, column] == _START:
        unit.stranded = not (goal[2] and _has_arrived(goal, row, column))
    else:
        row, column = _farthest_in_sight(game, barriers, unit.x, unit.y, row, column)
        unit.detouring, unit.waypoint_x, unit.waypoint_y = True, column + 0.5, row + 0.5
    unit.replan_in = max(_REPLAN_LOOPS, searched // _CELLS_PER_LOOP)
    _forget_search(game, searched)


@kernel
def path_length(game: Game, barriers: int, x: float, y: float, to_x: float, to_y: float) -> float:
    """Along the route that a unit would take. Infinite if there is none."""
    playable, goal = game.setup.playable, (to_x, to_y, 0.0, 0.0)
    if not (contains(playable, x, y) and contains(playable, to_x, to_y)):
        return math.inf
    if in_sight(game, barriers, x, y, goal):
        return length(to_x - x, to_y - y)
    row, column, searched = _search(game, barriers, x, y, goal)
    total = math.inf if game.blocked[cell_at(game, to_x, to_y)] & barriers else 0.0
    if not _has_arrived(goal, row, column):
        total = math.inf
    # Back from the goal, straight for as long as the route's next cell is in sight.
    last_x, last_y = to_x, to_y
    while game.route_steps[row, column] != _START:
        if not in_sight(game, barriers, to_x, to_y, (column + 0.5, row + 0.5, 0.0, 0.0)):
            total += length(last_x - to_x, last_y - to_y)
            to_x, to_y = last_x, last_y
        last_x, last_y = column + 0.5, row + 0.5
        row, column = _before(game, row, column)
    _forget_search(game, searched)
    if in_sight(game, barriers, to_x, to_y, (x, y, 0.0, 0.0)):
        return total + length(x - to_x, y - to_y)
    return total + length(last_x - to_x, last_y - to_y) + length(x - last_x, y - last_y)


@kernel
def in_sight(game: Game, barriers: int, x: float, y: float, goal: Goal) -> bool:
    """Whether the line from (x, y) to the goal crosses no blocked cell outside the goal."""
    to_x, to_y, half_width, _ = goal
    row, column = cell_at(game, x, y)
    end_row, end_column = cell_at(game, to_x, to_y)
    span_x, span_y = max(abs(to_x - x), EPSILON), max(abs(to_y - y), EPSILON)
    # How far along the line, from 0 to 1, it crosses into the next column and the next row.
    next_x = abs(column + (to_x > x) - x) / span_x
    next_y = abs(row + (to_y > y) - y) / span_y
    while column != end_column or row != end_row:
        if row == end_row or (column != end_column and next_x < next_y):
            column += 1 if end_column > column else -1
            next_x += 1 / span_x
        else:
            row += 1 if end_row > row else -1
            next_y += 1 / span_y
        if game.blocked[row, column] & barriers:
            return half_width > 0 and _distance_to(goal, row, column) == 0
    return True


@kernel
def _distance_to(goal: Goal, row: int, column: int) -> float:
    x, y, half_width, half_height = goal
    return length(
        max(abs(column + 0.5 - x) - half_width, 0.0), max(abs(row + 0.5 - y) - half_height, 0.0)
    )


@kernel
def _has_arrived(goal: Goal, row: int, column: int) -> bool:
    return _distance_to(goal, row, column) < (_AT_BOX if goal[2] else _AT_POINT)


@kernel
def _search(game: Game, barriers: int, x: float, y: float, goal: Goal) -> tuple[int, int, int]:
    """Breadth first, to the first cell next to the goal or else the nearest that is in reach.

    Returns that cell's row and column, and the number of cells to forget afterwards.
    """
    steps, frontier = game.route_steps, game.route_frontier
    best_row, best_column = cell_at(game, x, y)
    steps[best_row, best_column], frontier[0] = _START, best_row * MAX_SIDE + best_column
    visited, found, least = 0, 1, math.inf
    while visited < found:
        row, column = _nth_found(game, visited)
        visited += 1
        distance = _distance_to(goal, row, column)
        if distance < least:
            best_row, best_column, least = row, column, distance
            if _has_arrived(goal, row, column):
                break
        for step in range(len(_STEPS)):
            up, right = row + _STEPS[step][0], column + _STEPS[step][1]
            on_map = 0 <= up < game.sizes.height and 0 <= right < game.sizes.width
            if on_map and steps[up, right] == _UNSEEN and not game.blocked[up, right] & barriers:
                steps[up, right], frontier[found] = step + 1, up * MAX_SIDE + right
                found += 1
    return best_row, best_column, found


@kernel
def _nth_found(game: Game, index: int) -> tuple[int, int]:
    cell = game.route_frontier[index] + 0
    return cell // MAX_SIDE, cell % MAX_SIDE


@kernel
def _forget_search(game: Game, searched: int) -> None:
    for index in range(searched):
        game.route_steps[_nth_found(game, index)] = _UNSEEN


@kernel
def _before(game: Game, row: int, column: int) -> tuple[int, int]:
    """The cell from which the search came to this one."""
    up, right = _STEPS[game.route_steps[row, column] - 1]
    return row - up, column - right


@kernel
def _farthest_in_sight(
    game: Game, barriers: int, x: float, y: float, row: int, column: int
) -> tuple[int, int]:
    """Walks the route backwards from a cell."""
    while game.route_steps[_before(game, row, column)] != _START:
        if in_sight(game, barriers, x, y, (column + 0.5, row + 0.5, 0.0, 0.0)):
            break
        row, column = _before(game, row, column)
    return row, column
