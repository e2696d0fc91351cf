"""SMACv2's `StarCraftCapabilityEnvWrapper`."""

import multiprocessing
import zlib
from collections.abc import Mapping
from inspect import getattr_static, isfunction
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.teams.distributions import Distribution
from sc2agents.envs.teams.lineups import Lineups
from sc2agents.envs.teams.options import checked_flag
from sc2agents.errors import LOGGER, UsageError
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.smac.drop_in import StarCraft2Env
from sc2agents.spec.seeds import MAX_SEED

_DIRECTIONS = ("north", "south", "east", "west")
_PLACE = ("relative_x", "relative_y")


class _InnerEnv:
    """SMACv2's `env.env`: the same env, but for a subclass's methods, which may call these."""

    def __init__(self, outer: "StarCraftCapabilityEnvWrapper") -> None:
        vars(self)["_outer"] = outer

    def __getattr__(self, name: str) -> Any:
        ours = getattr_static(StarCraftCapabilityEnvWrapper, name, None)
        if isfunction(ours) and name not in vars(self._outer):
            return MethodType(ours, self._outer)
        return getattr(self._outer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._outer, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _InnerEnv, (self._outer,)


class StarCraftCapabilityEnvWrapper(StarCraft2Env):
    """SMACv2's class, with its arguments, methods and values. See docs/smacv2.md.

    `map_name` is a `10gen_` map with a `capability_config`, or a whole scenario such as
    `protoss_5_vs_5`. It is changed as a `StarCraft2Env` is, directly or through `env`.
    """

    _never_called = StarCraft2Env._never_called | {
        "is_position_in_cone": ("get_obs_agent", "get_avail_agent_actions"),
        "get_true_avail_agent_actions": ("get_obs_agent",),
        "get_can_shoot": ("step", "get_avail_agent_actions"),
    }

    def __init__(self, map_name: str | Path = "", *, debug: bool = False, **arguments: Any) -> None:
        if not (map_name and load_team_scenario(map_name).draws_teams):
            raise UsageError(
                "map_name must be one of SMACv2's, such as 10gen_terran or terran_5_vs_5, not "
                f"{str(map_name)!r}. For a map with fixed teams, use SMAC's StarCraft2Env."
            )
        super().__init__(map_name, **arguments)
        vars(self)["debug"] = checked_flag("debug", debug)

    @property
    def env(self) -> Any:
        """Stands for the env that SMACv2's class wraps."""
        return _InnerEnv(self)

    @env.setter
    def env(self, _: Any) -> None:
        raise UsageError("The inner env cannot be replaced. Override its methods in a subclass.")

    @property
    def _lineups(self) -> Lineups:
        assert self._battles.lineups
        return self._battles.lineups

    @property
    def env_key_to_distribution_map(self) -> dict[str, Distribution]:
        """The distributions, by their keys in `capability_config`. A change counts at a reset."""
        return self._lineups.distributions[0]

    def _game_seed(self) -> int | None:
        """PyMARL gives all workers one seed. SMACv2 draws other teams in each, and so do we."""
        if self._seed is None or not (name := self._name_among_envs()):
            return self._seed
        return zlib.crc32(f"{self._seed} {name}".encode()) % MAX_SEED

    def _name_among_envs(self) -> str:
        return multiprocessing.current_process().name if multiprocessing.parent_process() else ""

    def reset(self, episode_config: Mapping[str, Any] | None = None) -> tuple[list[Any], Any]:
        """Begins an episode that is drawn, or else given as the distributions generate one."""
        self._lineups.given = episode_config or None
        try:
            self._begin_episode()
        finally:
            self._lineups.given = None
        return self.get_obs(), self.get_state()

    def step(
        self, actions: Any, opponent_actions: Any = None
    ) -> tuple[float, bool, dict[str, Any]]:
        result = super().step(actions, opponent_actions)
        if self.debug:
            LOGGER.debug("Step %d: actions %s, result %s", self._episode_steps, actions, result)
        return result

    def get_env_info(self) -> dict[str, Any]:
        return super().get_env_info() | {"cap_shape": self.get_cap_size()}

    def get_cap_size(self) -> int:
        """Returns the number of an agent's capabilities, which are its type bits."""
        return self._team.unit_type_bits

    def get_capabilities_agent(self, agent_id: int) -> NDArray[np.float32]:
        """One agent's type, one-hot."""
        type_bit = self._fighters["type_bit"][: self.n_agents][agent_id]
        return np.array(np.arange(self.get_cap_size()) == type_bit, np.float32)

    def get_capabilities(self) -> NDArray[np.float32]:
        """All agents' capabilities, one after another."""
        return np.concatenate([*map(self.get_capabilities_agent, range(self.n_agents))])

    def get_visibility_matrix(self) -> NDArray[np.bool_]:
        """As in SMACv2, the sight of the earlier of two agents counts for both."""
        matrix = super().get_visibility_matrix()
        later = np.triu(matrix[:, : self.n_agents])
        matrix[:, : self.n_agents] = later | later.T
        return matrix

    @property
    def fov_directions(self) -> NDArray[np.float64]:
        """Where each agent looks, as a unit vector, [agent, (x, y)]. Only actions change it."""
        turns = self._fighters["gaze"][: self.n_agents] / max(self._team.n_fov_actions, 1)
        directions = np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=1)
        directions.flags.writeable = False
        return directions

    def get_obs_feature_names(self) -> list[str]:
        """Returns the name of each value in the first agent's observation."""
        team, options = self._team, self._team.options
        names = [f"move_action_{direction}" for direction in _DIRECTIONS]
        names += _numbered("pathing_grid", self.n_obs_pathing * options.obs_pathing_grid)
        names += _numbered("terrain_height", self.n_obs_height * options.obs_terrain_height)
        vitals = ["health", *["shield"] * team.shield_bits_enemy] * options.obs_all_health
        for enemy in range(self.n_enemies):
            names += self._unit_names("enemy", enemy, "shootable", "distance", *_PLACE, *vitals)
        vitals = ["health", *["shield"] * team.shield_bits_ally]
        for ally in range(1, self.n_agents):
            shown = vitals * options.obs_all_health
            names += self._unit_names("ally", ally, "visible", "distance", *_PLACE, *shown)
            names += self._last_action_names(ally) * options.obs_last_action
        own = vitals * options.obs_own_health + ["pos_x", "pos_y"] * options.obs_own_pos
        own += ["fov_x", "fov_y"] * options.conic_fov
        names += [f"own_{name}" for name in own + _numbered("unit_type_bit", team.unit_type_bits)]
        return names * options.obs_starcraft + ["timestep"] * options.obs_timestep_number

    def get_state_feature_names(self) -> list[str]:
        """Returns the name of each value in the state."""
        team, options, names = self._team, self._team.options, []
        if options.obs_instead_of_state:
            return self.get_obs_feature_names() * self.n_agents
        more = ["shield"] * team.shield_bits_ally + ["fov_x", "fov_y"] * options.conic_fov
        for ally in range(self.n_agents):
            names += self._unit_names("ally", ally, "health", "cooldown", *_PLACE, *more)
        for enemy in range(self.n_enemies):
            shield = ["shield"] * team.shield_bits_enemy
            names += self._unit_names("enemy", enemy, "health", *_PLACE, *shield)
        for ally in range(self.n_agents * options.state_last_action):
            names += self._last_action_names(ally)
        return names + ["timestep"] * options.state_timestep_number

    def _unit_names(self, side: str, number: int, *features: str) -> list[str]:
        bits = _numbered(f"{side}_unit_type_{number}_bit", self._team.unit_type_bits)
        return [f"{side}_{feature}_{number}" for feature in features] + bits

    def _last_action_names(self, ally: int) -> list[str]:
        return _numbered(f"ally_last_action_{ally}_action", self.n_actions)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(count)]
