"""The compiled functions that Python calls. `games` is always an array of `Game` records."""

from typing import Any

from sc2agents.sim import calls, camera, command_card, commands, engine, observing, reports, roster
from sc2agents.sim.jit import entry_point


@entry_point
def restart(games: Any, chosen: Any) -> None:
    for index in range(len(games)):
        if chosen[index]:
            engine.restart(games[index])


@entry_point
def perform(games: Any, rows: Any, results: Any) -> None:
    for index in range(len(games)):
        results[index] = calls.perform(games[index], rows[index]).value


@entry_point
def advance(games: Any, loops: int) -> None:
    for game in games:
        engine.advance(game, loops)


@entry_point
def observe(
    games: Any, chosen: Any, wanted: observing.Wanted, out: observing.Arrays, scratch: Any
) -> None:
    for index in range(len(games)):
        if chosen[index]:
            observing.observe(games[index], wanted, out, index, scratch[0])


# The rest serve the protocol door, which has one game.


@entry_point
def report_units(games: Any, out: Any) -> tuple[int, int]:
    """Returns the number of reports, and the mask of the commands on offer."""
    game, count = games[0], 0
    for index in range(roster.unit_count(game)):
        if reports.is_reported(game, roster.nth_unit(game, index)):
            reports.fill_report(game, roster.nth_unit(game, index), out[count])
            count += 1
    return count, command_card.offered_commands(game)


@entry_point
def command_in_world(
    games: Any, command: int, x: float, y: float, target: int, queued: bool
) -> int:
    return commands.issue(games[0], command, x, y, target, queued).value


@entry_point
def move_camera(games: Any, x: float, y: float) -> None:
    camera.move_camera(games[0], x, y)


@entry_point
def create_unit(games: Any, kind: int, owner: int, x: float, y: float) -> int:
    """Returns its slot, or NOBODY if there is no room for it."""
    return roster.create(games[0], kind, owner, x, y)
