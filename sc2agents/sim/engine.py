"""The game loop, and the reset between episodes."""

from sc2agents.sim import chance, combat, fog, harvesting, movement, orders, roster, triggers
from sc2agents.sim.collisions import resolve_collisions
from sc2agents.sim.construction import build_order
from sc2agents.sim.enums import NOBODY, PLAYER, Outcome, Task
from sc2agents.sim.flight import land_order
from sc2agents.sim.jit import kernel
from sc2agents.sim.production import is_producer, train
from sc2agents.sim.state import INCOME_SECONDS, LOOPS_PER_SECOND, Game, Unit
from sc2agents.sim.terrain import rebuild_grids

_LOOPS_PER_MINUTE = 1344  # Collection rates are per wall-clock minute at "Faster" speed.


@kernel
def restart(game: Game) -> None:
    """Begins the next episode. The random stream carries on."""
    for index in range(roster.unit_count(game) - 1, -1, -1):
        unit = roster.nth_unit(game, index)
        if game.types[unit.kind].contents:
            unit.contents, unit.selected = game.types[unit.kind].contents_after_reset, False
        else:
            roster.remove(game, unit)
    _clear_counters(game)
    while game.slots_used and not game.units[game.slots_used - 1].alive:
        game.slots_used -= 1
    game.episodes += 1
    game.minerals = game.setup.minerals
    game.camera_x, game.camera_y = game.setup.camera_x, game.setup.camera_y
    rebuild_grids(game)
    fog.reset_sight(game)
    triggers.start_map(game)
    if game.setup.fog:
        fog.update_sight(game)


@kernel
def _clear_counters(game: Game) -> None:
    game.loop = game.score = game.gas = game.missile_count = 0
    game.last_function = game.late_error = 0
    game.outcome, game.last_idle_worker, game.casualties = Outcome.PLAYING, NOBODY, False
    game.damage_dealt = game.damage_taken = 0.0
    game.tally = game.blank_tally
    for second in range(INCOME_SECONDS):
        game.past_minerals[second] = game.past_gas[second] = 0.0


@kernel
def advance(game: Game, loops: int) -> None:
    """Plays `loops` loops. Once the episode is over, only the clock runs."""
    end = game.loop + loops
    while game.loop < end and game.outcome == Outcome.PLAYING:
        game.loop += 1
        _play_loop(game)
    game.loop = end


@kernel
def _play_loop(game: Game) -> None:
    # The real game updates units in a random order; a random first unit favours no side either.
    count = game.movers.count
    first = chance.below(game, count)
    for turn in range(first, first + count):
        position = turn - count if turn >= count else turn
        if position < game.movers.count:  # A building may have landed.
            _update_mover(game, game.units[game.movers.slots[position]])
    resolve_collisions(game)
    combat.fly_missiles(game)
    if game.obstacles:
        _run_buildings(game)
    if game.casualties:
        _bury_dead(game)
        triggers.after_deaths(game)
    triggers.run_triggers(game)
    if game.setup.fog:
        fog.update_sight(game)
    if game.loop >= game.setup.loops and game.outcome == Outcome.PLAYING:
        game.outcome = Outcome.VICTORY


@kernel
def _update_mover(game: Game, unit: Unit) -> None:
    if not unit.moved:
        unit.speed = 0.0
    unit.moved = unit.engaged = False
    unit.slide_loops = max(unit.slide_loops - 1, 0)
    if unit.health <= 0:
        return
    shape = game.types[unit.kind]
    unit.health = min(unit.health + shape.regeneration, shape.health)
    if unit.pause_left:
        unit.pause_left -= 1
    elif unit.harvest_left:
        harvesting.harvest(game, unit)
    elif not combat.fight(game, unit):
        _carry_out_order(game, unit)


@kernel
def _carry_out_order(game: Game, unit: Unit) -> None:
    task = unit.order.task
    if task == Task.MOVE or task == Task.ATTACK_MOVE or task == Task.PATROL:
        movement.walk_order(game, unit)
    elif task == Task.FOLLOW:
        movement.follow_order(game, unit)
    elif task == Task.GATHER:
        harvesting.gather_order(game, unit)
    elif task == Task.RETURN:
        harvesting.return_order(game, unit)
    elif task == Task.BUILD:
        build_order(game, unit)
    elif task == Task.LAND:
        land_order(game, unit)
    elif unit.queued:  # Holding position lasts only until there is something else to do.
        orders.finish(game, unit)


@kernel
def _run_buildings(game: Game) -> None:
    for slot in game.statics.slots[: game.statics.count]:
        if game.units[slot].queue_length:
            train(game, game.units[slot])
    if game.loop % LOOPS_PER_SECOND == 0:
        _tally_second(game)


@kernel
def _tally_second(game: Game) -> None:
    tally = game.tally
    for index in range(roster.unit_count(game)):
        unit = roster.nth_unit(game, index)
        tally.idle_worker_time += roster.is_idle_worker(unit)
        tally.idle_production_time += is_producer(unit) and not unit.queue_length
    second = game.loop // LOOPS_PER_SECOND % INCOME_SECONDS
    per_minute = _LOOPS_PER_MINUTE / (INCOME_SECONDS * LOOPS_PER_SECOND)
    tally.collection_rate_minerals = (
        tally.collected_minerals - game.past_minerals[second]
    ) * per_minute
    tally.collection_rate_vespene = (tally.collected_vespene - game.past_gas[second]) * per_minute
    game.past_minerals[second] = tally.collected_minerals
    game.past_gas[second] = tally.collected_vespene


@kernel
def _bury_dead(game: Game) -> None:
    while game.casualties:  # An exploding Baneling can kill in its turn.
        game.casualties = False
        for index in range(roster.unit_count(game) - 1, -1, -1):
            unit = roster.nth_unit(game, index)
            if unit.health <= 0:
                _bury(game, unit)


@kernel
def _bury(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    if shape.splash:
        combat.explode(game, unit)
    if unit.killer == PLAYER and unit.owner != PLAYER:
        if shape.structure:
            game.tally.killed_value_structures += shape.minerals + shape.gas
        else:
            game.tally.killed_value_units += shape.minerals + shape.gas
    triggers.score_death(game, unit)
    roster.remove(game, unit)
