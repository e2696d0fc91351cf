"""Teams in the engine, and the compiled functions that Python calls for them."""

from typing import Any

import numpy as np

from sc2agents.sim.entry_points import as_game
from sc2agents.sim.enums import ENEMY, NEUTRAL, NOBODY, NONE, PLAYER, Command, Outcome
from sc2agents.sim.jit import entry_point, kernel
from sc2agents.sim.rules import fog, loop, roster, spawning, turns
from sc2agents.sim.rules.group_orders import order_unit
from sc2agents.sim.state import Game
from sc2agents.sim.teams import sight
from sc2agents.sim.teams.features import write_features
from sc2agents.sim.teams.scoring import begin_episode, score_step
from sc2agents.sim.teams.tables import (
    FIRST_MOVE,
    FIRST_TURN,
    MOVES,
    NO_OP,
    STOP,
    Fighter,
    Side,
    TeamArrays,
)


@entry_point
def play(
    games: Any, teams: tuple[TeamArrays, TeamArrays], sides: int, loops: int, start: int, stop: int
) -> None:
    """A step of those games for the first `sides` teams. One that has ended begins again."""
    for index in range(start, stop):
        game, report = as_game(games[index]), teams[0].reports[index]
        loop.recall(game)
        restarts = report.decided or report.timed_out
        if restarts:
            _restart(game, teams[0], index, sides)
        for side in range(sides):
            if restarts:
                _assign_units(game, teams[side], teams[side].fighters[index])
            else:
                _give_orders(game, teams[side], index)
        fighters_before = game.fighter_count
        # When SMAC resets the real game, the new units have played a loop before it looks.
        loop.advance(game, 1 if restarts else loops)
        for side in range(sides):
            team = teams[side]
            # That loop changes their order. If one died in it, only the earlier rows are complete.
            if restarts and game.fighter_count >= fighters_before:
                _assign_units(game, team, team.fighters[index])
            for fighter in team.fighters[index]:
                _read(game, team.side[0], fighter)
            score = _score_for(game, team.side[0], team.fighters[index])
            _score_and_observe(team, index, restarts, _outcome_for(game, team.side[0]), score)


@entry_point
def score_and_observe(
    team: TeamArrays, index: int, begins: bool, declared: int, score: float
) -> None:
    """Scores the step and writes the observations, for units that were read from the real game."""
    _score_and_observe(team, index, begins, declared, score)


@entry_point
def observe_again(team: TeamArrays) -> None:
    """Writes all games' masks, observations and state anew, after a change of settings."""
    for index in range(len(team.reports)):
        write_features(team, index)


@entry_point
def first_unavailable(team: TeamArrays) -> int:
    """Returns the flat index of the first unavailable action in a running game, or NONE."""
    games, agents, actions = team.avail_actions.shape
    for game in range(games):
        if team.reports[game].decided or team.reports[game].timed_out:
            continue
        for agent in range(agents):
            action = team.actions[game, agent]
            if not (0 <= action < actions and team.avail_actions[game, agent, action]):
                return int(game * agents + agent)
    return NONE


@entry_point
def drop_unreachable_targets(team: TeamArrays) -> None:
    """Turns each order to attack or heal a unit that is out of reach into none, as SMACv2 does."""
    side = team.side[0]
    for game in range(len(team.orders)):
        fighters = team.fighters[game]
        for agent in range(side.n_agents):
            action = team.orders[game, agent]
            named = _named_by(side, fighters[agent], action)
            if side.first_target <= action < side.n_actions and named < len(fighters):
                x, y = sight.offset(fighters[agent], fighters[named])
                if not sight.reaches(side, fighters[agent], x, y):
                    team.orders[game, agent] = NO_OP


@kernel
def _named_by(side: Side, fighter: Fighter, action: int) -> int:
    """The place among the fighters of the unit that an attack or a heal aims at."""
    return action - side.first_target + side.n_agents * (not fighter.heals)


@kernel
def _score_and_observe(
    team: TeamArrays, index: int, begins: bool, declared: int, score: float
) -> None:
    if begins:
        begin_episode(team, index, score)
    else:
        score_step(team, index, declared, score)
    write_features(team, index)


@kernel
def _outcome_for(game: Game, side: Side) -> int:
    has_winner = game.outcome == Outcome.VICTORY or game.outcome == Outcome.DEFEAT
    if has_winner and side.owner == ENEMY:
        return Outcome.VICTORY.value + Outcome.DEFEAT.value - game.outcome
    return game.outcome


@kernel
def _score_for(game: Game, side: Side, fighters: Any) -> float:
    """The engine keeps the player's score. The enemy's has the same rates, and no triggers."""
    if side.owner == PLAYER:
        return game.score
    dealt, taken = game.damage_taken, game.damage_dealt
    score = game.setup.damage_dealt * (dealt.life + dealt.shields)
    score += game.setup.damage_taken * (taken.life + taken.shields)
    for index in range(len(fighters)):
        if fighters[index].health <= 0:
            score += side.unit_lost if index < side.n_agents else side.enemy_killed
    return score


@kernel
def _restart(game: Game, team: TeamArrays, index: int, sides: int) -> None:
    """Units come from the scenario or from the lineup. A side that is played drops its orders."""
    game.setup.passive_owners = PLAYER | ENEMY * (sides == 2)
    loop.restart(game)
    for number in range(team.lineups.shape[1]):
        start = team.lineups[index, number]
        owner = PLAYER if number < team.side[0].n_agents else ENEMY
        spawning.create(game, start.kind, owner, start.x + 0.0, start.y + 0.0)
    for slot in game.living:
        if sides == 2 and game.units[slot].owner == ENEMY:
            order_unit(game, game.units[slot], Command.STOP.value, 0.0, 0.0, NOBODY, False, 0.0)


@kernel
def _turn(side: Side, x: float, y: float) -> tuple[float, float]:
    """From the world to the team's view of it, or back."""
    return (side.map_x - x, side.map_y - y) if side.turned else (x, y)


@kernel
def _assign_units(game: Game, team: TeamArrays, fighters: Any) -> None:
    """As SMAC does: agents by type, x and y, and enemies as the game happens to list them."""
    side = team.side[0]
    for fighter in fighters:  # In case a unit found no room.
        fighter.health = 0
    agents, enemies = 0, side.n_agents
    for position in turns.positions(game):  # Those that fog hides too.
        unit = game.units[game.turns[position]]
        if unit.owner == NEUTRAL:
            continue
        is_enemy = unit.owner != side.owner
        template, place = team.templates[1 * is_enemy, unit.kind], enemies if is_enemy else agents
        x, y = _turn(side, unit.x, unit.y)
        order = template.rank, np.float32(x), np.float32(y)
        while not is_enemy and place and order < _order_of(fighters[place - 1]):
            fighters[place] = fighters[place - 1]
            place -= 1
        fighters[place] = template
        fighter = fighters[place]
        fighter.tag, fighter.x, fighter.y = roster.tag_of(game, unit.slot), x, y
        agents, enemies = agents + (not is_enemy), enemies + is_enemy


@kernel
def _order_of(fighter: Fighter) -> tuple[Any, Any, Any]:
    return fighter.rank, fighter.x, fighter.y


@kernel
def _slot_of(fighter: Fighter) -> int:
    return roster.split_tag(fighter.tag)[1]


@kernel
def _read(game: Game, side: Side, fighter: Fighter) -> None:
    unit = game.units[_slot_of(fighter)]
    if fighter.health > 0 and unit.alive and roster.tag_of(game, unit.slot) == fighter.tag:
        fighter.x, fighter.y = _turn(side, unit.x, unit.y)
        fighter.health, fighter.shields = unit.health, unit.shields
        fighter.hidden = side.has_fog and not fog.is_seen(game, unit)
        fighter.readiness = unit.energy if fighter.heals else max(unit.cooldown, 0.0)
    else:
        fighter.health = fighter.shields = 0


@kernel
def _as_sent(value: float) -> Any:
    """The protocol has single precision."""
    return np.float32(value) + 0.0


@kernel
def _give_orders(game: Game, team: TeamArrays, index: int) -> None:
    side, fighters = team.side[0], team.fighters[index]
    for agent in range(side.n_agents):
        fighter, action = fighters[agent], team.orders[index, agent]
        if action == NO_OP or FIRST_TURN <= action < side.first_target or fighter.health <= 0:
            continue
        command, x, y, target = Command.STOP.value, 0.0, 0.0, NOBODY
        if action >= side.first_target:
            command = Command.HEAL.value if fighter.heals else Command.ATTACK.value
            named = _named_by(side, fighter, action)
            if named >= len(fighters) or fighters[named].health <= 0:
                continue  # Only a subclass's own mask offers these.
            target = _slot_of(fighters[named])
            x, y = game.units[target].x, game.units[target].y
        elif action != STOP:
            command, (right, up) = Command.MOVE.value, MOVES[action - FIRST_MOVE]
            x, y = fighter.x + side.move_amount * right, fighter.y + side.move_amount * up
            x, y = _turn(side, _as_sent(x), _as_sent(y))
        order_unit(game, game.units[_slot_of(fighter)], command, x, y, target, False, 0.0)
