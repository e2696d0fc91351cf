"""One side of some battles: its sizes, and the arrays that the kernels work on."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sc2agents.envs.teams.options import TeamOptions
from sc2agents.errors import UsageError, check_range
from sc2agents.sim.enums import ENEMY, NONE, PLAYER, Outcome
from sc2agents.sim.records import dtype_of, table_of
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.raw_frame import reported_area
from sc2agents.sim.teams import playing
from sc2agents.sim.teams.tables import (
    FIRST_TURN,
    SHOOTING_RANGE,
    SIGHT_RANGE,
    Fighter,
    Report,
    Side,
    Start,
    TeamArrays,
)
from sc2agents.spec.batches import Arrays
from sc2agents.spec.interface import RECENT_ACTIONS, TeamInterface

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
        owners, task = (owner, PLAYER + ENEMY - owner), scenario.team
        # Of its own side, and then of the other. There are no rosters where teams are drawn.
        self.kinds = [list(task.kinds[each]) for each in owners]
        self.rosters = [list(task.rosters.get(each, ())) for each in owners]
        self.n_agents, self.n_enemies = (task.sizes[each] for each in owners)
        self.is_v2, self.capability_config = task.is_drawn, task.capability_config
        if self.is_v2 and not self.capability_config:
            raise UsageError(
                f"{scenario.name} does not say which teams to draw. Give a capability_config, or "
                "name a whole scenario such as protoss_5_vs_5."
            )
        allies, enemies = (scenario.types[kinds] for kinds in self.kinds)
        self.allies_may_heal = bool(_are_healers(allies).any())
        self.enemies_may_heal = bool(_are_healers(enemies).any())
        self.n_fov_actions = options.n_fov_actions
        self.first_target = FIRST_TURN + self.n_fov_actions
        patients = self.n_agents if self.allies_may_heal else 0
        self.n_actions = self.first_target + max(self.n_enemies, patients)
        self.shield_bits_ally = int(allies["shields"].any())
        self.shield_bits_enemy = int(enemies["shields"].any())
        most_kinds = max(map(len, self.kinds))
        self.unit_type_bits = most_kinds if most_kinds > 1 else 0
        self.observe_teammate_types = task.observe_teammate_types
        self.arrays = self._new_arrays(num_envs)
        self._kills_and_win = self.n_enemies * options.reward_death_value + options.reward_win
        self._is_max_reward_set = False
        self._count_max_reward(self.rosters[1])
        self.configure(options, scenario.time_limit * _STEPS_PER_SECOND)
        self.history = np.zeros(
            (num_envs, self.n_agents, RECENT_ACTIONS), np.int32
        )  # Newest first.
        ally, enemy = map(len, self.state_features)
        rest = self.arrays.state.shape[1] - self.n_agents * ally - self.n_enemies * enemy
        first_bit = self.block_sizes[3] - self.unit_type_bits
        self.interface = TeamInterface(
            self.n_agents,
            self.n_enemies,
            self.n_actions,
            self.block_sizes,
            (ally, enemy, rest),
            tuple(np.flatnonzero(_are_healers(scenario.types[self.rosters[0]])).tolist()),
            self.episode_limit,
            self.is_v2,
            tuple((first_bit + np.flatnonzero(_are_healers(allies) & self.is_v2)).tolist()),
        )

    @property
    def turns(self) -> slice:
        """The actions that turn an agent's field of view."""
        return slice(FIRST_TURN, self.first_target)

    @property
    def max_reward(self) -> float:
        """What the first env's rewards are scaled by. Setting it sets every env's."""
        return float(self.arrays.reports["max_reward"][0])

    @max_reward.setter
    def max_reward(self, value: float) -> None:
        self.arrays.reports["max_reward"] = check_range("max_reward", value, 1e-9, 1e12)
        self._is_max_reward_set = True

    def _count_max_reward(self, enemy_kinds: Any) -> None:
        vitals = self.scenario.types["health"] + self.scenario.types["shields"]
        self.arrays.reports["max_reward"] = vitals[enemy_kinds].sum(axis=-1) + self._kills_and_win

    def note_first_episode(self) -> None:
        """As in SMACv2, each env's first enemies fix the scale of all its rewards."""
        if self.is_v2 and not self._is_max_reward_set:
            self._count_max_reward(self.arrays.fighters["kind"][:, self.n_agents :])

    def type_name(self, kind: int) -> str:
        """Returns the name of a kind of unit, as SMAC spells it."""
        return self.scenario.type_names[kind].removesuffix("_RL")

    @property
    def block_sizes(self) -> tuple[int, int, int, int]:
        """The observed values for the moves, each enemy, each other ally, and the agent."""
        options, bits = self.options, self.unit_type_bits
        ally_vitals, enemy_vitals = 1 + self.shield_bits_ally, 1 + self.shield_bits_enemy
        last_action = options.obs_last_action * self.n_actions
        own = options.obs_own_health * ally_vitals + 2 * (options.obs_own_pos + options.conic_fov)
        spare = options.obs_timestep_number and not self.is_v2
        return (
            4 + 8 * options.obs_pathing_grid + 9 * options.obs_terrain_height,
            4 + options.obs_all_health * enemy_vitals + bits,
            4 + options.obs_all_health * ally_vitals + bits + last_action,
            own * options.obs_starcraft + bits + spare,
        )

    @property
    def obs_size(self) -> int:
        """SMAC v1 leaves a spare 0 for the step number among the own features, then appends it."""
        (moves, enemy, ally, own), clock = self.block_sizes, self.options.obs_timestep_number
        blocks = moves + self.n_enemies * enemy + (self.n_agents - 1) * ally + own
        return blocks * self.options.obs_starcraft + clock

    @property
    def observation_features(self) -> dict[str, list[str]]:
        """The names of the values in each of `block_sizes`, for the viewer."""
        options, bits = self.options, [f"type {bit}" for bit in range(self.unit_type_bits)]
        if not options.obs_starcraft:
            return {}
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
                *["x", "y"] * options.obs_own_pos,
                *["gaze x", "gaze y"] * options.conic_fov,
                *bits,
                *["spare"] * (options.obs_timestep_number and not self.is_v2),
                *["step"] * options.obs_timestep_number,
            ],
        }

    @property
    def state_features(self) -> tuple[list[str], list[str]]:
        """The names of the state's features for each ally, and for each enemy."""
        bits = [f"type_{bit}" for bit in range(self.unit_type_bits)]
        place, gaze = ["rel_x", "rel_y"], ["fov_x", "fov_y"] * self.options.conic_fov
        more = ["shield"] * self.shield_bits_ally + gaze
        return (
            ["health", "energy/cooldown", *place, *more, *bits],
            ["health", *place, *["shield"] * self.shield_bits_enemy, *bits],
        )

    def configure(self, options: TeamOptions, episode_limit: int) -> None:
        """Takes these settings, even in mid-episode. As in SMAC, `max_reward` stays as it is."""
        self._check_rewards(options)
        if options.n_fov_actions != self.n_fov_actions:
            raise UsageError(
                "The number of actions cannot change once the env is made. Make a new one."
            )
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
        arrays = self.arrays
        templates = np.stack([self._unit_templates(0), self._unit_templates(1)])
        if not np.array_equal(templates, arrays.templates):  # Else keep any overridden ranges.
            own, names = arrays.fighters[:, :agents], ["sight_range", "shooting_range"]
            own[names] = templates[names][0, own["kind"]]
        self.arrays = arrays._replace(
            side=table_of(Side, [self._side()]),
            templates=templates,
            orders=arrays.orders if options.action_mask else arrays.orders.copy(),
            obs=np.zeros((num_envs, agents, self.obs_size), np.float32),
            state=np.zeros((num_envs, state_size), np.float32),
        )
        self.observe_again()

    def observe_again(self) -> None:
        """Brings observations, masks and state up to date with a changed setting or range."""
        if self.arrays.fighters["full_health"].all():  # Else no episode has begun.
            playing.observe_again(self.arrays)

    def _check_rewards(self, options: TeamOptions) -> None:
        if options.reward_scale and not (self.max_reward or self.is_v2):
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
        fighters = np.zeros((num_envs, agents + self.n_enemies), dtype_of(Fighter))
        fighters["kind"][:, :agents] = self.rosters[0] or self.kinds[0][0]
        return TeamArrays(
            side=None,
            templates=np.zeros(0, dtype_of(Fighter)),
            lineups=np.zeros((num_envs, fighters.shape[1] * self.is_v2), dtype_of(Start)),
            enemy_masks=np.zeros((num_envs, agents, self.n_enemies * self.is_v2), bool),
            walkable=np.zeros(cells, np.float32),
            heights=np.zeros(cells, np.float32),
            fighters=fighters,
            reports=np.zeros(num_envs, dtype_of(Report)),
            actions=actions,
            orders=actions,
            obs=None,
            state=None,
            avail_actions=np.zeros((num_envs, agents, self.n_actions), np.int8),
        )

    def _sight_range(self, kind: int) -> float:
        is_set = self.options.use_unit_ranges or kind in self._task.own_sight
        return float(self.scenario.types["sight"][kind]) if is_set else SIGHT_RANGE

    def _shooting_range(self, kind: int) -> float:
        """Between centres. It is SMAC's, unless the file gives the unit a range beyond that."""
        unit = self.scenario.types[kind]
        reach = float(max(unit["range"], unit["heal_range"]))
        if self.options.use_unit_ranges:
            return max(reach, self.options.min_attack_range)
        if kind not in self._task.own_range:
            return SHOOTING_RANGE
        widest = self.scenario.types["radius"][self.kinds[0] + self.kinds[1]].max()
        return max(float(reach + unit["radius"] + widest), SHOOTING_RANGE)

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
            "has_fog": hides_units(self.scenario),
            "time_up": time_up if self.owner == PLAYER else _FOR_THE_OTHER_SIDE[time_up],
            "ends_without_allies": self.owner in task.end_when_gone,
            "ends_without_enemies": foe in task.end_when_gone,
        }
        if task.rewards:
            side |= {
                "has_file_rewards": True,
                "reward_scale": False,
                "reward_win": task.rewards.get("victory", 0),
                "reward_defeat": task.rewards.get("defeat", 0),
                "enemy_killed": task.rewards.get("enemy_killed", 0),
                "unit_lost": task.rewards.get("unit_lost", 0),
            }
        return side

    def _unit_templates(self, side: int) -> NDArray[np.void]:
        types, kinds = self.scenario.types, self.kinds[side][:]
        if side and self._task.reverse_enemy_types:
            kinds.reverse()
        templates = np.zeros(len(types), dtype_of(Fighter))
        templates["kind"] = range(len(types))
        templates["last_action"] = templates["spotter"] = NONE
        templates["rank"] = np.argsort(np.argsort([*map(str.casefold, self.scenario.type_names)]))
        templates["sight_range"][kinds] = [*map(self._sight_range, kinds)]
        templates["shooting_range"][kinds] = [*map(self._shooting_range, kinds)]
        templates["health"] = templates["full_health"] = types["health"]
        templates["full_shields"], templates["moves"] = types["shields"], types["speed"] > 0
        templates["heals"], templates["type_bit"][kinds] = _are_healers(types), range(len(kinds))
        names = map(self.type_name, range(len(types)))
        cooldowns = [_COOLDOWNS.get(name, _COOLDOWNS["Marine"]) for name in names]
        templates["full_readiness"] = np.where(
            templates["heals"], types["energy"].clip(1), cooldowns
        )
        return templates

    def set_terrain(self, walkable: NDArray[Any], height_bytes: NDArray[Any]) -> None:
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
                f"[env, agent], not {actions.dtype} of the shape {actions.shape}."
            )
        arrays.actions[:] = arrays.orders[:] = actions
        if (index := playing.first_unavailable(arrays)) != NONE:
            env, agent = divmod(index, self.n_agents)
            raise UsageError(
                f"{what}: Agent {agent} of env {env} cannot take action {actions[env, agent]}. "
                f"Choose one of {np.flatnonzero(arrays.avail_actions[env, agent]).tolist()}."
            )
        if not self.options.action_mask:
            playing.drop_unreachable_targets(arrays)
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

    def last_step(self, copy: bool = True) -> TeamStep:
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
