"""The map scripts: what appears where, what scores, and when an episode ends."""

import math

from sc2agents.sim import chance, orders, roster
from sc2agents.sim.enums import ENEMY, NEUTRAL, NOBODY, PLAYER, Kind, Outcome, Script, Task
from sc2agents.sim.geometry import EPSILON, gap, inside, length
from sc2agents.sim.harvesting import nearest_field
from sc2agents.sim.jit import kernel
from sc2agents.sim.production import set_rally
from sc2agents.sim.state import Area, Game, Unit

# Distance rules are met by redrawing. A crowded variation may make that impossible, and then
# the last draw stands.
_MAX_DRAWS = 200
_SCOUT_RINGS = ((8.0, 9.0), (7.5, 9.5))  # Where the first two Zerglings of a hunt stand.
_SCV_ROWS = 6


@kernel
def start_map(game: Game) -> None:
    script = game.setup.script
    if script == Script.BEACON or script == Script.SHARDS:
        for _ in range(game.setup.marines):
            x, y = chance.point_in(game, game.setup.playable)
            roster.spawn_near(game, Kind.Marine.value, PLAYER, x, y)
    if script == Script.BEACON:
        x, y = _draw_away_from(game, game.setup.spawn, game.setup.keep_away, True)
        roster.spawn(game, Kind.Beacon.value, NEUTRAL, x, y)
    elif script == Script.SHARDS:
        _scatter_shards(game)
    elif script == Script.HUNT:
        _start_hunt(game)
    elif script == Script.BATTLE:
        _line_up(game, game.setup.marines)
    else:
        _start_economy(game)


@kernel
def run_triggers(game: Game) -> None:
    """The checks of every loop."""
    if game.setup.script == Script.BEACON:
        _check_beacons(game)
    elif game.setup.script == Script.SHARDS:
        _check_shards(game)


@kernel
def score_death(game: Game, unit: Unit) -> None:
    if unit.owner == ENEMY:
        game.score += game.setup.enemy_killed
    elif unit.owner == PLAYER and unit.kind == Kind.Marine:
        game.score += game.setup.marine_lost


@kernel
def after_deaths(game: Game) -> None:
    script = game.setup.script
    if script != Script.HUNT and script != Script.BATTLE:
        return
    if not _count_movers(game, PLAYER):
        game.outcome = Outcome.DEFEAT
    elif not _count_movers(game, ENEMY):
        if script == Script.BATTLE:
            _line_up(game, game.setup.reinforcements)
        else:
            _scatter_zerglings(game, game.setup.zerglings, False)


@kernel
def _count_movers(game: Game, owner: int) -> int:
    count = 0
    for slot in game.movers.slots[: game.movers.count]:
        count += game.units[slot].owner == owner
    return count


@kernel
def _distance_to_nearest(game: Game, owner: int, x: float, y: float) -> float:
    least = math.inf
    for slot in game.movers.slots[: game.movers.count]:
        unit = game.units[slot]
        if unit.owner == owner:
            least = min(least, length(unit.x - x, unit.y - y))
    return least


@kernel
def _draw_away_from(
    game: Game, area: Area, from_player: float, clearing: bool
) -> tuple[float, float]:
    """A point in `area` that keeps its distance from both sides' units, and from the clearing."""
    setup = game.setup
    x, y = 0.0, 0.0
    for _ in range(_MAX_DRAWS):
        x, y = chance.point_in(game, area)
        if clearing and length(x - setup.clearing_x, y - setup.clearing_y) < setup.clearing_radius:
            continue
        if (
            _distance_to_nearest(game, PLAYER, x, y) >= from_player
            and _distance_to_nearest(game, ENEMY, x, y) >= setup.keep_away
        ):
            break
    return x, y


@kernel
def _check_beacons(game: Game) -> None:
    for slot in game.statics.slots[: game.statics.count]:
        beacon = game.units[slot]
        if beacon.kind != Kind.Beacon:
            continue
        if _distance_to_nearest(game, PLAYER, beacon.x, beacon.y) <= game.rules.beacon_reach:
            game.score += game.setup.beacon_reached
            beacon.x, beacon.y = _draw_away_from(game, game.setup.spawn, game.setup.keep_away, True)


@kernel
def _scatter_shards(game: Game) -> None:
    for _ in range(game.setup.shards):
        x, y = _draw_away_from(game, game.setup.spawn, game.setup.keep_away, False)
        x, y = _nudge_clear(game, x, y)
        roster.spawn(game, Kind.MineralShard.value, NEUTRAL, x, y)


@kernel
def _nudge_clear(game: Game, x: float, y: float) -> tuple[float, float]:
    """The script asks for no spacing between shards, but the engine pushes them apart."""
    spacing = game.rules.shard_spacing
    for _ in range(_MAX_DRAWS):
        nudged = False
        for slot in game.statics.slots[: game.statics.count]:
            other = game.units[slot]
            distance = max(length(x - other.x, y - other.y), EPSILON)
            if distance < spacing:
                stretch = chance.uniform(game, spacing, 1.1 * spacing) / distance
                x, y = other.x + (x - other.x) * stretch, other.y + (y - other.y) * stretch
                nudged = True
        if not nudged:
            break
    return inside(game.setup.playable, x, y, 0.0)


@kernel
def _check_shards(game: Game) -> None:
    collected = False
    phase = game.loop % game.rules.scan_loops
    for index in range(game.statics.count - 1, -1, -1):
        shard = game.units[game.statics.slots[index]]
        if shard.vanish_in:
            shard.vanish_in -= 1
            if not shard.vanish_in:
                game.minerals += game.types[shard.kind].load
                game.score += game.setup.shard_collected
                roster.remove(game, shard)
                collected = True
        elif (
            shard.scan_phase == phase
            and shard.kind == Kind.MineralShard
            and _is_in_reach(game, shard)
        ):
            shard.vanish_in = game.rules.pickup_loops
    if collected and not roster.count_kind(game, Kind.MineralShard):
        _scatter_shards(game)


@kernel
def _is_in_reach(game: Game, shard: Unit) -> bool:
    for slot in game.movers.slots[: game.movers.count]:
        unit = game.units[slot]
        if unit.owner == PLAYER and gap(game, unit, shard) <= game.rules.pickup_range:
            return True
    return False


@kernel
def _add_selected_marine(game: Game, x: float, y: float) -> int:
    slot = roster.spawn_near(game, Kind.Marine.value, PLAYER, x, y)
    if slot != NOBODY:
        game.units[slot].selected = True
    return slot


@kernel
def _start_hunt(game: Game) -> None:
    setup = game.setup
    for index in range(setup.marines):
        fixture = setup.fixtures[index % setup.fixture_count]
        _add_selected_marine(game, fixture.x, fixture.y)
    scouts = min(len(_SCOUT_RINGS), setup.zerglings)
    for index in range(scouts):
        x, y = 0.0, 0.0
        for _ in range(_MAX_DRAWS):
            angle = chance.uniform(game, 0.0, 2 * math.pi)
            distance = chance.uniform(game, _SCOUT_RINGS[index][0], _SCOUT_RINGS[index][1])
            x = setup.clearing_x + distance * math.cos(angle)
            y = setup.clearing_y + distance * math.sin(angle)
            if _distance_to_nearest(game, ENEMY, x, y) >= setup.keep_away:
                break
        roster.spawn_near(game, Kind.Zergling.value, ENEMY, x, y)
    _scatter_zerglings(game, setup.zerglings - scouts, True)


@kernel
def _scatter_zerglings(game: Game, count: int, first_wave: bool) -> None:
    setup = game.setup
    for _ in range(count):
        if first_wave:
            x, y = _draw_away_from(game, setup.spawn, 0.0, True)
        else:
            x, y = _draw_away_from(game, setup.playable, setup.respawn_keep_away, False)
        roster.spawn_near(game, Kind.Zergling.value, ENEMY, x, y)


@kernel
def _place_in_line(index: int) -> int:
    """0, +1, -1, +2, -2, ..."""
    return (index + 1) // 2 if index % 2 else -(index // 2)


@kernel
def _line_up(game: Game, fresh_marines: int) -> None:
    """A wave: survivors are deleted and made again with their hit points, then both sides form."""
    setup, survivors = game.setup, 0
    while game.movers.count:
        unit = game.units[game.movers.slots[0]]
        if unit.kind == Kind.Marine:
            game.survivor_health[survivors] = unit.health
            survivors += 1
        roster.remove(game, unit)
    game.missile_count = 0
    swapped = chance.below(game, 2)
    x, y = chance.point_in(game, setup.far_spawn if swapped else setup.spawn)
    enemy_x, enemy_y = chance.point_in(game, setup.spawn if swapped else setup.far_spawn)
    # Enemies first, so that even an army that fills the table has someone to fight.
    for index in range(setup.roaches):
        roster.spawn_near(
            game, Kind.Roach.value, ENEMY, enemy_x, enemy_y + 0.5 + _place_in_line(index)
        )
    for index in range(setup.zerglings + setup.banelings):
        kind = Kind.Zergling.value if index < setup.zerglings else Kind.Baneling.value
        roster.spawn_near(game, kind, ENEMY, enemy_x, enemy_y)
    for index in range(survivors + fresh_marines):
        slot = _add_selected_marine(game, x, y + _place_in_line(index))
        if slot != NOBODY and index < survivors:
            game.units[slot].health = game.survivor_health[index]


@kernel
def _start_economy(game: Game) -> None:
    setup, base = game.setup, NOBODY
    for fixture in setup.fixtures[: setup.fixture_count]:
        if fixture.kind == Kind.CommandCenter:
            base = roster.spawn(game, fixture.kind, PLAYER, fixture.x, fixture.y)
        elif game.episodes == 1:  # A reset refills resources, but brings back none that ran out.
            roster.spawn(game, fixture.kind, NEUTRAL, fixture.x, fixture.y)
    field = NOBODY
    if setup.first_field != NOBODY:
        first = setup.fixtures[setup.first_field]
        field = nearest_field(game, first.x, first.y)
        set_rally(game, game.units[base], first.x, first.y, field)
    block = setup.far_spawn if chance.below(game, 2) else setup.spawn
    for index in range(setup.scvs):
        x = block.right if index % 2 else block.left
        slot = roster.spawn_near(
            game, Kind.SCV.value, PLAYER, x, block.top - index // 2 % _SCV_ROWS
        )
        if slot != NOBODY and field != NOBODY:
            orders.give(
                game, game.units[slot], orders.draft(game, Task.GATHER, x, block.top, field), False
            )
