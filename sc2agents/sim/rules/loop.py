"""The game loop, and the reset between episodes."""

from sc2agents.compat.numba_instructions import prefetch
from sc2agents.sim.enums import NOBODY, NONE, PLAYER, Event, Outcome, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import (
    actions,
    combat,
    damage,
    fog,
    harvesting,
    healing,
    movement,
    neighbours,
    orders,
    roster,
    steering,
    targeting,
    triggers,
    turns,
)
from sc2agents.sim.rules.collisions import take_steps
from sc2agents.sim.rules.construction import build_order
from sc2agents.sim.rules.flight import land_order
from sc2agents.sim.rules.pickups import update_item
from sc2agents.sim.rules.production import is_producer, train
from sc2agents.sim.rules.weapons import fly_shots
from sc2agents.sim.state import INCOME_SECONDS, LOOPS_PER_SECOND, Game, Unit

_LOOPS_PER_MINUTE = 1344  # Collection rates are per wall-clock minute at "Faster" speed.


@kernel
def restart(game: Game) -> None:
    """Begins the next episode. The random stream carries on."""
    _clear_field(game)
    _clear_counters(game)
    game.episodes += 1
    game.minerals = game.setup.minerals
    game.camera_x, game.camera_y = game.setup.camera_x, game.setup.camera_y
    triggers.reset_triggers(game)
    triggers.run_triggers(game)
    if game.setup.fog:
        fog.forget_sight(game)
        fog.update_sight(game)


@kernel
def _clear_field(game: Game) -> None:
    """Of all but the resources that persist, and before a first episode of those too."""
    kept, game.slots_used = 0, 0
    for slot in game.living:
        unit = game.units[slot]
        unit.selected = unit.addressed = False
        if unit.persists and game.episodes:
            unit.contents, unit.occupant = game.types[unit.kind].contents_after_reset, NOBODY
            game.roster[kept] = game.turns[kept] = slot
            game.slots_used = max(game.slots_used, slot + 1)
            kept += 1
        else:
            if unit.geyser != NOBODY and not (game.units[unit.geyser].persists and game.episodes):
                unit.geyser = NOBODY
            roster.leave_ground(game, unit)
            unit.alive = False
    game.unit_count = game.static_count = kept
    game.fighter_count = game.own_count = game.top_priority = 0
    game.obstacles = kept + game.setup.has_walls
    if not game.episodes:
        game.serials = 0


@kernel
def _clear_counters(game: Game) -> None:
    game.loop = game.gas = game.supply_provided = game.last_function = game.late_error = 0
    game.shot_count = game.happening_count = game.dead_count = 0
    game.alerts = game.next_attack_alert = 0
    game.score = game.army_supply = game.worker_supply = game.workers_in_training = 0.0
    game.outcome, game.last_idle_worker, game.casualties = Outcome.PLAYING, NOBODY, False
    for vitals in (game.damage_dealt, game.damage_taken, game.healed):
        vitals.life = vitals.shields = 0.0
    game.tally = game.blank_tally
    for kind in range(game.sizes.kinds):
        census = game.census[kind]
        census.finished = census.lost = census.lost_to_own = census.killed = 0
    for second in range(INCOME_SECONDS):
        game.past_minerals[second] = game.past_gas[second] = 0.0


@kernel
def recall(game: Game) -> None:
    """Asks at once for the memory that a step will read, which other games have displaced."""
    prefetch(game)
    prefetch(game.units[: game.slots_used])
    for slots in (game.roster, game.turns, game.fighters, game.listing, game.disc_slots):
        prefetch(slots[: game.unit_count])
    prefetch(game.triggers)
    prefetch(game.discs)
    kind = NONE
    for slot in game.movers:
        if game.units[slot].kind != kind:
            kind = game.units[slot].kind
            prefetch(game.types[kind])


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
    game.scan_phase = game.loop % game.rules.scan_loops
    for position in turns.positions(game):
        _act(game, game.units[game.turns[position]])
    neighbours.gather(game, NOBODY)
    for position in turns.positions(game):
        _propose_step(game, game.units[game.turns[position]])
    take_steps(game)
    turns.reshuffle(game)
    fly_shots(game)
    for position in range(game.static_count - 1, -1, -1):  # Backwards, since an item may vanish.
        _update_static(game, game.units[game.roster[position]])
    if game.loop % LOOPS_PER_SECOND == 0:
        _tally_second(game)
    if game.casualties:
        _bury_dead(game)
    triggers.run_triggers(game)
    if game.setup.fog:
        fog.update_sight(game)
    if game.loop >= game.setup.loops:
        actions.end_episode(game, game.setup.time_up)


@kernel
def _act(game: Game, unit: Unit) -> None:
    """Recovering, healing and fighting."""
    shape = game.types[unit.kind]
    if shape.invulnerable or unit.health <= 0 or not unit.finished:
        return
    if shape.recovers:
        damage.recover(game, unit)
    if unit.quarry.owners and targeting.is_scanning(game, unit):
        actions.hunt(game, unit)
    if shape.heal_rate:
        healing.tend(game, unit)
    if shape.damage and unit.patient == NOBODY and not _is_at_peace(unit):
        combat.fight(game, unit)


@kernel
def _is_at_peace(unit: Unit) -> bool:
    """Neither its order nor its weapon calls for a fight."""
    task = unit.order.task
    is_peaceful = task == Task.MOVE or task == Task.BUILD or harvesting.is_working(unit)
    return is_peaceful and unit.cooldown == 0 and not targeting.is_busy(unit)


@kernel
def _propose_step(game: Game, unit: Unit) -> None:
    """Whatever its order has it do on foot: walking, and working where it has walked to."""
    if not game.types[unit.kind].speed:
        return
    unit.walking, pursued = False, max(unit.target, unit.patient)
    if unit.pause_left:
        unit.pause_left -= 1
    elif unit.harvest_left:
        harvesting.harvest(game, unit)
    elif unit.health > 0 and (not unit.engaged or unit.order.task == Task.BUILD):
        if pursued == NOBODY:
            _carry_out_order(game, unit)
        elif not targeting.stands_fast(game, unit):
            movement.chase(game, unit, game.units[pursued])
    if not unit.walking:
        steering.halt(game, unit)


@kernel
def _update_static(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    if shape.item:
        update_item(game, unit)
    if unit.queue_length:
        train(game, unit)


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
def _tally_second(game: Game) -> None:
    tally = game.tally
    for slot in game.living:
        unit = game.units[slot]
        tally.idle_worker_time += roster.is_idle_worker(game, unit)
        tally.idle_production_time += is_producer(game, unit) and not unit.queue_length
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
    while game.casualties:  # A unit that explodes can kill in its turn.
        game.casualties = False
        for position in range(game.unit_count - 1, -1, -1):
            unit = game.units[game.roster[position]]
            if unit.health <= 0:
                _bury(game, unit)


@kernel
def _bury(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    if shape.explodes:
        damage.blast(game, unit.kind, unit.owner, unit.x, unit.y, unit.slot)
    census = game.census[unit.kind]
    if unit.owner == PLAYER:
        census.lost += 1
        census.lost_to_own += unit.killer == PLAYER
    elif unit.killer == PLAYER:
        census.killed += 1
        if shape.structure:
            game.tally.killed_value_structures += shape.minerals + shape.gas
        else:
            game.tally.killed_value_units += shape.minerals + shape.gas
    roster.remove(game, unit)
    roster.announce(game, Event.KILL, unit)
