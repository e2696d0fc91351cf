"""Everything that one game knows: a record, followed by tables as large as its scenario needs.

Space is in world units with y up, time in game loops. A game holds its own rules and random
stream and no address, so a copy of its bytes is a copy of the game, and its course cannot depend
on the batch or the thread that it runs in.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import Command
from sc2agents.sim.records import Float32, Int8, Int16, Part, Table
from sc2agents.sim.script import Action, Area, Filter, Happening, Place, Point, Trigger
from sc2agents.sim.unit_type import UnitType

LOOPS_PER_SECOND = 16
MAX_SIDE = 256  # Of the ground, as in the real game.
MAX_UNITS = 384  # 200 supply, 20 resources and the 117 Depots that fill the largest base: 337.
MAX_ORDERS = 32  # Per unit, as in the real game.
INCOME_SECONDS = 15  # The window of the real game's collection rates.

_CELLS = ("height", "width")


class Rules:
    """`data/rules.toml`, which describes the fields."""

    turn_cos: float
    turn_sin: float
    aim_cos: float
    settle: float
    yielding: float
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
    alert_loops: int
    heal_slop: float
    leash: float
    vision_margin: float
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
    shield_regeneration: float
    shield_delay_loops: int
    engineering_bay_minerals: int


class Setup:
    """The figures of a scenario that are not in a table."""

    loops: int
    time_up: int  # The `Outcome` then.
    fog: bool
    has_walls: bool  # Or cliffs.
    has_high_ground: bool
    passive_owners: Int8  # Their units fight only on order. One byte, so that no field moves.
    playable: Area
    minimap_ground: Area
    camera_limits: Area
    camera_x: float
    camera_y: float
    minerals: int
    # Rewards that are paid by the point.
    damage_dealt: float
    damage_taken: float
    resource_delivered: float
    victory: float
    defeat: float
    products: Annotated[list[int], len(Command)]  # The kind that each command makes, or NONE.


class Sizes:
    capacity: int  # The most units that can be alive at once.
    width: int
    height: int
    cells: int
    discs: int  # The capacity, and room to read a whole vector from the last.
    disc_rows: int
    queue: int
    shots: int
    news: int
    kinds: int
    triggers: int
    actions: int
    places: int
    points: int


class Display:
    """How the player looks at the game."""

    screen_width: int
    screen_height: int
    minimap_width: int
    minimap_height: int
    camera_width: float
    minimap_unit_types: bool
    minimap_left: float  # The world point at its top left corner,
    minimap_top: float
    minimap_span: float  # and the world units across it.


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


class Call:
    """A unit's call for help, which it does not repeat for a while."""

    attacker: int
    until: int  # A loop.


class Unit:
    """What its neighbours read of it comes first, so that a crowd stays in the CPU's cache."""

    slot: int
    kind: int
    owner: int
    x: float
    y: float
    radius: float
    lot: float  # Drawn when it is made, to break ties between neighbours.
    goal_x: float  # The point that it steered for.
    goal_y: float
    step_x: float  # The step that it proposes in this loop, and until then the last that it took.
    step_y: float
    disc: int  # Its place in `Game.discs`; negative if it is not solid.
    alive: bool
    selected: bool
    addressed: bool  # The command or action that is being carried out is meant for it.
    persists: bool  # A restart leaves it in place.
    hidden: bool  # An SCV inside a Refinery, or a geyser under one.
    finished: bool  # False while under construction.
    starting: bool  # It has a new order, and has not yet taken a step for it.
    walking: bool  # It proposed a step in its last turn.
    stirred: bool  # It walked, was pushed or appeared, so it may overlap something.
    engaged: bool  # It stands to fire, heal or build, and allies cannot push it.
    in_reach: bool  # Its target or patient has come within range, and has not got far out again.
    # What its last step met:
    pushed: bool  # a unit that it gave way to,
    crowded: bool  # an ally,
    held_off: bool  # a unit that stands on its goal,
    walled: bool  # or a wall, a building or the edge.
    detouring: bool  # It heads for a waypoint, not for its goal.
    stranded: bool  # It is as near to its goal as it can get.
    on_site: bool  # It has arrived where its order has it build, land or wait to mine.
    must_scan: bool
    carries_gas: bool
    has_rally: bool
    order: Order

    health: float
    shields: float
    energy: float
    queued: int  # Orders waiting in `Game.queues`.
    groups: int  # One bit per control group.
    serial: int  # Tells apart the units that have used this slot.
    label: int  # The scenario's group that it belongs to; 0 for none.
    arrivals: int  # One bit for each trigger whose goal it stands at.
    quarry: Filter  # Whom it hunts; no owners if nobody.

    facing_x: float
    facing_y: float
    waypoint_x: float
    waypoint_y: float
    planned_x: float  # The goal that its route was planned for.
    planned_y: float
    replan_in: int
    home_x: float  # Where it stood before a chase, or the other end of its patrol.
    home_y: float

    target: int
    next_target: int  # One that it will turn to once its weapon is free.
    scan_phase: int
    cooldown: float
    windup: int
    hits_left: int  # Of an attack that it has begun.
    backswing: int
    killer: int  # The owner of whatever last hurt it.
    shields_rest_until: int
    patient: int  # The unit that it heals.
    healed_in: int  # The last loop in which another healed it.

    calls: Annotated[list[Call], 2]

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


class Neighbour:
    """A unit near a point, and what of the way it blocks, from its right to its left."""

    key: float
    slot: int
    right: float
    left: float


class Shot:
    """A hit on its way: a missile, or one that only takes time."""

    x: float
    y: float
    kind: int  # Of the unit that fired it, which may be dead by now.
    owner: int
    shooter: int
    launch_in: int
    target: int


class Departed:
    """A unit that a trigger has removed, and may bring back."""

    kind: int
    owner: int
    health: float


class Vitals:
    """The protocol's `VitalScoreDetails`."""

    life: float
    shields: float


class Census:
    """How many units of one kind, in this episode."""

    finished: int  # Of the player's,
    lost: int  # those that died,
    lost_to_own: int  # and that it killed itself.
    killed: int  # Of the others', by the player.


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
    episodes: int  # Since the game was created or renewed.
    loop: int
    scan_phase: int  # Units of this phase look around in this loop.
    outcome: int
    score: float
    minerals: int
    gas: int
    army_supply: float  # With the units in training,
    worker_supply: float  # and so is this.
    workers_in_training: float  # Their supply.
    supply_provided: int
    camera_x: float
    camera_y: float
    last_function: int
    last_target: int  # The unit that the last command was aimed at, or NOBODY.
    last_idle_worker: int
    late_error: int  # An order that failed after it was accepted, until it is reported.
    alerts: int  # A mask, until the server has reported them.
    next_attack_alert: int  # The loop from which one may be raised again.
    serials: int
    slots_used: int  # No living unit has this slot or a higher one.
    unit_count: int
    static_count: int
    obstacles: int  # Units with a footprint, and one more if there are walls.
    fighter_count: int
    own_count: int
    disc_count: int
    top_priority: int  # No fighter has a higher one.
    casualties: bool
    roster_changed: bool  # Since the triggers last looked.
    vision_key: int  # Changes when any of the player's units enters another cell.
    shot_count: int
    happening_count: int
    departed_count: int
    dead_count: int
    cause: Happening  # What set off the trigger that is running.
    damage_dealt: Vitals
    damage_taken: Vitals
    healed: Vitals
    tally: Tally
    display: Display
    rules: Rules
    draft: Order  # Where an order is put together before it is given.
    setup: Setup
    sizes: Sizes
    blank_unit: Unit
    blank_tally: Tally
    past_minerals: Annotated[list[float], INCOME_SECONDS]
    past_gas: Annotated[list[float], INCOME_SECONDS]

    units: Annotated[list[Unit], Table(Unit, ("capacity",))]
    # Slots of living units: those that cannot move, then the rest; each by size, then by slot.
    roster: Annotated[list[int], Table(int, ("capacity",))]
    living: Annotated[list[int], Part("roster", None, "unit_count")]
    statics: Annotated[list[int], Part("roster", None, "static_count")]
    movers: Annotated[list[int], Part("roster", "static_count", "unit_count")]
    # The same slots, from the last to take its turn to the first.
    turns: Annotated[list[int], Table(int, ("capacity",))]
    # Slots of the player's units, and then of the enemy's.
    fighters: Annotated[list[int], Table(int, ("capacity",))]
    queues: Annotated[list[list[QueuedOrder]], Table(QueuedOrder, ("capacity", "queue"))]
    shots: Annotated[list[Shot], Table(Shot, ("shots",))]
    triggers: Annotated[list[Trigger], Table(Trigger, ("triggers",))]
    points: Annotated[list[Point], Table(Point, ("points",))]
    dead_tags: Annotated[list[int], Table(int, ("news",))]  # Until the server has reported them.
    census: Annotated[list[Census], Table(Census, ("kinds",))]
    # Grids are [y, x].
    sight: Annotated[NDArray[np.uint8], Table(np.uint8, _CELLS)]
    blocked: Annotated[NDArray[np.uint8], Table(np.uint8, _CELLS)]
    footprints: Annotated[NDArray[np.int16], Table(np.int16, _CELLS)]  # A slot, or NOBODY.

    # These never change.
    types: Annotated[list[UnitType], Table(UnitType, ("kinds",), False)]
    actions: Annotated[list[Action], Table(Action, ("actions",), False)]
    places: Annotated[list[Place], Table(Place, ("places",), False)]
    ground: Annotated[NDArray[np.uint8], Table(np.uint8, _CELLS, False)]

    # These hold nothing from one loop to the next.
    happenings: Annotated[list[Happening], Table(Happening, ("news",), False)]
    departed: Annotated[list[Departed], Table(Departed, ("capacity",), False)]
    listing: Annotated[list[int], Table(int, ("capacity",), False)]
    listed_rows: Annotated[list[int], Table(int, ("capacity",), False)]  # By slot.
    # The solid units' x, y and radius, each in a row for vector instructions, and their slots.
    discs: Annotated[NDArray[np.float32], Table(np.float32, ("disc_rows", "discs"), False)]
    disc_slots: Annotated[list[int], Table(int, ("capacity",), False)]
    neighbours: Annotated[list[Neighbour], Table(Neighbour, ("capacity",), False)]
    route_steps: Annotated[NDArray[np.uint8], Table(np.uint8, _CELLS, False)]
    route_frontier: Annotated[NDArray[np.uint16], Table(np.uint16, ("cells",), False)]
