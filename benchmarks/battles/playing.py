"""Plays whole episodes of a SMAC map with any policy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.smac import BatchedEnv

# From observations, masks and the envs that they are of, to [env, agent] of actions.
Policy = Callable[[NDArray[np.float32], NDArray[np.int8], NDArray[np.intp]], NDArray[np.int64]]


class Episodes(NamedTuple):
    returns: NDArray[np.float64]
    steps: NDArray[np.int64]
    won: NDArray[np.bool_]


def play(map_name: str, policy: Policy, episodes: int) -> Episodes:
    """Plays one in each of as many envs."""
    env = BatchedEnv(map_name, episodes, seed=1, copy=False)
    seen = env.reset()
    played = Episodes(np.zeros(episodes), np.zeros(episodes, int), np.zeros(episodes, bool))
    playing = np.arange(episodes)
    while len(playing):
        actions = seen.avail_actions.argmax(axis=2)
        actions[playing] = policy(seen.obs[playing], seen.avail_actions[playing], playing)
        seen = env.step(actions)
        played.returns[playing] += seen.reward[playing]
        played.steps[playing] += 1
        played.won[playing] = seen.won[playing]
        playing = playing[~(seen.terminated | seen.truncated)[playing]]
    return played
