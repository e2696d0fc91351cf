"""One side of some battles: SMAC's options, its sizes, and the arrays that the kernels work on."""

from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim.enums import ENEMY, NONE, PLAYER, Outcome
from sc2agents.sim.records import dtype_of, table_of
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.raw_frame import reported_area
from sc2agents.sim.teams import playing
from sc2agents.sim.teams.tables import (
    FIRST_TARGET,
    SHOOTING_RANGE,
    SIGHT_RANGE,
    Fighter,
    Report,
    Side,
    TeamArrays,
)
from sc2agents.spec.batches import Arrays
from sc2agents.spec.interface import RECENT_ACTIONS, TeamInterface

_LIMITS: dict[str, tuple[float, float]] = {
    "step_mul": (1, 1024),
    "move_amount": (0.01, 64.0),
    "reward_scale_rate": (1e-6, 1e6),
}
_REWARDS = (-1e6, 1e6)


@dataclass(frozen=True)
class TeamOptions:
    """The arguments of SMAC's that shape a task, with its names and defaults."""

    step_mul: int = 8
    move_amount: float = 2
    obs_all_health: bool = True
    obs_own_health: bool = True
    obs_last_action: bool = False
    obs_pathing_grid: bool = False
    obs_terrain_height: bool = False
    obs_instead_of_state: bool = False
    obs_timestep_number: bool = False
    state_last_action: bool = True
    state_timestep_number: bool = False
    reward_sparse: bool = False
    reward_only_positive: bool = True
    reward_death_value: float = 10
    reward_win: float = 200
    reward_defeat: float = 0
    reward_negative_scale: float = 0.5
    reward_scale: bool = True
    reward_scale_rate: float = 20


# The attributes that may be set on an env at any time.
SETTINGS = frozenset({"episode_limit", *(field.name for field in fields(TeamOptions))})


def team_options(**given: Any) -> TeamOptions:
    """Returns those arguments, checked."""
    kinds, values = {field.name: field.type for field in fields(TeamOptions)}, {}
    for typed, value in given.items():
        name = choose("argument", typed, kinds)
        if kinds[name] is bool:
            values[name] = checked_flag(name, value)
        else:
            values[name] = check_range(name, value, *_LIMITS.get(name, _REWARDS))
    if values.get("obs_all_health", True):
        values["obs_own_health"] = True
    options = TeamOptions(**values)
    if options.move_amount % 1 and (options.obs_pathing_grid or options.obs_terrain_height):
        raise UsageError(
            "obs_pathing_grid and obs_terrain_height count cells by move_amount. Make it whole."
        )
    return options


def checked_flag(name: str, value: Any) -> bool:
    """Returns `value` if it is True or False."""
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


_STEPS_PER_SECOND = 2  # At the usual step_mul. As in SMAC, the limit stays in steps at any other.
_MOST_BYTES = 2**34
# What SMAC divides a cooldown by. It takes the Marine's for any other type.
_COOLDOWNS = {
    "Marine": 15, "Marauder": 25, "Stalker": 35, "Zealot": 22, "Colossus": 24, "Hydralisk": 10,
    "Zergling": 11, "Baneling": 1,
}  # fmt: skip
_FOR_THE_OTHER_SIDE = {
    Outcome.VICTORY: Outcome.DEFEAT,
    Outcome.DEFEAT: Outcome.VICTORY,
    Outcome.TIE: Outcome.TIE,
}


class TeamStep(NamedTuple):
    """What a team sees after a step. Each array has a row for each env."""

    obs: NDArray[np.float32]  # [env, agent, feature].
    state: NDArray[np.float32]  # [env, feature].
    avail_actions: NDArray[np.int8]  # [env, agent, action].
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]  # The battle was won, lost or tied.
    truncated: NDArray[np.bool_]  # The step limit came first.
    won: NDArray[np.bool_]


class Team:
    """One side of a batch of battles. Its attributes have SMAC's names."""

    def __init__(self, scenario: Scenario, options: TeamOptions, owner: int, num_envs: int) -> None:
        assert scenario.team
        self.scenario, self.options, self.owner = scenario, options, owner
        self._task = scenario.team
        self.rosters = [
            list(scenario.team.rosters[each]) for each in (owner, PLAYER + ENEMY - owner)
        ]
        allies, enemies = (scenario.types[roster] for roster in self.rosters)
        self.n_agents, self.n_enemies = len(allies), len(enemies)
        patients = self.n_agents if _are_healers(allies).any() else 0
        self.n_actions = FIRST_TARGET + max(self.n_enemies, patients)
        self.shield_bits_ally = int(allies["shields"].any())
        self.shield_bits_enemy = int(enemies["shields"].any())
        most_kinds = max(len(set(roster)) for roster in self.rosters)
        self.unit_type_bits = most_kinds if most_kinds > 1 else 0
        enemy_vitals = float((enemies["health"] + enemies["shields"]).sum())
        self.max_reward = (
            enemy_vitals + self.n_enemies * options.reward_death_value + options.reward_win
        )
        self.arrays = self._new_arrays(num_envs)
        self.configure(options, scenario.time_limit * _STEPS_PER_SECOND)
        self.history = np.zeros(
            (num_envs, self.n_agents, RECENT_ACTIONS), np.int32
        )  # Newest first.
        ally, enemy = map(len, self.state_features)
        rest = self.arrays.state.shape[1] - self.n_agents * ally - self.n_enemies * enemy
        self.interface = TeamInterface(
            self.n_agents,
            self.n_enemies,
            self.n_actions,
            self.block_sizes,
            (ally, enemy, rest),
            tuple(np.flatnonzero(_are_healers(allies)).tolist()),
            self.episode_limit,
        )

    def type_name(self, kind: int) -> str:
        """Returns the name of a kind of unit, as SMAC spells it."""
        return self.scenario.type_names[kind].removesuffix("_RL")

    @property
    def block_sizes(self) -> tuple[int, int, int, int]:
        """The observed values for the moves, each enemy, each other ally, and the agent."""
        options, bits = self.options, self.unit_type_bits
        ally_vitals, enemy_vitals = 1 + self.shield_bits_ally, 1 + self.shield_bits_enemy
        last_action = options.obs_last_action * self.n_actions
        return (
            4 + 8 * options.obs_pathing_grid + 9 * options.obs_terrain_height,
            4 + options.obs_all_health * enemy_vitals + bits,
            4 + options.obs_all_health * ally_vitals + bits + last_action,
            options.obs_own_health * ally_vitals + bits + options.obs_timestep_number,
        )

    @property
    def obs_size(self) -> int:
        """SMAC leaves a spare 0 for the step number among the own features, and then appends it."""
        (moves, enemy, ally, own), clock = self.block_sizes, self.options.obs_timestep_number
        return moves + self.n_enemies * enemy + (self.n_agents - 1) * ally + own + clock

    @property
    def observation_features(self) -> dict[str, list[str]]:
        """The names of the values in each of `block_sizes`, for the viewer."""
        options, bits = self.options, [f"type {bit}" for bit in range(self.unit_type_bits)]
        place = ["distance", "x", "y"]
        ally_vitals = ["health", *["shield"] * self.shield_bits_ally]
        enemy_vitals = ["health", *["shield"] * self.shield_bits_enemy]
        ground = [f"pathing {cell}" for cell in range(8 * options.obs_pathing_grid)]
        ground += [f"height {cell}" for cell in range(9 * options.obs_terrain_height)]
        last = [f"action {action}" for action in range(self.n_actions * options.obs_last_action)]
        return {
            "moves": ["north", "south", "east", "west", *ground],
            "enemy": ["in range", *place, *enemy_vitals * options.obs_all_health, *bits],
            "ally": ["visible", *place, *ally_vitals * options.obs_all_health, *bits, *last],
            "own": [
                *ally_vitals * options.obs_own_health,
                *bits,
                *["spare", "step"] * options.obs_timestep_number,
            ],
        }

    @property
    def state_features(self) -> tuple[list[str], list[str]]:
        """The names of the state's features for each ally, and for each enemy."""
        bits = [f"type_{bit}" for bit in range(self.unit_type_bits)]
        place = ["rel_x", "rel_y"]
        return (
            ["health", "energy/cooldown", *place, *["shield"] * self.shield_bits_ally, *bits],
            ["health", *place, *["shield"] * self.shield_bits_enemy, *bits],
        )

    def configure(self, options: TeamOptions, episode_limit: int) -> None:
        """Takes these settings, even in mid-episode. As in SMAC, `max_reward` stays as it is."""
        self._check_rewards(options)
        self.options, self.episode_limit = options, episode_limit
        num_envs, agents, (ally, enemy) = (
            len(self.arrays.reports),
            self.n_agents,
            self.state_features,
        )
        state_size = agents * (len(ally) + options.state_last_action * self.n_actions)
        state_size += self.n_enemies * len(enemy) + options.state_timestep_number
        if 4 * num_envs * (agents * self.obs_size + state_size) > _MOST_BYTES:
            raise UsageError(
                f"Observations would take over {_MOST_BYTES >> 30} GB. Lower num_envs."
            )
        self.arrays = self.arrays._replace(
            side=table_of(Side, [self._side()]),
            obs=np.zeros((num_envs, agents, self.obs_size), np.float32),
            state=np.zeros((num_envs, state_size), np.float32),
        )
        self.observe_again()

    def observe_again(self) -> None:
        """Brings observations, masks and state up to date with a changed setting or range."""
        if self.arrays.fighters["full_health"].all():  # Else no episode has begun.
            playing.observe_again(self.arrays)

    def _check_rewards(self, options: TeamOptions) -> None:
        if options.reward_scale and not self.max_reward:
            raise UsageError("These rewards add up to 0, which cannot be scaled. Change one.")
        changed = [
            name
            for name, value in asdict(options).items()
            if name.startswith("reward_") and value != getattr(TeamOptions, name)
        ]
        if changed and self._task.rewards:
            raise UsageError(
                f"{changed[0]} has no effect, since the [rewards] of {self.scenario.name} replace "
                "SMAC's. Leave out one or the other."
            )

    def _new_arrays(self, num_envs: int) -> TeamArrays:
        """`configure` fills in those that depend on the options."""
        agents, cells = self.n_agents, self.scenario.size[::-1]
        actions = np.zeros((num_envs, agents), np.int64)
        return TeamArrays(
            side=None,
            recruits=np.stack([self._recruits(0), self._recruits(1)]),
            sight_ranges=np.array([*map(self._sight_range, self.rosters[0])]),
            shooting_ranges=np.array([*map(self._shooting_range, self.rosters[0])]),
            walkable=np.zeros(cells, np.float32),
            heights=np.zeros(cells, np.float32),
            fighters=np.zeros((num_envs, agents + self.n_enemies), dtype_of(Fighter)),
            reports=np.zeros(num_envs, dtype_of(Report)),
            actions=actions,
            orders=actions,
            obs=None,
            state=None,
            avail_actions=np.zeros((num_envs, agents, self.n_actions), np.int8),
        )

    def _sight_range(self, kind: int) -> float:
        is_set = kind in self._task.own_sight
        return float(self.scenario.types["sight"][kind]) if is_set else SIGHT_RANGE

    def _shooting_range(self, kind: int) -> float:
        """Between centres. It is SMAC's, unless the file gives the unit a range beyond that."""
        if kind not in self._task.own_range:
            return SHOOTING_RANGE
        unit = self.scenario.types[kind]
        widest = self.scenario.types["radius"][self.rosters[0] + self.rosters[1]].max()
        reach = max(unit["range"], unit["heal_range"]) + unit["radius"] + widest
        return max(float(reach), SHOOTING_RANGE)

    def _side(self) -> dict[str, Any]:
        (width, height), area = self.scenario.size, reported_area(self.scenario)
        options, task, foe = self.options, self._task, PLAYER + ENEMY - self.owner
        known = asdict(options) | vars(self)
        time_up = self.scenario.setup["time_up"]
        side = {name: known[name] for name in Side.__annotations__ if name in known} | {
            "turned": self.owner == ENEMY,
            "map_x": width,
            "map_y": height,
            "max_distance_x": area[1] - area[0],
            "max_distance_y": area[3] - area[2],
            "reward_divisor": (
                self.max_reward / options.reward_scale_rate if options.reward_scale else 1.0
            ),
            "has_fog": hides_units(self.scenario),
            "time_up": time_up if self.owner == PLAYER else _FOR_THE_OTHER_SIDE[time_up],
            "ends_without_allies": self.owner in task.end_when_gone,
            "ends_without_enemies": foe in task.end_when_gone,
        }
        if task.rewards:
            side |= {
                "has_file_rewards": True,
                "reward_divisor": 1.0,
                "reward_win": task.rewards.get("victory", 0),
                "reward_defeat": task.rewards.get("defeat", 0),
                "enemy_killed": task.rewards.get("enemy_killed", 0),
                "unit_lost": task.rewards.get("unit_lost", 0),
            }
        return side

    def _recruits(self, side: int) -> NDArray[np.void]:
        types, kinds = self.scenario.types, list(dict.fromkeys(self.rosters[side]))
        if side and self._task.reverse_enemy_types:
            kinds.reverse()
        recruits = np.zeros(len(types), dtype_of(Fighter))
        recruits["kind"], recruits["last_action"] = range(len(types)), NONE
        recruits["health"] = recruits["full_health"] = types["health"]
        recruits["full_shields"], recruits["moves"] = types["shields"], types["speed"] > 0
        recruits["heals"], recruits["type_bit"][kinds] = _are_healers(types), range(len(kinds))
        names = map(self.type_name, range(len(types)))
        cooldowns = [_COOLDOWNS.get(name, _COOLDOWNS["Marine"]) for name in names]
        recruits["full_readiness"] = np.where(recruits["heals"], types["energy"].clip(1), cooldowns)
        return recruits

    def learn_ground(self, walkable: NDArray[Any], height_bytes: NDArray[Any]) -> None:
        """Takes the map's pathing grid and heights. Both are [y, x], as the protocol sends them."""
        if self.scenario.base:  # SMAC reads the heights upside down, and its teams learned so.
            height_bytes = height_bytes[::-1]
        way = -1 if self.owner == ENEMY else 1
        self.arrays.walkable[:] = walkable[::way, ::way]
        self.arrays.heights[:] = height_bytes[::way, ::way] / 255

    def choose(self, actions: ArrayLike, what: str = "actions") -> None:
        """Takes the next step's actions, [env, agent]. An env that has ended may be given any."""
        arrays, actions = self.arrays, np.asarray(actions)
        if actions.shape != arrays.actions.shape or actions.dtype.kind not in "iu":
            raise UsageError(
                f"{what} must be whole numbers of the shape {arrays.actions.shape}, "
                f"[game, agent], not {actions.dtype} of the shape {actions.shape}."
            )
        arrays.actions[:] = actions
        if (index := playing.first_unavailable(arrays)) != NONE:
            game, agent = divmod(index, self.n_agents)
            raise UsageError(
                f"{what}: Agent {agent} of game {game} cannot take action {actions[game, agent]}. "
                f"Choose one of {np.flatnonzero(arrays.avail_actions[game, agent]).tolist()}."
            )
        self.history[..., 1:], self.history[..., 0] = self.history[..., :-1], actions

    @property
    def state(self) -> NDArray[np.float32]:
        """The global state, [env, feature]."""
        obs = self.arrays.obs
        state = (
            obs.reshape(len(obs), -1) if self.options.obs_instead_of_state else self.arrays.state
        )
        return np.asarray(state)

    def observation(self, rows: slice | NDArray[np.intp] = slice(None)) -> Arrays:
        """Returns a copy of the arrays that `interface` describes."""
        arrays = self.arrays
        has_happened = np.arange(RECENT_ACTIONS) < arrays.reports["steps"][rows, None, None]
        return {
            "observation": arrays.obs[rows].copy(),
            "available": arrays.avail_actions[rows].copy(),
            "recent_actions": np.where(has_happened, self.history[rows], NONE),
            "state": arrays.state[rows].copy(),
        }

    def seen(self, copy: bool = True) -> TeamStep:
        """Returns the last step as `BatchedEnv` gives it."""
        arrays, reports = self.arrays, self.arrays.reports
        step: tuple[Any, ...] = arrays.obs, self.state, arrays.avail_actions
        ending = (reports[name].copy() for name in ("reward", "decided", "timed_out", "won"))
        return TeamStep(*(each.copy() if copy else each for each in step), *ending)


def hides_units(scenario: Scenario) -> bool:
    """Whether the file has fog, or reveals only a part of its field."""
    return scenario.terrain.fog or scenario.terrain.revealed != scenario.playable


def _are_healers(types: NDArray[np.void]) -> NDArray[np.bool_]:
    return np.asarray((types["heal_rate"] > 0) & (types["damage"] == 0))
