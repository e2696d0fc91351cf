"""A kind of unit, as the rules read it. `data/units.toml` describes the figures.

Here times are loops, and speeds and rates are per loop.
"""


class UnitType:
    type_id: int
    race: int
    attributes: int  # A mask.
    commands: int  # A mask.
    priority: int
    subgroup: int
    sight: float

    radius: float
    inner_radius: float
    minimap_radius: float
    half_width: float
    half_height: float
    corner_cut: float
    speed: float
    acceleration: float
    lateral_acceleration: float
    flying: bool
    climbs: bool

    health: float
    armor: float
    regeneration: float
    shields: float
    energy: float
    starting_energy: float
    energy_regeneration: float
    invulnerable: bool
    untargetable: bool

    damage: float
    bonus_damage: float
    bonus_against: int  # A mask of attributes.
    structure_damage: float
    hits: int
    hit_interval: int
    hit_delay: int
    hits_air: bool
    hits_ground: bool
    passive: bool
    turret: bool
    always_threatens: bool
    exact_range: bool
    explodes: bool
    range: float
    scan_range: float
    period: float
    damage_point: float
    backswing: int
    missile_speed: float
    splash: float
    beam_reach: float
    beam_width: float
    beam_time: float
    beam_delay: int

    heal_rate: float
    heal_cost: float
    heal_range: float
    heal_energy: float

    worker: bool
    drop_off: bool
    item: bool
    holds_gas: bool
    minerals: int
    gas: int
    supply: float
    supply_provided: int
    build_time: int
    load: int
    harvest_time: int
    pause_time: int
    ideal_workers: int
    contents: int
    contents_after_reset: int
    made_with: int  # A command, or NONE.
    # Other kinds, or NONE.
    trains: int
    requires: int
    built_on: int
    morphs_to: int

    # These follow from the rest.
    structure: bool
    recovers: bool  # Life, shields or energy.
    planes: int  # In which it collides.
    blocked_by: int  # The bits of `Game.blocked` that stop it.
