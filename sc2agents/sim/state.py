"""Everything that one game knows, as a single fixed-size record.

Space is in world units with y up, time in game loops. A game holds its own rules and random
stream, so its course cannot depend on the batch or the thread that it runs in.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import Kind
from sc2agents.sim.records import Float32, Int8, Int16, dtype_of

LOOPS_PER_SECOND = 16
MAP_SIZE = 64
MAX_UNITS = 384  # 200 supply, 20 resources and the 117 Depots that fill the largest base: 337.
MAX_ORDERS = 32  # Per unit, as in the real game.
MAX_MISSILES = 128
MAX_FIXTURES = 24
INCOME_SECONDS = 15  # The window of the real game's collection rates.

Grid = Annotated[NDArray[np.uint8], (np.uint8, (MAP_SIZE, MAP_SIZE))]  # [cell y, cell x]
SlotGrid = Annotated[NDArray[np.int16], (np.int16, (MAP_SIZE, MAP_SIZE))]


class UnitType:
    """One table of `data/units.toml`, which describes the fields."""

    type_id: int
    radius: float
    speed: float
    acceleration: float
    regeneration: float
    half_width: float
    half_height: float
    corner_cut: float
    health: float
    armor: float
    light: bool
    structure: bool
    flying: bool
    hits_air: bool
    invulnerable: bool
    priority: int
    subgroup: int
    sight: float
    minimap_radius: float
    damage: float
    light_bonus: float
    structure_damage: float
    splash: float
    range: float
    scan_range: float
    period: float
    damage_point: float
    backswing: int
    missile_speed: float
    minerals: int
    gas: int
    supply: float
    supply_provided: int
    build_loops: int
    load: int
    harvest_loops: int
    pause_loops: int
    contents: int
    contents_after_reset: int
    commands: int


class Rules:
    """`data/rules.toml`, which describes the fields."""

    turn_cos: float
    turn_sin: float
    settle: float
    idle_yield: float
    magic_box: float
    scan_loops: int
    period_jitter_low: float
    period_jitter_high: float
    minimum_damage: float
    range_slop: float
    point_blank: float
    launch_loops: int
    help_range: float
    help_loops: int
    leash: float
    vision_margin: float
    beacon_reach: float
    pickup_range: float
    pickup_loops: int
    shard_spacing: float
    harvest_reach: float
    field_search: float
    resource_clearance: int
    starting_health: float
    cancel_refund: float
    queue_limit: int
    lift_loops: int
    supply_limit: int
    engineering_bay_minerals: int


class Area:
    left: float
    right: float
    bottom: float
    top: float


class Fixture:
    kind: int
    x: float
    y: float


class Setup:
    """A scenario in numbers. The files in `scenarios/` describe the fields."""

    script: int
    loops: int
    fog: bool
    playable: Area
    revealed: Area
    camera_limits: Area
    camera_x: float
    camera_y: float
    spawn: Area
    far_spawn: Area
    clearing_x: float
    clearing_y: float
    clearing_radius: float
    keep_away: float
    respawn_keep_away: float
    first_field: int
    marines: int
    scvs: int
    shards: int
    zerglings: int
    banelings: int
    roaches: int
    reinforcements: int
    minerals: int
    beacon_reached: int
    shard_collected: int
    enemy_killed: int
    marine_lost: int
    resource_delivered: int
    marine_trained: int
    fixture_count: int
    fixtures: Annotated[list[Fixture], MAX_FIXTURES]


class Display:
    """How the player looks at the game."""

    screen_width: int
    screen_height: int
    minimap_width: int
    minimap_height: int
    camera_width: float
    minimap_unit_types: bool


class Order:
    task: int
    building: int  # The kind to build.
    target: int
    x: float
    y: float
    crowd: float  # How far from (x, y) touching an ally counts as arriving.


class QueuedOrder:
    """An `Order` in a third of the space: queues are most of a game's memory."""

    task: Int8
    building: Int8
    target: Int16
    x: Float32
    y: Float32
    crowd: Float32


class Unit:
    slot: int
    kind: int
    owner: int
    x: float
    y: float
    radius: float
    health: float
    alive: bool
    selected: bool
    hidden: bool  # An SCV inside a Refinery, or a geyser under one.
    finished: bool  # False while under construction.
    moved: bool  # It walked in this loop.
    stirred: bool  # It walked, was pushed or appeared, so it may overlap something.
    engaged: bool  # It stands to fire or build, and cannot be pushed.
    bumped: bool  # It ran into something that does not give way.
    crowded: bool  # It touched an ally.
    detouring: bool  # It heads for a waypoint, not for its goal.
    stranded: bool  # It is as near to its goal as it can get.
    on_site: bool  # It has arrived where its order has it build, land or wait to mine.
    must_scan: bool
    carries_gas: bool
    has_rally: bool
    order: Order
    queued: int  # Orders waiting in `Game.queues`.
    groups: int  # One bit per control group.
    serial: int  # Tells apart the units that have used this slot.

    facing_x: float
    facing_y: float
    heading_x: float
    heading_y: float
    speed: float
    waypoint_x: float
    waypoint_y: float
    replan_in: int
    slide_x: float  # The direction from whatever blocks it to itself.
    slide_y: float
    slide_side: float
    slide_loops: int
    home_x: float  # Where it stood before a chase, or the other end of its patrol.
    home_y: float

    target: int
    scan_phase: int
    cooldown: float
    windup: int
    backswing: int
    next_help_loop: int
    killer: int  # The owner of whatever last hurt it.

    source: int  # The field or Refinery that an SCV works at.
    harvest_left: int
    pause_left: int
    cargo: int
    contents: int
    occupant: int  # The SCV at a resource, or the last to work on a building.
    geyser: int  # The geyser under a Refinery.
    vanish_in: int  # Loops until a shard that has been picked up is gone.

    progress: int  # Loops of construction.
    queue_length: int
    training: int  # Loops spent on the first unit in the queue; 0 until it has supply.
    rally: Order


class Roster:
    """Slots of living units in order: the largest first, then by slot."""

    count: int
    slots: Annotated[list[Int16], MAX_UNITS]


class Missile:
    x: float
    y: float
    kind: int  # Of the unit that fired it, which may be dead by now.
    owner: int
    shooter: int
    launch_in: int
    target: int


class Tally:
    """The protocol's `ScoreDetails`, under its names."""

    idle_production_time: float
    idle_worker_time: float
    total_value_units: float
    total_value_structures: float
    killed_value_units: float
    killed_value_structures: float
    collected_minerals: float
    collected_vespene: float
    collection_rate_minerals: float
    collection_rate_vespene: float
    spent_minerals: float
    spent_vespene: float


class Game:
    random_state: Annotated[Any, np.uint64]
    episodes: int
    loop: int
    outcome: int
    score: int
    minerals: int
    gas: int
    army_supply: float
    worker_supply: float
    supply_provided: int
    camera_x: float
    camera_y: float
    last_function: int
    last_idle_worker: int
    late_error: int  # An order that failed after it was accepted, until it is reported.
    serials: int
    slots_used: int  # No living unit has this slot or a higher one.
    obstacles: int
    casualties: bool
    vision_key: int  # Changes when any of the player's units enters another cell.
    missile_count: int
    damage_dealt: float
    damage_taken: float
    tally: Tally
    display: Display
    rules: Rules
    draft: Order  # Where an order is put together before it is given.
    setup: Setup
    types: Annotated[list[UnitType], len(Kind)]
    movers: Roster
    statics: Roster
    units: Annotated[list[Unit], MAX_UNITS]
    blank_unit: Unit
    blank_tally: Tally
    missiles: Annotated[list[Missile], MAX_MISSILES]
    past_minerals: Annotated[list[float], INCOME_SECONDS]
    past_gas: Annotated[list[float], INCOME_SECONDS]
    sight: Grid
    blocked: Grid  # Cells that a route cannot cross.
    footprints: SlotGrid  # The building or resource on each cell, or NOBODY.
    route_parents: Annotated[list[Int16], MAP_SIZE * MAP_SIZE]
    route_frontier: Annotated[list[Int16], MAP_SIZE * MAP_SIZE]
    survivor_health: Annotated[list[float], MAX_UNITS]
    queues: Annotated[list[Annotated[list[QueuedOrder], MAX_ORDERS - 1]], MAX_UNITS]


GAME = dtype_of(Game)
