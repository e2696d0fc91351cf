"""PettingZoo's parallel API, with the conventions of SMAC's own wrapper."""

from collections import Counter
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from sc2agents.envs.teams.team import Team
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim.teams.tables import NO_OP, STOP
from sc2agents.smac.drop_in import StarCraft2Env

ByAgent = dict[str, Any]


class ParallelTeams(ParallelEnv):  # type: ignore[misc]
    """Dead agents leave, so there is no no-op, and each action is 1 less than in SMAC."""

    metadata = {"name": "smac", "render_modes": ["human", "rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        map_name: Any,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        **smac: Any,
    ) -> None:
        modes = self.metadata["render_modes"]
        self.render_mode = render_mode and choose("render_mode", render_mode, modes)
        self.env = StarCraft2Env(map_name, **smac)
        self._teams = self.env._battles.teams
        self._views = dict(
            zip(self._teams, (self.env, self.env.opponent or self.env), strict=False)
        )
        self._max_cycles: int | None = None
        if max_cycles is not None:
            self.max_cycles = max_cycles
        self._seats = {
            prefix + name: (team, index)
            for team, prefix in zip(self._teams, ("", "enemy_"), strict=False)
            for index, name in enumerate(_names_in(team))
        }
        self.possible_agents = [*self._seats]
        self.agents: list[str] = []
        self.action_spaces = {
            name: spaces.Discrete(team.n_actions - 1) for name, (team, _) in self._seats.items()
        }
        self.observation_spaces = {name: _space_of(team) for name, (team, _) in self._seats.items()}
        # A cooldown can pass 1.
        self.state_space = spaces.Box(-np.inf, np.inf, self.state().shape, np.float32)

    @property
    def max_cycles(self) -> int:
        """The step at which an episode is truncated, unless `env.episode_limit` comes first."""
        return self._max_cycles or self.env.episode_limit

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self._max_cycles = check_range("max_cycles", steps, 1, 10**9)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self.env.seed(seed)
        self.env._begin_episode()
        self.agents = self.possible_agents[:]
        return self._observations(), {name: {} for name in self.agents}

    def _observations(self) -> ByAgent:
        seats = ((name, *self._seats[name]) for name in self.agents)
        return {
            name: {
                "observation": self._views[team].get_obs_agent(index).astype(np.float32),
                "action_mask": np.array(
                    self._views[team].get_avail_agent_actions(index)[1:], np.int8
                ),
            }
            for name, team, index in seats
        }

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An action that the mask does not allow is a stop."""
        if not self.agents:
            raise UsageError("No episode is under way. Call reset() first.")
        chosen = {team: [NO_OP] * team.n_agents for team in self._teams}
        for name in self.agents:
            team, index = self._seats[name]
            if name not in actions:
                raise UsageError(f"{name} is alive, so it needs an action.")
            action = 1 + check_range(f"{name}'s action", int(actions[name]), 0, team.n_actions - 2)
            mask = self._views[team].get_avail_agent_actions(index)
            chosen[team][index] = action if mask[action] else STOP
        _, _, info = self.env.step(*chosen.values())
        rewards, terminations, truncations, infos = {}, {}, {}, {}
        for name in self.agents:
            team, index = self._seats[name]
            report, is_dead = team.arrays.reports[0], team.arrays.avail_actions[0, index, NO_OP]
            is_cut = report["timed_out"] or report["steps"] >= self.max_cycles
            rewards[name], infos[name] = (
                float(report["reward"]),
                {"battle_won": bool(report["won"])},
            )
            terminations[name] = bool(report["decided"] or is_dead)
            # With no `info`, the real game was lost and launched again.
            truncations[name] = bool(is_cut or not info) and not terminations[name]
        observations = self._observations()
        self.agents = [
            name for name in self.agents if not (terminations[name] or truncations[name])
        ]
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminations, truncations, infos

    def state(self) -> Any:
        return self.env.get_state()

    def render(self) -> Any:
        return self.env.render(self.render_mode or "human")

    def close(self) -> None:
        self.env.close()


def _names_in(team: Team) -> list[str]:
    if team.is_v2:  # An agent's type changes with the episode.
        return [f"agent_{number}" for number in range(team.n_agents)]
    counts, names = Counter[str](), []
    for kind in team.rosters[0]:
        name = team.type_name(kind).lower()
        names.append(f"{name}_{counts[name]}")
        counts[name] += 1
    return names


def _space_of(team: Team) -> spaces.Dict:
    limit = np.inf if team.options.fully_observable else 1
    observation = spaces.Box(-limit, limit, team.arrays.obs.shape[2:], np.float32)
    mask = spaces.Box(0, 1, (team.n_actions - 1,), np.int8)
    return spaces.Dict({"observation": observation, "action_mask": mask})
