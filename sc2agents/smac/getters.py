"""SMAC's many ways to ask about one side of one game."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from s2clientprotocol import raw_pb2 as raw

from sc2agents.envs.teams.team import Team
from sc2agents.errors import check_range
from sc2agents.sim.enums import ENEMY, PLAYER
from sc2agents.sim.teams.tables import FIRST_MOVE, FIRST_TURN, MOVES, SURROUNDINGS
from sc2agents.smac.map_params import map_params_of

_TEAM_ATTRIBUTES = (
    "n_agents", "n_enemies", "n_actions", "episode_limit", "n_fov_actions", "shield_bits_ally",
    "shield_bits_enemy", "unit_type_bits",
)  # fmt: skip
_SIDE_ATTRIBUTES = ("map_x", "map_y", "max_distance_x", "max_distance_y")
_UNIT_TYPES = (
    "marine", "marauder", "medivac", "stalker", "zealot", "colossus", "zergling", "baneling",
    "hydralisk",
)  # fmt: skip

Units = dict[int, Any]  # The protocol's `Unit`s, by agent or enemy.


class Direction(IntEnum):
    """SMAC's names for the four moves, in the order of their actions."""

    NORTH = 0
    SOUTH = 1
    EAST = 2
    WEST = 3


def is_overridden(method: Callable[..., Any], ours: Callable[..., Any]) -> bool:
    """Whether a subclass, or an assignment to the instance, has replaced our method."""
    return getattr(method, "__func__", None) is not ours


class MultiAgentEnv:
    """PyMARL imports this name beside `StarCraft2Env`."""

    n_agents: int
    episode_limit: int

    def get_env_info(self: Any) -> dict[str, Any]:
        """Returns the sizes that a learner needs, under SMAC's keys."""
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "n_actions": self.get_total_actions(),
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
        }


class TeamView(MultiAgentEnv):
    """SMAC's getters. They call each other as SMAC's do, so that overriding one affects the rest.

    Compiled code has already written the values. A getter only does more where a method that it
    depends on is overridden.
    """

    n_actions_move = len(MOVES)
    n_obs_pathing, n_obs_height = len(SURROUNDINGS) - 1, len(SURROUNDINGS)
    n_enemies: int
    n_actions: int

    def __init__(self, team: Team) -> None:
        self._team, self.n_actions_no_attack = team, team.first_target
        self._note_usual_ranges()
        self._has_changed_ranges = False
        self._units_now: Units = {}
        vars(self).update({name: getattr(team, name) for name in _TEAM_ATTRIBUTES})
        vars(self).update({name: int(team.arrays.side[name][0]) for name in _SIDE_ATTRIBUTES})
        self.ally_state_attr_names, self.enemy_state_attr_names = team.state_features
        params = map_params_of(team)
        vars(self).update(
            map_type=params["map_type"], _agent_race=params["a_race"], _bot_race=params["b_race"]
        )
        type_ids = team.scenario.types["type_id"].tolist()
        own_ids = {team.type_name(kind).lower(): type_ids[kind] for kind in team.kinds[0]}
        vars(self).update({f"{name}_id": own_ids.get(name, 0) for name in _UNIT_TYPES})

    def _note_usual_ranges(self) -> None:
        """Caches each agent's default sight and shooting range."""
        templates = self._team.arrays.templates[0, self._fighters["kind"][: self._team.n_agents]]
        self._usual_sight: list[float] = templates["sight_range"].tolist()
        self._usual_range: list[float] = templates["shooting_range"].tolist()

    @property
    def max_reward(self) -> float:
        """Rewards are scaled so that this much comes to `reward_scale_rate`."""
        return self._team.max_reward

    @max_reward.setter
    def max_reward(self, value: float) -> None:
        self._team.max_reward = value

    @property
    def _fighters(self) -> NDArray[np.void]:
        return np.asarray(self._team.arrays.fighters[0])

    @property
    def _report(self) -> Any:
        return self._team.arrays.reports[0]

    @property
    def reward(self) -> float:
        """The team's reward for the last step."""
        return float(self._report["reward"])

    @reward.setter
    def reward(self, value: float) -> None:
        self._report["reward"] = value

    @property
    def _episode_steps(self) -> int:
        return int(self._report["steps"])

    @property
    def _clock(self) -> float:
        return self._episode_steps / self._team.episode_limit

    def _has_usual_getters(self) -> bool:
        """Whether the compiled values are final, so that all agents' can be taken at once."""
        return not (
            self._has_changed_ranges
            or is_overridden(self.get_obs_agent, TeamView.get_obs_agent)
            or is_overridden(self.get_avail_agent_actions, TeamView.get_avail_agent_actions)
            or is_overridden(self.unit_sight_range, TeamView.unit_sight_range)
            or is_overridden(self.unit_shoot_range, TeamView.unit_shoot_range)
        )

    def _use_range(self, name: str, agent_id: int, wanted: float) -> None:
        ranges = self._team.arrays.fighters[name][0, : self.n_agents]
        if ranges.item(agent_id) != wanted:
            ranges[agent_id] = check_range("An agent's range", wanted, 0.0, math.inf)
            self._has_changed_ranges = True
            self._team.observe_again()

    def get_obs_agent(self, agent_id: int) -> NDArray[Any]:
        """One agent's observation, [get_obs_size()]."""
        if self._team.is_v2 and is_overridden(self.unit_sight_range, TeamView.unit_sight_range):
            for agent in range(self.n_agents):  # Who spots an enemy depends on the sight of all.
                self._use_range("sight_range", agent, self.unit_sight_range(agent))
        self._use_range("sight_range", agent_id, self.unit_sight_range(agent_id))
        self._use_range("shooting_range", agent_id, self.unit_shoot_range(agent_id))
        obs: NDArray[Any] = self._team.arrays.obs[0, agent_id].copy()
        if not self._team.options.obs_starcraft:
            return obs
        if is_overridden(self.get_avail_agent_actions, TeamView.get_avail_agent_actions):
            self._show_own_mask(agent_id, obs)
        if self._team.options.obs_timestep_number:  # SMAC's then have double precision.
            return np.append(obs[:-1], self._clock)
        return obs

    def _show_own_mask(self, agent_id: int, obs: NDArray[np.float32]) -> None:
        """An observation repeats the mask's moves, and in v1 its attacks on enemies in sight."""
        if self._fighters["health"][agent_id] > 0:
            mask = np.array(self.get_avail_agent_actions(agent_id))
            moves, each_enemy, *_ = self._team.block_sizes
            obs[: len(MOVES)] = mask[FIRST_MOVE:FIRST_TURN]
            if self._team.is_v2:
                return
            in_sight = self._in_sight_of(agent_id)[self.n_agents :]
            attacks = mask[self.n_actions_no_attack :][: self.n_enemies] * in_sight
            obs[moves : moves + self.n_enemies * each_enemy : each_enemy] = attacks

    def get_obs(self) -> list[NDArray[Any]]:
        """Each agent's observation."""
        if self._has_usual_getters() and not self._team.options.obs_timestep_number:
            return list(self._team.arrays.obs[0].copy())
        return [self.get_obs_agent(agent) for agent in range(self.n_agents)]

    def get_state(self) -> NDArray[np.float32]:
        """The global state, [get_state_size()]."""
        if self._team.options.obs_instead_of_state:
            return np.concatenate(self.get_obs()).astype(np.float32)
        if is_overridden(self.get_state_dict, TeamView.get_state_dict):
            parts = self.get_state_dict()
            names = [n for n in ("allies", "enemies", "last_action", "timestep") if n in parts]
            return np.concatenate([np.ravel(parts[name]) for name in names]).astype(np.float32)
        return np.array(self._team.arrays.state[0])

    def get_state_dict(self) -> dict[str, Any]:
        """The state in parts: `allies`, `enemies`, and perhaps `last_action` and `timestep`."""
        options, state = self._team.options, self._team.arrays.state[0].astype(float)
        ally, enemy = map(len, self._team.state_features)
        allies, enemies = self.n_agents * ally, self.n_enemies * enemy
        parts = {
            "allies": state[:allies].reshape(self.n_agents, -1),
            "enemies": state[allies : allies + enemies].reshape(self.n_enemies, -1),
        }
        parts |= {"last_action": self.last_action} if options.state_last_action else {}
        return parts | ({"timestep": self._clock} if options.state_timestep_number else {})

    def get_avail_agent_actions(self, agent_id: int) -> list[int]:
        """One agent's mask: 1 for each action that it may take."""
        self._use_range("shooting_range", agent_id, self.unit_shoot_range(agent_id))
        available: list[int] = self._team.arrays.avail_actions[0, agent_id].tolist()
        return available

    def get_avail_actions(self) -> list[list[int]]:
        """Each agent's mask."""
        if self._has_usual_getters():
            masks: list[list[int]] = self._team.arrays.avail_actions[0].tolist()
            return masks
        return [self.get_avail_agent_actions(agent) for agent in range(self.n_agents)]

    @property
    def last_action(self) -> NDArray[np.float64]:
        """The last step's actions, one-hot, [agent, action]."""
        last = self._fighters["last_action"][: self.n_agents]
        return np.array(last[:, None] == np.arange(self.n_actions), float)

    def _in_sight_of(self, agent_id: int) -> NDArray[np.bool_]:
        fighters = self._fighters
        x, y = (fighters[axis].astype(float) - fighters[axis][agent_id] for axis in "xy")
        near = np.hypot(x, y) < self.unit_sight_range(agent_id)
        near[agent_id] = False
        shown = (fighters["health"] > 0) & ~fighters["hidden"]
        return np.asarray(near & shown & shown[agent_id])

    def get_visibility_matrix(self) -> NDArray[np.bool_]:
        """Who sees whom, [agent, agents and then enemies]."""
        return np.array([self._in_sight_of(agent) for agent in range(self.n_agents)])

    def _describe(self, fighters: NDArray[np.void], index: int) -> Any:
        fighter, team = fighters[index], self._team
        shape = team.scenario.types[fighter["kind"]]
        return raw.Unit(
            tag=fighter["tag"],
            unit_type=shape["type_id"],
            owner=team.owner if index < self.n_agents else PLAYER + ENEMY - team.owner,
            pos={"x": fighter["x"], "y": fighter["y"]},
            radius=shape["radius"],
            health=fighter["health"],
            health_max=shape["health"],
            shield=fighter["shields"],
            shield_max=shape["shields"],
            **{"energy" if fighter["heals"] else "weapon_cooldown": fighter["readiness"]},
        )

    def _unit(self, index: int) -> Any:
        if index not in self._units_now:
            self._units_now[index] = self._describe(self._fighters, index)
        return self._units_now[index]

    def get_unit_by_id(self, a_id: int) -> Any:
        """An agent's unit, as the protocol describes it."""
        return self._unit(range(self.n_agents)[a_id])

    @property
    def agents(self) -> Units:
        """The agents' units."""
        return {agent: self._unit(agent) for agent in range(self.n_agents)}

    @property
    def enemies(self) -> Units:
        """The enemies' units."""
        return {enemy: self._unit(self.n_agents + enemy) for enemy in range(self.n_enemies)}

    # SMAC's helpers, for a subclass's own getters.

    @staticmethod
    def distance(x1: float, y1: float, x2: float, y2: float) -> float:
        """The distance between two points."""
        return math.hypot(x2 - x1, y2 - y1)

    @property
    def pathing_grid(self) -> NDArray[np.bool_]:
        """Where a unit can walk, [x, y]. It is known from the first `reset` on."""
        return np.array(self._team.arrays.walkable.T, bool)

    @property
    def terrain_height(self) -> NDArray[np.float64]:
        """The ground's height from 0 to 1, [x, y]. It is known from the first `reset` on."""
        return np.array(self._team.arrays.heights.T, float)

    def check_bounds(self, x: float, y: float) -> bool:
        """Whether a point is on the map."""
        width, height = self._team.scenario.size
        return 0 <= x < width and 0 <= y < height

    def can_move(self, unit: Any, direction: int) -> bool:
        """Whether the ground half a move from the unit, in a `Direction`, can be walked on."""
        (east, north), reach = MOVES[direction], self._team.options.move_amount / 2
        x, y = int(unit.pos.x + east * reach), int(unit.pos.y + north * reach)
        return self.check_bounds(x, y) and bool(self._team.arrays.walkable[y, x])

    def _fighter_of(self, unit: Any) -> Any:
        return self._fighters[self._fighters["tag"].tolist().index(unit.tag)]

    def get_unit_type_id(self, unit: Any, ally: bool) -> int:
        """The place of the unit's type among the one-hot type bits."""
        return int(self._fighter_of(unit)["type_bit"])

    def unit_max_cooldown(self, unit: Any) -> float:
        """What the state divides the unit's cooldown by, or a healer's energy."""
        return float(self._fighter_of(unit)["full_readiness"])

    def unit_max_shield(self, unit: Any) -> float:
        """The unit's shields when they are full."""
        return float(unit.shield_max)

    def get_unit_types(self) -> list[int]:
        """Returns the type id of each unit: the agents, then the enemies."""
        type_ids: list[int] = self._team.scenario.types["type_id"][self._fighters["kind"]].tolist()
        return type_ids

    def unit_sight_range(self, agent_id: int) -> float:
        """How far the agent sees, between centres."""
        return self._usual_sight[agent_id]

    def unit_shoot_range(self, agent_id: int) -> float:
        """How near a target must be for the attack on it to be available."""
        return self._usual_range[agent_id]

    def get_total_actions(self) -> int:
        """Returns the number of actions that an agent has."""
        return self.n_actions

    def get_obs_size(self) -> int:
        """Returns the length of an agent's observation."""
        return int(self._team.obs_size)

    def get_state_size(self) -> int:
        """Returns the length of the state."""
        if self._team.options.obs_instead_of_state:
            return self.get_obs_size() * self.n_agents
        return int(self._team.state.shape[1])

    def get_obs_move_feats_size(self) -> int:
        """Returns the number of observed values about moving."""
        return self._team.block_sizes[0]

    def get_obs_enemy_feats_size(self) -> tuple[int, int]:
        """Returns (enemies, observed values for each)."""
        return self.n_enemies, self._team.block_sizes[1]

    def get_obs_ally_feats_size(self) -> tuple[int, int]:
        """Returns (other allies, observed values for each)."""
        return self.n_agents - 1, self._team.block_sizes[2]

    def get_obs_own_feats_size(self) -> int:
        """Returns the number of observed values about the agent itself."""
        return self._team.block_sizes[3]

    def get_ally_num_attributes(self) -> int:
        """Returns the number of the state's values for each ally."""
        return len(self.ally_state_attr_names)

    def get_enemy_num_attributes(self) -> int:
        """Returns the number of the state's values for each enemy."""
        return len(self.enemy_state_attr_names)

    def get_env_info(self) -> dict[str, Any]:
        return super().get_env_info() | {
            "agent_features": self.ally_state_attr_names,
            "enemy_features": self.enemy_state_attr_names,
        }
