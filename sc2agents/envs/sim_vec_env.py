"""The batched simulator: many games in this process."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.conditions import PLAIN, Conditions
from sc2agents.envs.vec_env import Step, StepInfo, VecEnv
from sc2agents.envs.views import view_of_first
from sc2agents.sim import RULES_VERSION, SIMULATOR
from sc2agents.sim.batch import Games
from sc2agents.sim.calls import Field, call_columns
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import GAME
from sc2agents.sim.variation import vary_rules
from sc2agents.sim.warm_up import compile_engine
from sc2agents.spec.batches import put, take
from sc2agents.spec.interface import Interface, Observation

# Games that were stored under another engine cannot be played on.
_ENGINE = zlib.crc32(f"{RULES_VERSION} {GAME.descr}".encode())


class SimVecEnv(VecEnv):
    """A function that is not available is a no-op. Results don't depend on `threads`."""

    game = SIMULATOR

    def __init__(
        self,
        scenario: Scenario,
        interface: Interface,
        seeds: Sequence[int],
        threads: int = 1,
        conditions: Conditions = PLAIN,
    ) -> None:
        compile_engine()
        self.num_envs, self.interface = len(seeds), interface
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self.games = Games(scenario, interface, seeds)
        threads = min(threads, self.num_envs)
        self._shares = [
            slice(share * self.num_envs // threads, (share + 1) * self.num_envs // threads)
            for share in range(threads)
        ]
        self._helpers = ThreadPoolExecutor(max(threads - 1, 1))
        self._function_ids = np.array(interface.functions, np.int32)
        self._columns = call_columns(interface.actions)
        self._rows = np.arange(self.num_envs)
        self._available: NDArray[np.int8] | None = None
        self._conditions = conditions
        self._cut_at = np.full(self.num_envs, np.inf)  # In loops.
        if conditions.stagger:
            self._cut_at = interface.episode_loops * (self._rows + 1) / self.num_envs

    def reset(self) -> Observation:
        self._begin(np.ones(self.num_envs, bool))
        return self._remember(self.games.observe())

    def _begin(self, chosen: NDArray[np.bool_]) -> None:
        if self._conditions.fresh:
            self.games.renew(chosen)
        if self._conditions.vary_rules:
            vary_rules(self.games.state, chosen)
        self.games.restart(chosen)

    def _remember(self, observation: Observation) -> Observation:
        self._available = observation["available"].copy()
        return observation

    def step_async(self, actions: Any) -> None:
        if self._available is None:
            raise RuntimeError("Call reset() before the first step.")
        actions = self.interface.actions.checked(actions, self.num_envs)
        chosen = actions[:, 0]
        self._calls = actions[self._rows[:, None], self._columns[chosen]]
        self._calls[:, Field.FUNCTION] = (
            self._function_ids[chosen] * self._available[self._rows, chosen]
        )

    def play(self) -> tuple[Observation, NDArray[np.float32]]:
        """The observation and reward of the pending step, leaving finished games as they are."""
        games = self.games
        # PySC2 drops the reward of an episode's first step, so this does too.
        scores_before, counts = games.scores.copy(), games.loops > 0
        observation = self.interface.empty_observation(self.num_envs)
        helping = [
            self._helpers.submit(self._play, share, observation) for share in self._shares[1:]
        ]
        self._play(self._shares[0], observation)
        for helper in helping:
            helper.result()
        return self._remember(observation), ((games.scores - scores_before) * counts).astype(
            np.float32
        )

    def step_wait(self) -> Step:
        observation, reward = self.play()
        games, ended = self.games, self.games.over
        cut = ~ended & (games.loops >= self._cut_at)
        scores = np.where(cut, np.nan, games.scores)
        lengths = games.loops // self.interface.step_mul
        done = ended | cut
        extras: list[dict[str, Any]] = []
        if self._conditions.watched:
            extras = [{"view": view_of_first(games)}, *[{}] * (self.num_envs - 1)]
        final = self._restart(done, observation) if done.any() else None
        info = StepInfo(ended, cut, scores, lengths, final, extras)
        return Step(observation, reward, done, info)

    def _play(self, share: slice, observation: Observation) -> None:
        self.games.step(self._calls[share], take(observation, share), share)

    def _restart(self, done: NDArray[np.bool_], observation: Observation) -> Observation:
        """Puts the next episodes' first observations in place. Returns the ones they replace."""
        final = self.interface.empty_observation(self.num_envs)
        put(final, done, take(observation, done))
        self._cut_at[done] = np.inf
        self._begin(done)
        self._remember(self.games.observe(observation, done))
        return final

    def snapshot(self) -> dict[str, NDArray[Any]]:
        packed = zlib.compress(self.games.state.view(np.uint8).data, 1)
        return {
            "engine": np.array(_ENGINE),
            "games": np.frombuffer(packed, np.uint8),
            "cut_at": self._cut_at,
        }

    def resume(self, snapshot: dict[str, NDArray[Any]]) -> Observation | None:
        if snapshot.get("engine") != _ENGINE:
            return None
        self.games.state.view(np.uint8)[:] = np.frombuffer(
            zlib.decompress(snapshot["games"].data), np.uint8
        )
        self._cut_at = snapshot["cut_at"]
        return self._remember(self.games.observe())

    def close(self) -> None:
        self._helpers.shutdown()
