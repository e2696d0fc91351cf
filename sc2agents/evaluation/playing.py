"""Plays whole episodes, of one agent or of teams, to score them."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.team import Team
from sc2agents.envs.vector import Step, VecEnv
from sc2agents.evaluation.datasets import DatasetWriter
from sc2agents.evaluation.scores import Scores
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, map_arrays
from sc2agents.spec.view import Moment

Spectator = Callable[[list[Moment]], None]
TeamPolicy = Callable[[Team], ArrayLike]  # Returns actions, [env, agent].


def _shares(episodes: int, num_envs: int) -> list[int]:
    """Each env plays a fixed share. Taking the first to finish would favour short episodes."""
    return [len(range(row, episodes, num_envs)) for row in range(num_envs)]


def play_episodes(
    agent: Agent,
    env: VecEnv,
    episodes: int,
    name: str,
    spectator: Spectator | None = None,
    dataset: DatasetWriter | None = None,
) -> Scores:
    """Returns `agent`'s scores over `episodes`, env by env.

    A `spectator` is shown the episodes of the first env, and a `dataset` gets all of them.
    """
    left = np.array(_shares(episodes, env.num_envs))
    played: list[list[tuple[float, int, bool]]] = [[] for _ in left]
    observation, done = env.reset(), np.ones(env.num_envs, bool)
    while left.any():
        seen = map_arrays(np.copy, observation) if dataset else None  # An agent may write into it.
        actions = agent.act(observation, done)
        observation, _, done, info = step = env.step(actions)
        if spectator and left[0]:
            spectator(info.first_game(actions))
        if dataset:
            _add_step(dataset, left > 0, seen, actions, step)
        for row in np.flatnonzero(info.scored & (left > 0)):
            won = info.wins is not None and bool(info.wins[row])
            played[row].append((float(info.scores[row]), int(info.lengths[row]), won))
            left[row] -= 1
    scores, lengths, wins = zip(*chain(*played), strict=True)
    communicates = getattr(agent, "communicates", False)
    return Scores(name, env.game, scores, () if info.wins is None else wins, communicates, lengths)


def _add_step(
    dataset: DatasetWriter, envs: NDArray[np.bool_], seen: Nested, actions: ArrayLike, step: Step
) -> None:
    info = step.info
    results: Arrays = {"rewards": step.reward}
    results |= {"terminations": info.terminated, "truncations": info.truncated}
    if info.durations is not None:
        results["durations"] = info.durations
    elif info.extras and "played" in info.extras[0]:  # A PySC2 agent's env ignores our actions.
        actions = [each["played"] for each in info.extras]
    dataset.add_steps(envs, seen, actions, **results)
    if step.done.any():
        dataset.end_episodes(envs & step.done, info.final_observation, info.scored)


# Teams.


class TeamEpisode(NamedTuple):
    """How a battle went for the first team."""

    score: float  # The return.
    steps: int
    won: bool


def choose_actions(battles: Battles, policies: Sequence[TeamPolicy]) -> None:
    """Has each team choose its next step's actions by its policy."""
    for team, policy in zip(battles.teams, policies, strict=True):
        team.choose(policy(team))


def play_battles(
    battles: Battles,
    policies: Sequence[TeamPolicy],
    episodes: int,
    dataset: DatasetWriter | None = None,
) -> list[TeamEpisode]:
    """Plays `episodes` in battles that have just started, with a policy for each of their teams.

    Returns the episodes env by env. A `dataset` gets the first team's steps.
    """
    team = battles.teams[0]
    reports = team.arrays.reports
    left = np.array(_shares(episodes, len(reports)))
    played: list[list[TeamEpisode]] = [[] for _ in left]
    returns, ended = np.zeros(len(left)), np.zeros(len(left), bool)
    while left.any():
        counted = (left > 0) & ~ended  # The step after an episode's end only begins the next.
        seen = team.observation() if dataset else None
        choose_actions(battles, policies)
        actions = team.arrays.actions.copy()
        battles.step()
        returns += reports["reward"]
        ended = reports["decided"] | reports["timed_out"]
        if dataset:
            endings = {"terminations": reports["decided"], "truncations": reports["timed_out"]}
            rewards = reports["reward"].astype(np.float32)
            dataset.add_steps(counted, seen, actions, rewards=rewards, **endings)
            dataset.end_episodes(counted & ended, team.observation(), are_whole=ended)
        for row in np.flatnonzero(counted & ended):
            steps, won = int(reports["steps"][row]), bool(reports["won"][row])
            played[row].append(TeamEpisode(float(returns[row]), steps, won))
            left[row] -= 1
        returns *= ~ended
    return list(chain(*played))
