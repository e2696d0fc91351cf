"""What a team knows of its battles. The simulator fills these, and so does the real game."""

from enum import IntEnum
from typing import Annotated, Any, NamedTuple

import numpy as np

from sc2agents.sim.records import Float32, Int8, Int16

NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6  # SMAC's actions.
FIRST_TURN = FIRST_TARGET  # With a conic field of view, turns come before the targets.
MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))  # North, south, east and west.
SIGHT_RANGE, SHOOTING_RANGE = 9.0, 6.0  # SMAC's, between centres, whatever the unit.
# Where the ground is read around a unit, in moves. Only heights are read at the last.
SURROUNDINGS = ((0, 2), (0, -2), (2, 0), (-2, 0), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 0))


class Stream(IntEnum):
    """The random streams that branch off `Report.key`."""

    NEXT_KEY = 0
    TEAMS = 1
    PLACES = 2
    SPOTTING = 3


class Start:
    """A unit that an episode begins with, where teams are drawn."""

    kind: int
    x: Float32
    y: Float32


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
    gaze: Int16  # The last turn that an agent took, counted from `FIRST_TURN`.
    spotted_at: int  # The step in which an enemy was spotted.
    spotter: Int16  # The agent that spotted it, or NONE.
    hidden: bool  # By fog, from the whole team.
    # These follow from its type.
    sight_range: float
    shooting_range: float
    kind: Int16
    full_health: Float32
    full_shields: Float32
    full_readiness: Float32
    type_bit: Int8
    rank: Int8  # Agents are ordered by it.
    heals: bool
    moves: bool


class Side:
    """One team's sizes and settings. Those with SMAC's names mean what they do there."""

    owner: int
    turned: bool  # It sees the map turned by half a circle, so that either side plays alike.
    n_agents: int
    n_actions: int
    first_target: int
    n_fov_actions: int  # 0 without a conic field of view.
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
    reward_scale: bool
    reward_scale_rate: float
    allies_may_heal: bool  # Healers are among the side's types.
    enemies_may_heal: bool
    # SMACv2's.
    is_v2: bool  # Teams are drawn, enemies are spotted, and their recovery pays nothing.
    obs_own_pos: bool
    obs_starcraft: bool
    fully_observable: bool
    prob_obs_enemy: float
    action_mask: bool
    blank_earlier_enemies: bool
    observe_teammate_types: bool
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
    key: Annotated[Any, np.uint64]  # Of this episode's spotting, and of the next one's lineup.
    episodes: int  # Those that have begun.
    max_reward: float
    battle_reward: float  # SMAC's `reward_battle`: unscaled, and without the ending's.
    score: float  # What the scenario file's rewards and triggers have paid in this episode.
    score_gain: float  # What they have paid in this step.
    outcome: int
    decided: bool  # It was won, lost or tied.
    timed_out: bool
    won: bool
    dead_allies: int
    dead_enemies: int


class TeamArrays(NamedTuple):
    """All that the kernels read and write for one side of a batch of battles."""

    side: Any  # [1] of `Side`.
    templates: Any  # [ally or enemy, kind] of `Fighter`, with what follows from the type.
    lineups: Any  # [game, agents and then enemies] of `Start`. Empty unless teams are drawn.
    enemy_masks: Any  # [game, agent, enemy]: whose health and type are withheld. Likewise empty.
    walkable: Any  # [y, x], as the team sees the map.
    heights: Any  # [y, x], as the team sees the map.
    fighters: Any  # [game, agents and then enemies] of `Fighter`.
    reports: Any  # [game] of `Report`.
    actions: Any  # [game, agent], as observations show them.
    orders: Any  # [game, agent]: the actions as they are carried out, as by `heuristic_ai`.
    obs: Any  # [game, agent, feature].
    state: Any  # [game, feature].
    avail_actions: Any  # [game, agent, action].
