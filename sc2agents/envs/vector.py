"""Vec-envs: envs that step together and reset by themselves, as in OpenAI's `baselines`.

Here are the interface, its wrapper, and the serial vec-env. `sim` has the batched one, and
`workers` those that run in other processes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.spec.batches import Arrays, Nested, map_arrays, put, stack, take
from sc2agents.spec.interface import AnyInterface
from sc2agents.spec.view import Moment, View

Env = gymnasium.Env[Any, Any]
EnvFactory = Callable[[], Env]
MAX_ENVS = 4096
GYMNASIUM = "Gymnasium"
ORDER_KEYS = ("steps", "step_rewards")  # In an info dict, for `durations` and `step_rewards`.


@dataclass(frozen=True)
class StepInfo(Sequence[dict[str, Any]]):
    """A step's infos as arrays, [env]. Indexing gives one env's info dict, as in `baselines`."""

    terminated: NDArray[np.bool_]  # The task ended; on a mini-game, that includes its clock.
    truncated: NDArray[np.bool_]  # The episode was cut short: its future still has value.
    scores: NDArray[np.float64]  # Of the episode so far, untouched by reward scaling.
    lengths: NDArray[np.int64]  # Of the episode so far, in steps.
    final_observation: Nested | None  # Valid in the rows that are done; None if none is.
    extras: Sequence[dict[str, Any]] = ()  # The envs' own info dicts.
    # With orders: the game's steps that each one took, and their rewards as [env, step].
    durations: NDArray[np.int64] | None = None
    step_rewards: NDArray[np.float32] | None = None
    wins: NDArray[np.bool_] | None = None  # Of a team task.

    @property
    def scored(self) -> NDArray[np.bool_]:
        """The episodes that are over and count. One that we broke off has a score of NaN."""
        return np.asarray((self.terminated | self.truncated) & ~np.isnan(self.scores))

    def first_game(self, actions: NDArray[Any]) -> list[Moment]:
        """Returns what a spectator sees of the first env after `actions`, if that is watched."""
        extras = self.extras[0] if self.extras else {}
        view = extras.get("view")
        if not isinstance(view, View):
            return []
        return [Moment(view, extras.get("played", actions[0]), extras.get("order", ""))]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        info = dict(self.extras[index]) if self.extras else {}
        if self.durations is not None and self.step_rewards is not None:
            info |= {"steps": int(self.durations[index]), "step_rewards": self.step_rewards[index]}
        if self.terminated[index] or self.truncated[index]:
            info["episode"] = {"r": float(self.scores[index]), "l": int(self.lengths[index])}
            info["terminal_observation"] = take(self.final_observation, index)
            info["TimeLimit.truncated"] = not self.terminated[index]
        return info


class Step(NamedTuple):
    """What `VecEnv.step` returns. Each part has a row for each env."""

    observation: Nested  # For an env that is done, the first of its next episode.
    reward: NDArray[np.float32]
    done: NDArray[np.bool_]
    info: StepInfo


class Spaces(NamedTuple):
    """One env's spaces, and the interface that describes them to a network if it has one."""

    observation_space: Space[Any]
    action_space: Space[Any]
    interface: AnyInterface | None

    @classmethod
    def of(cls, observation_space: Space[Any], action_space: Space[Any], claimed: object) -> Self:
        """Keeps the `claimed` interface only if no wrapper has changed its spaces."""
        holds = (
            isinstance(claimed, AnyInterface)
            and claimed.observation_space() == observation_space
            and claimed.action_space() == action_space
        )
        interface = claimed if holds and isinstance(claimed, AnyInterface) else None
        return cls(observation_space, action_space, interface)

    @classmethod
    def of_interface(cls, interface: AnyInterface) -> Self:
        """Returns the spaces that `interface` describes."""
        return cls(interface.observation_space(), interface.action_space(), interface)

    @classmethod
    def of_env(cls, env: Env) -> Self:
        """Returns a Gymnasium env's spaces."""
        claimed = env.get_wrapper_attr("interface") if env.has_wrapper_attr("interface") else None
        return cls.of(env.observation_space, env.action_space, claimed)


class VecEnv(ABC):
    """Envs that step together and reset by themselves. Returned arrays are never reused."""

    num_envs: int
    observation_space: Space[Any]  # Of one env.
    action_space: Space[Any]
    game: str  # What produces the scores: "simulator", the game's version, or "Gymnasium".
    # What a network needs to know. Envs on a map have it, and `as_vec_env` gives any other one.
    interface: AnyInterface

    @abstractmethod
    def reset(self) -> Nested:
        """Begins an episode in every env, and returns their observations, [env, ...]."""

    @abstractmethod
    def step_async(self, actions: Any) -> None:
        """Starts a step with an action for each env."""

    @abstractmethod
    def step_wait(self) -> Step:
        """Returns the result of the step that `step_async` started."""

    @abstractmethod
    def close(self) -> None:
        """Ends the envs and any processes that run them."""

    def step(self, actions: Any) -> Step:
        """Steps every env, and returns `(observations, rewards, dones, infos)`."""
        self.step_async(actions)
        return self.step_wait()

    @property
    def spaces(self) -> Spaces:
        """The two spaces and the interface, to copy from one vec-env to another."""
        return Spaces(self.observation_space, self.action_space, getattr(self, "interface", None))

    @spaces.setter
    def spaces(self, spaces: Spaces) -> None:
        self.observation_space, self.action_space, interface = spaces
        if interface:
            self.interface = interface

    def snapshot(self) -> Arrays:
        """Returns the envs' state for a checkpoint. Empty where it cannot be stored."""
        return {}

    def resume(self, snapshot: Arrays) -> Nested | None:
        """Restores a `snapshot` and returns its observations, or None if it cannot be restored."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class VecEnvWrapper(VecEnv):
    """Passes everything on to `venv`. A subclass overrides what it changes."""

    def __init__(self, venv: VecEnv) -> None:
        self.venv, self.num_envs, self.spaces = venv, venv.num_envs, venv.spaces

    def reset(self) -> Nested:
        observation = self.venv.reset()
        self.game = self.venv.game
        return observation

    def step_async(self, actions: Any) -> None:
        self.venv.step_async(actions)

    def step_wait(self) -> Step:
        return self.venv.step_wait()

    def snapshot(self) -> Arrays:
        return self.venv.snapshot()

    def resume(self, snapshot: Arrays) -> Nested | None:
        return self.venv.resume(snapshot)

    def close(self) -> None:
        self.venv.close()


class Described(VecEnv):
    """Looks like `venv` and can be pickled, but cannot play."""

    def __init__(self, venv: VecEnv) -> None:
        self.num_envs, self.spaces = venv.num_envs, venv.spaces

    def reset(self) -> Nested:
        raise RuntimeError("This env only describes another.")

    def step_async(self, actions: Any) -> None:
        self.reset()

    def step_wait(self) -> Step:
        raise RuntimeError("This env only describes another.")

    def close(self) -> None:
        pass


class Outcome(NamedTuple):
    """One env's step, but for its next observation."""

    reward: float
    terminated: bool
    truncated: bool
    score: float
    length: int
    final_observation: Nested | None
    info: dict[str, Any]


class EpisodeRunner:
    """Steps one Gymnasium env, resets it when it is done, and keeps its score."""

    def __init__(self, factory: EnvFactory, seed: int | None) -> None:
        self.env, self._seed = factory(), seed
        self._score, self._length = 0.0, 0

    def reset(self) -> tuple[Nested, str]:
        """Returns the first observation, and the name of what produces the scores."""
        observation, info = self.env.reset(seed=self._seed)
        self._seed, self._score, self._length = None, 0.0, 0
        return observation, info.get("game", GYMNASIUM)

    def step(self, action: Any) -> tuple[Nested, Outcome]:
        """Returns the next observation, which after an ending is of the next episode."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._score = score_after(self._score, reward, info)
        self._length += info["steps"] if _gave_an_order(info) else 1
        outcome = Outcome(
            float(reward), terminated, truncated, self._score, self._length, None, info
        )
        if terminated or truncated:
            outcome = outcome._replace(final_observation=map_arrays(np.array, observation))
            observation, _ = self.reset()
        return observation, outcome


def score_after(score: float, reward: SupportsFloat, info: dict[str, Any]) -> float:
    """Returns an episode's score after a step: the sum of its rewards, or a mini-game's own."""
    return float(info.get("map_score", score + float(reward)))


def _gave_an_order(info: dict[str, Any]) -> bool:
    return {*ORDER_KEYS, "map_score"} <= info.keys()


def batch_step(observation: Nested, outcomes: Sequence[Outcome]) -> Step:
    """Joins single envs' outcomes into one step. `observation` is batched already."""
    rewards, terminated, truncated, scores, lengths, finals, infos = zip(*outcomes, strict=True)
    done = np.logical_or(terminated, truncated)
    final = map_arrays(np.copy, observation) if done.any() else None
    for row in np.flatnonzero(done):
        put(final, row, finals[row])
    ended = np.array(terminated, bool)
    info = StepInfo(ended, done & ~ended, np.array(scores), np.array(lengths), final, infos)
    if _gave_an_order(infos[0]):
        durations, by_step = (np.array([each[key] for each in infos]) for key in ORDER_KEYS)
        info = replace(info, durations=durations, step_rewards=by_step)
    return Step(observation, np.array(rewards, np.float32), done, info)


def with_seeds(
    factories: Sequence[EnvFactory], seeds: Sequence[int] | None
) -> list[tuple[EnvFactory, int | None]]:
    """Pairs each factory with its seed, or with None."""
    if not factories:
        raise UsageError("Give at least one function that makes an env.")
    if seeds is None:
        return [(factory, None) for factory in factories]
    return list(zip(factories, seeds, strict=True))


class DummyVecEnv(VecEnv):
    """Steps envs one after another in this process, where a debugger can reach them.

    Each of `env_fns` makes a Gymnasium env. `seeds` go to their first resets.
    """

    def __init__(self, env_fns: Sequence[EnvFactory], seeds: Sequence[int] | None = None) -> None:
        self.num_envs = len(env_fns)
        self._runners = []
        with ExitStack() as opened:
            for factory, seed in with_seeds(env_fns, seeds):
                self._runners.append(EpisodeRunner(factory, seed))
                opened.callback(self._runners[-1].env.close)
            opened.pop_all()  # Only a failure closes those that were made before it.
        self.envs = [runner.env for runner in self._runners]
        self.spaces = Spaces.of_env(self.envs[0])

    def reset(self) -> Nested:
        observations, games = zip(*(runner.reset() for runner in self._runners), strict=True)
        self.game = games[0]
        return stack(observations)

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Step:
        steps = [
            runner.step(action) for runner, action in zip(self._runners, self._actions, strict=True)
        ]
        observations, outcomes = zip(*steps, strict=True)
        return batch_step(stack(observations), outcomes)

    def close(self) -> None:
        with ExitStack() as opened:  # Each is closed, even if another raises.
            for env in self.envs:
                opened.callback(env.close)


def in_turn(factory: EnvFactory, seeds: Sequence[int]) -> VecEnv:
    """Returns a serial vec-env with one of `factory`'s envs for each seed."""
    return DummyVecEnv([factory] * len(seeds), seeds)
