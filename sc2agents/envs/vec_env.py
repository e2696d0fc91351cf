"""The batched environment interface, in the manner of OpenAI's `baselines`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import Env, Space
from numpy.typing import NDArray

from sc2agents.spec.batches import Nested, take
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
from sc2agents.spec.team_interface import TeamInterface
from sc2agents.spec.view import Moment, View

AnyInterface = Interface | GymInterface | TeamInterface
GYMNASIUM = "Gymnasium"
ORDER_KEYS = ("steps", "step_rewards")  # In an info dict, for `durations` and `step_rewards`.


@dataclass(frozen=True)
class StepInfo(Sequence[dict[str, Any]]):
    """The details of a step as arrays. Indexing gives one env's info dict, as in `baselines`."""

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
        """Where the step's `actions` led, if the first game is watched."""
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
    observation: Nested  # For an env that is done, the first of its next episode.
    reward: NDArray[np.float32]
    done: NDArray[np.bool_]
    info: StepInfo


class Traits(NamedTuple):
    """What a vec-env takes over from the envs inside it, which may be in another process."""

    observation_space: Space[Any]
    action_space: Space[Any]
    interface: AnyInterface | None

    @classmethod
    def of(cls, observation_space: Space[Any], action_space: Space[Any], claimed: Any) -> "Traits":
        """A `claimed` interface holds only if no wrapper has changed its spaces."""
        holds = (
            isinstance(claimed, AnyInterface)
            and claimed.observation_space() == observation_space
            and claimed.action_space() == action_space
        )
        return cls(observation_space, action_space, claimed if holds else None)

    @classmethod
    def of_interface(cls, interface: AnyInterface) -> "Traits":
        return cls(interface.observation_space(), interface.action_space(), interface)

    @classmethod
    def of_env(cls, env: Env[Any, Any]) -> "Traits":
        claimed = env.get_wrapper_attr("interface") if env.has_wrapper_attr("interface") else None
        return cls.of(env.observation_space, env.action_space, claimed)


class VecEnv(ABC):
    """Envs that step together and restart by themselves. Returned arrays are never reused."""

    num_envs: int
    observation_space: Space[Any]  # Of one env.
    action_space: Space[Any]
    game: str  # What produces the scores: "simulator", the game's version, or "Gymnasium".
    # What a network needs to know. Envs on a map have it, and `as_vec_env` gives any other one.
    interface: AnyInterface

    @abstractmethod
    def reset(self) -> Nested: ...

    @abstractmethod
    def step_async(self, actions: Any) -> None: ...

    @abstractmethod
    def step_wait(self) -> Step: ...

    @abstractmethod
    def close(self) -> None: ...

    @property
    def traits(self) -> Traits:
        return Traits(self.observation_space, self.action_space, getattr(self, "interface", None))

    @traits.setter
    def traits(self, traits: Traits) -> None:
        self.observation_space, self.action_space, interface = traits
        if interface:
            self.interface = interface

    def step(self, actions: Any) -> Step:
        self.step_async(actions)
        return self.step_wait()

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games in mid-episode. Empty where they cannot be stored, as the real one cannot."""
        return {}

    def resume(self, snapshot: dict[str, NDArray[Any]]) -> Nested | None:
        """The stored games' observation, or None if they cannot be played on."""
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
