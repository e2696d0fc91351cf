"""Many envs of one team task, stepped in one call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.options import SETTINGS, checked_flag, team_options
from sc2agents.envs.teams.team import Team, TeamStep
from sc2agents.errors import UsageError, check_range
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds

MAX_ENVS = 65_536


class BatchedEnv:
    """A task in `num_envs` simulated envs. `arguments` are SMAC's and SMACv2's that shape it.

    An env that has ended ignores its next actions: that step returns its new episode's first
    observation and no reward. With `both_sides`, `step` also takes the enemy team's actions, and
    `opponent` is what that team sees. With `copy=False`, each step writes over the last one's
    observations, state and masks.
    """

    def __init__(
        self,
        map_name: str | Path = "8m",
        num_envs: int = 1024,
        seed: int = 0,
        both_sides: bool = False,
        copy: bool = True,
        capability_config: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        self.num_envs = check_range("num_envs", num_envs, 1, MAX_ENVS)
        self._seed: int | None = check_range("seed", seed, 0, MAX_SEED)
        self._copy, sides = checked_flag("copy", copy), 1 + checked_flag("both_sides", both_sides)
        scenario = load_team_scenario(map_name, capability_config)
        options = team_options(scenario, **arguments)
        self._battles = SimulatedBattles(scenario, options, self.num_envs, sides)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SETTINGS:
            self._battles.change(name, value)
        elif name == "capability_config":
            raise UsageError(f"{name} cannot change once the env is made. Make a new one.")
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name not in SETTINGS:
            raise AttributeError(f"BatchedEnv has no {name}.")
        team = self._battles.teams[0]
        return team.episode_limit if name == "episode_limit" else getattr(team.options, name)

    @property
    def max_reward(self) -> float:
        """Rewards are scaled so that this much comes to `reward_scale_rate`, as in SMAC."""
        return self._battles.teams[0].max_reward

    @max_reward.setter
    def max_reward(self, value: float) -> None:
        for team in self._battles.teams:
            team.max_reward = value

    def get_env_info(self, opponent: bool = False) -> dict[str, int]:
        """Returns SMAC's sizes for the agents' team, or for the `opponent`."""
        team = self._opponent() if opponent else self._battles.teams[0]
        return {
            "state_shape": team.state.shape[1],
            "obs_shape": team.arrays.obs.shape[2],
            "n_actions": team.n_actions,
            "n_agents": team.n_agents,
            "episode_limit": team.episode_limit,
        }

    def reset(self, seed: int | None = None) -> TeamStep:
        """Begins a new episode in every env. A `seed` starts their games anew."""
        seed = self._seed if seed is None else check_range("seed", seed, 0, MAX_SEED)
        if seed is None:
            self._battles.restart()
        else:
            self._battles.start(derive_seeds(seed, Purpose.TRAINING, self.num_envs))
        self._seed = None
        return self._battles.teams[0].last_step(self._copy)

    def step(self, actions: Any, opponent_actions: Any = None) -> TeamStep:
        """Steps with actions of [env, agent]. If one is not available, no env is stepped."""
        teams = self._battles.teams
        if self._seed is not None:
            raise UsageError("Call reset() before the first step.")
        teams[0].choose(actions)
        if opponent_actions is not None:
            self._opponent().choose(opponent_actions, "opponent_actions")
        elif len(teams) == 2:
            raise UsageError("With both_sides, step needs opponent_actions too.")
        self._battles.step()
        return teams[0].last_step(self._copy)

    @property
    def opponent(self) -> TeamStep:
        """What the enemy team sees, with `both_sides`."""
        return self._opponent().last_step(self._copy)

    def _opponent(self) -> Team:
        if len(self._battles.teams) == 1:
            raise UsageError("The scenario plays the enemy. To play it, give both_sides=True.")
        return self._battles.teams[1]
