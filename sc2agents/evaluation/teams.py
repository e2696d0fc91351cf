"""Plays and records whole episodes of a team task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.team import Team
from sc2agents.evaluation.paths import new_replay_file, replay_folder
from sc2agents.evaluation.recordings import SUFFIX, Tape
from sc2agents.spec.view import Moment

Policy = Callable[[Team], Any]  # Gives [game, agent] of actions.


class Episode(NamedTuple):
    score: float  # The return.
    steps: int
    won: bool


def _choose(battles: Battles, policies: Sequence[Policy]) -> None:
    for team, policy in zip(battles.teams, policies, strict=True):
        team.choose(policy(team))


def play_battles(battles: Battles, policies: Sequence[Policy], episodes: int) -> list[Episode]:
    """Each game plays a fixed share. Taking the first to finish would favour short episodes."""
    reports = battles.teams[0].arrays.reports
    left = np.array([len(range(game, episodes, len(reports))) for game in range(len(reports))])
    returns, played = np.zeros(len(reports)), list[Episode]()
    while left.any():
        _choose(battles, policies)
        battles.step()
        returns += reports["reward"]
        ended = reports["decided"] | reports["timed_out"]
        counted = ended & (left > 0)
        figures = returns[counted], reports["steps"][counted], reports["won"][counted]
        played += map(Episode, *(each.tolist() for each in figures))
        left, returns = left - counted, returns * ~ended
    return played


def watch_battle(battles: Battles, policies: Sequence[Policy]) -> Iterator[Moment]:
    """One episode of a single game that has just begun."""
    team, score = battles.teams[0], 0.0
    report = team.arrays.reports[0]
    while not (report["decided"] or report["timed_out"]):
        _choose(battles, policies)
        yield battles.moment(score, team.arrays.actions[0])
        battles.step()
        score += float(report["reward"])
    yield battles.moment(score)


def save_recording(
    battles: Battles, moments: Iterable[Moment], player: str, folder: str | Path, stem: str
) -> Path:
    tape, arrays = Tape(battles.interface), battles.interface.empty_observation(1)
    blank = {name: np.zeros_like(batch[0]) for name, batch in arrays.items()}
    for moment in moments:
        tape.add(blank, moment, None)
    with new_replay_file(replay_folder(folder), stem, SUFFIX) as path:
        tape.finish(battles.scenario.name, battles.game, player).save(path)
    return path
