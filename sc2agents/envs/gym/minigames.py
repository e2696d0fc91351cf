"""The simulated mini-games as Gymnasium envs, single and vector."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sc2agents.envs.factory import MAX_GAMES, make_interface
from sc2agents.envs.gym.pictures import draw_games
from sc2agents.envs.sim_vec_env import SimVecEnv
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim import SIMULATOR
from sc2agents.sim.scenarios import load_scenario
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.actions import Actions
from sc2agents.spec.batches import take
from sc2agents.spec.interface import Observation

_RENDER_MODES = ["rgb_array"]


class _Simulated:
    """What the two envs share. `options` are resolution, step_mul, functions and layers."""

    metadata: dict[str, Any]

    def _configure(self, map: str, render_mode: str | None, **options: Any) -> None:
        self._scenario = load_scenario(map)
        self.interface = make_interface(self._scenario, **options)
        self.render_mode = render_mode and choose("render_mode", render_mode, _RENDER_MODES)
        self.metadata = self.metadata | {"render_fps": LOOPS_PER_SECOND / self.interface.step_mul}
        self._games: SimVecEnv | None = None

    def _open(self, seeds: list[int], threads: int = 1) -> None:
        self.close()
        self._games = SimVecEnv(self._scenario, self.interface, seeds, threads)

    @property
    def _open_games(self) -> SimVecEnv:
        if self._games is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._games

    def close(self, **_: Any) -> None:
        if self._games is not None:
            self._games.close()


class MiniGameEnv(_Simulated, gymnasium.Env[Observation, Actions]):
    metadata = {"render_modes": _RENDER_MODES}  # noqa: RUF012 - Gymnasium reads it off the class.

    def __init__(self, map: str, render_mode: str | None = None, **options: Any) -> None:
        self._configure(map, render_mode, **options)
        self.observation_space = self.interface.observation_space()
        self.action_space = self.interface.action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._games is None:
            self._open([int(self.np_random.integers(2**32)) if seed is None else seed])
        return take(self._open_games.reset(), 0), {"game": SIMULATOR}

    def step(self, action: Actions) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        games = self._open_games
        games.step_async([action])
        observation, reward = games.play()
        info = {"map_score": int(games.games.scores[0])}
        return take(observation, 0), float(reward[0]), bool(games.games.over[0]), False, info

    def render(self) -> Any:
        return draw_games(self._open_games.games)[0] if self.render_mode else None


class MiniGameVectorEnv(_Simulated, VectorEnv[Observation, Actions, NDArray[Any]]):
    """All games in one compiled call. A game that ends restarts in the same step."""

    metadata = {"render_modes": _RENDER_MODES, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        map: str,
        num_envs: int = 1,
        threads: int = 1,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        check_range("num_envs", num_envs, 1, MAX_GAMES)
        check_range("threads", threads, 1, 256)
        self._configure(map, render_mode, **options)
        self.num_envs, self._threads = num_envs, threads
        self.single_observation_space = self.interface.observation_space()
        self.single_action_space = self.interface.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options:
            raise UsageError(f"This env's reset takes no options, not {list(options)}.")
        super().reset(seed=seed)
        if seed is not None or self._games is None:
            first = int(self.np_random.integers(2**32)) if seed is None else seed
            self._open([first + row for row in range(self.num_envs)], self._threads)
        return self._open_games.reset(), {}

    def step(
        self, actions: Actions
    ) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        observation, reward, done, details = self._open_games.step(actions)
        info: dict[str, Any] = {}
        for row in np.flatnonzero(done):
            final = {
                "final_obs": take(details.final_observation, row),
                "final_info": {"map_score": int(details.scores[row])},
            }
            info = self._add_info(info, final, int(row))
        return observation, reward, details.terminated, details.truncated, info

    def render(self) -> Any:
        return tuple(draw_games(self._open_games.games)) if self.render_mode else None
