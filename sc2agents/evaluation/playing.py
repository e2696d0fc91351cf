"""Plays whole episodes."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from sc2agents.envs.vec_env import VecEnv
from sc2agents.evaluation.scores import Scores
from sc2agents.spec.agent import Agent
from sc2agents.spec.view import Moment

Spectator = Callable[[list[Moment]], None]


def play_episodes(
    agent: Agent, env: VecEnv, episodes: int, name: str, spectator: Spectator | None = None
) -> Scores:
    """Each game plays a fixed share. Taking the first to finish would favour short episodes."""
    shares = [len(range(game, episodes, env.num_envs)) for game in range(env.num_envs)]
    scores: list[list[float]] = [[] for _ in shares]
    wins: list[list[bool]] = [[] for _ in shares]
    observation, done, missing = env.reset(), np.ones(env.num_envs, bool), episodes
    while missing:
        actions = agent.act(observation, done)
        observation, _, done, info = env.step(actions)
        if spectator and len(scores[0]) < shares[0]:
            spectator(info.first_game(actions))
        for game in np.flatnonzero(info.scored):
            if len(scores[game]) < shares[game]:
                scores[game].append(float(info.scores[game]))
                wins[game] += [] if info.wins is None else [bool(info.wins[game])]
                missing -= 1
    return Scores(name, env.game, tuple(chain(*scores)), tuple(chain(*wins)))
