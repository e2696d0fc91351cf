"""Plays whole episodes, of one agent or of teams, to score them."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.team import Team
from sc2agents.envs.vector import VecEnv
from sc2agents.evaluation.scores import Scores
from sc2agents.spec.agent import Agent
from sc2agents.spec.view import Moment

Spectator = Callable[[list[Moment]], None]
TeamPolicy = Callable[[Team], ArrayLike]  # Returns actions, [env, agent].


def _shares(episodes: int, num_envs: int) -> list[int]:
    """Each env plays a fixed share. Taking the first to finish would favour short episodes."""
    return [len(range(row, episodes, num_envs)) for row in range(num_envs)]


def play_episodes(
    agent: Agent, env: VecEnv, episodes: int, name: str, spectator: Spectator | None = None
) -> Scores:
    """Returns `agent`'s scores over `episodes`. A `spectator` is shown those of the first env."""
    shares = _shares(episodes, env.num_envs)
    scores: list[list[float]] = [[] for _ in shares]
    wins: list[list[bool]] = [[] for _ in shares]
    observation, done, missing = env.reset(), np.ones(env.num_envs, bool), episodes
    while missing:
        actions = agent.act(observation, done)
        observation, _, done, info = env.step(actions)
        if spectator and len(scores[0]) < shares[0]:
            spectator(info.first_game(actions))
        for row in np.flatnonzero(info.scored):
            if len(scores[row]) < shares[row]:
                scores[row].append(float(info.scores[row]))
                wins[row] += [] if info.wins is None else [bool(info.wins[row])]
                missing -= 1
    communicates = getattr(agent, "communicates", False)
    return Scores(name, env.game, tuple(chain(*scores)), tuple(chain(*wins)), communicates)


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
    battles: Battles, policies: Sequence[TeamPolicy], episodes: int
) -> list[TeamEpisode]:
    """Plays `episodes` in battles that have just started, with a policy for each of their teams."""
    reports = battles.teams[0].arrays.reports
    left = np.array(_shares(episodes, len(reports)))
    returns, played = np.zeros(len(reports)), list[TeamEpisode]()
    while left.any():
        choose_actions(battles, policies)
        battles.step()
        returns += reports["reward"]
        ended = reports["decided"] | reports["timed_out"]
        counted = ended & (left > 0)
        columns = returns[counted], reports["steps"][counted], reports["won"][counted]
        played += map(TeamEpisode, *(each.tolist() for each in columns))
        left, returns = left - counted, returns * ~ended
    return played
