"""Plays whole episodes."""

import pkgutil
import random
from typing import Any

import numpy as np
from pysc2.lib import features

from sc2agents.envs.pysc2_env import game_version, launch
from sc2agents.envs.vec_env import VecEnv
from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import Scores
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.coordinates import Size

PYSC2_SCREEN, PYSC2_MINIMAP = Size(84, 84), Size(64, 64)


def play_episodes(agent: Agent, env: VecEnv, episodes: int, name: str) -> Scores:
    """Each game plays a fixed share. Taking the first to finish would favour short episodes."""
    shares = [len(range(game, episodes, env.num_envs)) for game in range(env.num_envs)]
    scores: list[list[float]] = [[] for _ in shares]
    observation, done, missing = env.reset(), np.ones(env.num_envs, bool), episodes
    while missing:
        observation, _, done, info = env.step(agent.act(observation, done))
        for game in np.flatnonzero(info.scored):
            if len(scores[game]) < shares[game]:
                scores[game].append(float(info.scores[game]))
                missing -= 1
    return Scores(name, env.game, tuple(score for played in scores for score in played))


def import_agent_class(path: str) -> Any:
    try:
        agent_class = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"Cannot import the agent {path!r}: {error}. Use random, scripted, or a class such as "
            "pysc2.agents.scripted_agent.MoveToBeacon."
        ) from None
    if not (
        isinstance(agent_class, type)
        and all(hasattr(agent_class, name) for name in ("setup", "reset", "step"))
    ):
        raise UsageError(
            f"{path} is not a PySC2 agent: a class with setup, reset and step methods."
        )
    return agent_class


def play_pysc2_agent(
    agent_class: Any, scenario: Scenario, episodes: int, seed: int, size: Size | None, step_mul: int
) -> Scores:
    """Plays on whatever game PySC2 finds, with all functions and feature units."""
    # PySC2's agents, and most others, draw from the global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    dimensions = features.Dimensions(tuple(size or PYSC2_SCREEN), tuple(size or PYSC2_MINIMAP))
    agent_format = features.AgentInterfaceFormat(
        feature_dimensions=dimensions, use_feature_units=True
    )
    agent, scores = agent_class(), []
    with launch(scenario, agent_format, step_mul, seed) as env:
        agent.setup(env.observation_spec()[0], env.action_spec()[0])
        for _ in range(episodes):
            (step,) = env.reset()
            agent.reset()
            while not step.last():
                (step,) = env.step([agent.step(step)])
            agent.step(step)  # As in PySC2's run loop, the agent sees the last step too.
            scores.append(float(step.observation["score_cumulative"][0]))
        return Scores(scenario.name, game_version(env), tuple(scores))
