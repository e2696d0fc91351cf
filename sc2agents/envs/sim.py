"""The batched simulator: many games in this process."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.sc2.maps import needs_new_games
from sc2agents.envs.vector import Step, StepInfo, VecEnv
from sc2agents.envs.views import view_of_first
from sc2agents.errors import UsageError
from sc2agents.sim import RULES_VERSION, SIMULATOR, variation
from sc2agents.sim.batch import Games
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.warm_up import compile_engine, start_compiling
from sc2agents.spec.batches import take
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.seeds import episode_seed
from sc2agents.threads import for_each_share, shares_of


class GameStates(NamedTuple):
    """All that decides how the games go on, with a row for each env."""

    games: NDArray[np.uint8]
    seeds: NDArray[np.uint64]
    episodes: NDArray[np.int64]  # How many have begun since the seed was set.
    cut_at: NDArray[np.float64]  # The loop at which a staggered episode is cut short.
    memory: NDArray[np.float32]  # What orders keep of the episode so far.


def engine_of(games: Games) -> int:
    """Returns a checksum of the rules and the layout.

    Games stored under another cannot be played on.
    """
    return zlib.crc32(f"{RULES_VERSION} {games.state.dtype}".encode())


class SimVecEnv(VecEnv):
    """Many envs of one scenario, stepped in compiled calls in this process.

    A function that is not available is a no-op. Episodes are independent of each other, results
    don't depend on `threads`, and a copy goes on identically. If `watched`, the first env's info
    has its `view`. `stagger` cuts the first episodes short, each at another time. `vary_rules`
    draws the uncertain constants anew for each episode.
    """

    game = SIMULATOR
    interface: Interface

    def __init__(
        self,
        scenario: Scenario,
        interface: Interface,
        seeds: Sequence[int],
        threads: int = 1,
        *,
        watched: bool = False,
        stagger: bool = False,
        vary_rules: bool = False,
    ) -> None:
        start_compiling()  # The caller may build its network meanwhile.
        self.num_envs, self.interface = len(seeds), interface
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self._scenario, self._needs_new_games = scenario, needs_new_games(scenario)
        self.games = Games(scenario, interface, seeds)
        threads = min(threads, self.num_envs)
        self._shares = shares_of(self.num_envs, threads)
        self._rows = np.arange(self.num_envs)
        self._available: NDArray[np.int8] | None = None
        self._is_watched, self._varies_rules = watched, vary_rules
        self._shown: dict[str, Any] = {}  # What a spectator is told besides the view.
        self._seeds = np.array(seeds, np.uint64)
        self._episodes = np.zeros(self.num_envs, np.int64)
        self._cut_at = np.full(self.num_envs, np.inf)
        self._memory = np.zeros((self.num_envs, 0), np.float32)
        if stagger:
            self._cut_at = interface.episode_loops * (self._rows + 1) / self.num_envs

    def reseed(self, row: int, seed: int) -> None:
        """Makes an env as if just opened with this seed. Its episode has yet to begin."""
        self._renew(row, seed)
        self._seeds[row], self._episodes[row] = seed, 0

    def _renew(self, row: int, seed: int) -> None:
        if self._episodes[row]:
            self.games.renew(self._rows == row)
        self.games.state["random_state"][row] = seed

    def reset(self) -> Observation:
        self.begin(np.ones(self.num_envs, bool))
        return self.observe()

    def begin(self, chosen: NDArray[np.bool_]) -> None:
        """Begins the next episode of the `chosen` envs, [env]."""
        compile_engine()
        if self._needs_new_games:
            for row in np.flatnonzero(chosen).tolist():
                self._renew(row, episode_seed(int(self._seeds[row]), int(self._episodes[row])))
        if self._varies_rules:
            variation.vary_rules(self.games.state, chosen)
        self.games.restart(chosen)
        self._episodes += chosen

    def observe(
        self, out: Observation | None = None, chosen: NDArray[np.bool_] | None = None
    ) -> Observation:
        """Returns the observations. Given `out` and `chosen`, it overwrites only those rows."""
        compile_engine()
        out = out or self.interface.empty_observation(self.num_envs)
        chosen = np.ones(self.num_envs, bool) if chosen is None else chosen
        for share in self._shares:
            self._look(share, take(out, share), chosen[share])
        return self._remember(out)

    def _look(self, share: slice, out: Observation, chosen: NDArray[np.bool_]) -> None:
        self.games.look(share, out, chosen)

    @property
    def available(self) -> NDArray[np.int8]:
        """The available functions as last observed, [env, function]."""
        if self._available is None:
            raise RuntimeError("Call reset() before the first step.")
        return self._available

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The steps of each episode so far, [env]."""
        return self.games.loops // self.interface.step_mul

    def _remember(self, observation: Observation) -> Observation:
        self._available = observation["available"].copy()
        return observation

    def action_masks(self) -> NDArray[np.bool_]:
        """Returns which values each column of an action may take, end to end: [env, value]."""
        masks = np.ones((self.num_envs, sum(self.interface.actions.sizes)), bool)
        masks[:, : len(self.interface.functions)] = self.available
        return masks

    def step_async(self, actions: Any) -> None:
        actions = self.interface.actions.checked(actions, self.num_envs)
        self._calls = self.games.to_calls(actions, self.available)

    def play(self) -> tuple[Observation, NDArray[np.float32]]:
        """Plays the pending step, resets nothing, and returns observations and rewards."""
        games = self.games
        # PySC2 drops the reward of an episode's first step, so this does too.
        scores_before, counts = games.scores.copy(), games.loops > 0
        observation = self.interface.empty_observation(self.num_envs)
        for_each_share(partial(self._play, observation=observation), self._shares)
        return self._remember(observation), ((games.scores - scores_before) * counts).astype(
            np.float32
        )

    def order_info(self) -> dict[str, Any]:
        """Returns what a step's info says about orders, as arrays."""
        return {}

    def step_wait(self) -> Step:
        observation, reward = self.play()
        games, ended = self.games, self.games.over
        cut = ~ended & (games.loops >= self._cut_at)
        scores = np.where(cut, np.nan, games.scores)
        lengths = self.lengths
        done = ended | cut
        extras: list[dict[str, Any]] = []
        if self._is_watched:
            extras = [{"view": view_of_first(games)} | self._shown, *[{}] * (self.num_envs - 1)]
        final = self.restart(done, observation) if done.any() else None
        info = StepInfo(ended, cut, scores, lengths, final, extras, *self.order_info().values())
        return Step(observation, reward, done, info)

    def _play(self, share: slice, observation: Observation) -> None:
        every = np.ones(share.stop - share.start, bool)
        self.games.step(share, self._calls[share], every)
        self._look(share, take(observation, share), every)

    def restart(self, done: NDArray[np.bool_], observation: Observation) -> Observation:
        """Resets the `done` envs within `observation`, and returns their final observations."""
        final, rows = self.interface.empty_observation(self.num_envs), np.flatnonzero(done)
        for name, array in observation.items():
            final[name][rows] = array[rows]
        self._cut_at[done] = np.inf
        self.begin(done)
        self.observe(observation, done)
        return final

    @property
    def states(self) -> GameStates:
        """The envs' states, as views and not copies."""
        return GameStates(
            self.games.changing, self._seeds, self._episodes, self._cut_at, self._memory
        )

    def copy_states(self, rows: NDArray[np.bool_] | slice = slice(None)) -> GameStates:
        """Returns copies of the states of `rows`."""
        return GameStates._make(array[rows].copy() for array in self.states)

    def load_states(
        self, states: GameStates, rows: NDArray[np.bool_] | slice = slice(None)
    ) -> None:
        """Puts states into `rows`; those of a single env go to all. Observe before stepping."""
        for name in GameStates._fields:
            getattr(self.states, name)[rows] = getattr(states, name)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        games = np.frombuffer(zlib.compress(self.states.games.tobytes(), 1), np.uint8)
        copies = {name: getattr(self.states, name).copy() for name in GameStates._fields[1:]}
        return {"engine": np.array(engine_of(self.games)), "games": games} | copies

    def resume(self, snapshot: dict[str, NDArray[Any]]) -> Observation | None:
        if snapshot.get("engine") != engine_of(self.games):
            return None
        games = np.frombuffer(zlib.decompress(snapshot["games"].data), np.uint8)
        copies = (snapshot[name] for name in GameStates._fields[1:])
        self.load_states(GameStates(games.reshape(self.num_envs, -1), *copies))
        return self.observe()

    def __reduce__(self) -> tuple[Any, ...]:
        seeds, threads = self._seeds.tolist(), len(self._shares)
        arguments = self._scenario, self.interface, seeds, threads
        make = partial(
            type(self),
            watched=self._is_watched,
            stagger=bool(np.isfinite(self._cut_at).any()),
            vary_rules=self._varies_rules,
        )
        return make, arguments, None if self._available is None else self.snapshot()

    def __setstate__(self, snapshot: dict[str, NDArray[Any]]) -> None:
        if self.resume(snapshot) is None:
            raise UsageError("This env was pickled under another simulator. Make a new one.")

    def close(self) -> None:
        pass
