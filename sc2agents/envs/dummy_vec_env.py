"""Envs stepped one after another in this process, where a debugger can reach them."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from sc2agents.envs.episodes import EnvFactory, EpisodeRunner, batch_step, with_seeds
from sc2agents.envs.vec_env import Step, Traits, VecEnv
from sc2agents.spec.batches import Nested, stack


class DummyVecEnv(VecEnv):
    """Each of `env_fns` makes a Gymnasium env. `seeds` go to their first resets."""

    def __init__(self, env_fns: Sequence[EnvFactory], seeds: Sequence[int] | None = None) -> None:
        self.num_envs = len(env_fns)
        self._runners = []
        with ExitStack() as opened:
            for factory, seed in with_seeds(env_fns, seeds):
                self._runners.append(EpisodeRunner(factory, seed))
                opened.callback(self._runners[-1].env.close)
            opened.pop_all()
        self.envs = [runner.env for runner in self._runners]
        self.traits = Traits.of_env(self.envs[0])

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
