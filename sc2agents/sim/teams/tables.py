"""What a team knows of its battles. The simulator fills these, and so does the real game."""

from typing import Any, NamedTuple

from sc2agents.sim.records import Float32, Int8, Int16

NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6  # SMAC's actions.
MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))  # North, south, east and west.
SIGHT_RANGE, SHOOTING_RANGE = 9.0, 6.0  # SMAC's, between centres, whatever the unit.
# Where the ground is read around a unit, in moves. Only heights are read at the last.
SURROUNDINGS = ((0, 2), (0, -2), (2, 0), (-2, 0), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 0))


class Fighter:
    """One unit of either side, with the protocol's precision. It is dead at a `health` of 0."""

    tag: int
    counted: float  # Its life and shields when the reward was last worked out.
    x: Float32
    y: Float32
    health: Float32
    shields: Float32
    readiness: Float32  # Its weapon's cooldown, or a healer's energy.
    health_share: Float32
    shields_share: Float32
    last_action: Int16
    hidden: bool  # By fog, from the whole team.
    # These follow from its type.
    kind: Int16
    full_health: Float32
    full_shields: Float32
    full_readiness: Float32
    type_bit: Int8
    heals: bool
    moves: bool


class Side:
    """One team's sizes and settings. Those with SMAC's names mean what they do there."""

    owner: int
    turned: bool  # It sees the map turned by half a circle, so that either side plays alike.
    n_agents: int
    n_actions: int
    episode_limit: int
    shield_bits_ally: int
    shield_bits_enemy: int
    unit_type_bits: int
    map_x: int
    map_y: int
    max_distance_x: int
    max_distance_y: int
    move_amount: float
    obs_all_health: bool
    obs_own_health: bool
    obs_last_action: bool
    obs_pathing_grid: bool
    obs_terrain_height: bool
    obs_timestep_number: bool
    state_last_action: bool
    state_timestep_number: bool
    reward_sparse: bool
    reward_only_positive: bool
    reward_death_value: float
    reward_win: float
    reward_defeat: float
    reward_negative_scale: float
    reward_divisor: float
    # What a scenario file may set.
    has_fog: bool
    time_up: int  # This team's `Outcome` at the step limit.
    ends_without_allies: bool
    ends_without_enemies: bool
    has_file_rewards: bool  # They take the place of SMAC's.
    enemy_killed: float
    unit_lost: float


class Report:
    """How one battle stands after a step."""

    steps: int
    reward: float
    battle_reward: float  # SMAC's `reward_battle`: unscaled, and without the ending's.
    score: float  # What the scenario file's rewards and triggers have paid in this episode,
    score_gain: float  # and in this step.
    outcome: int
    decided: bool  # It was won, lost or tied.
    timed_out: bool
    won: bool
    dead_allies: int
    dead_enemies: int


class TeamArrays(NamedTuple):
    side: Any  # [1] of `Side`.
    recruits: Any  # [ally or enemy, kind] of `Fighter`, with what follows from the type.
    sight_ranges: Any  # [agent].
    shooting_ranges: Any  # [agent].
    walkable: Any  # [y, x], as the team sees the map,
    heights: Any  # and so is this.
    fighters: Any  # [game, agents and then enemies].
    reports: Any  # [game].
    actions: Any  # [game, agent]: as they are shown in observations,
    orders: Any  # and as they are carried out. Only SMAC's `heuristic_ai` tells them apart.
    obs: Any  # [game, agent, feature].
    state: Any  # [game, feature].
    avail_actions: Any  # [game, agent, action].
