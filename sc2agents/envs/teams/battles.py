"""What both games offer a team."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.envs.teams.options import TeamOptions, team_options
from sc2agents.envs.teams.team import Team, hides_units
from sc2agents.envs.views import TAG_MASK
from sc2agents.errors import UsageError, check_range
from sc2agents.sim.enums import ENEMY, PLAYER
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.sim.teams.tables import FIRST_TARGET
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Moment, View

_PLAIN_ACTIONS = ("dead", "stop", "north", "south", "east", "west")


def blank_interface(scenario: Scenario) -> Interface:
    """A team has no screen and no functions. The engine and the viewer each need some."""
    loops = scenario.time_limit * LOOPS_PER_SECOND
    return Interface(Size(8, 8), Size(8, 8), (), (), (0,), (), 1, 8, loops)


class Battles(ABC):
    game: str  # "simulator", or the real game's version.

    def __init__(self, scenario: Scenario, options: TeamOptions, games: int, sides: int) -> None:
        if sides == 2 and hides_units(scenario):
            raise UsageError(
                f"{scenario.name} has fog, which the simulator keeps for one side only. "
                "To play both sides, remove it."
            )
        self.scenario = scenario
        self.teams = [Team(scenario, options, owner, games) for owner in (PLAYER, ENEMY)[:sides]]
        self.interface = blank_interface(scenario)

    @property
    def options(self) -> TeamOptions:
        return self.teams[0].options

    def change(self, name: str, value: Any) -> None:
        """Sets `episode_limit`, or one of the options, for all teams and with effect at once."""
        options, limit = self.options, self.teams[0].episode_limit
        if name == "episode_limit":
            limit = check_range(name, value, 1, 10**9)
        else:
            options = team_options(**asdict(options) | {name: value})
        for team in self.teams:
            team.configure(options, limit)

    @abstractmethod
    def start(self, seeds: Sequence[int | None]) -> None:
        """New games, at their first episodes."""

    @abstractmethod
    def restart(self) -> None:
        """The next episode of each game."""

    @abstractmethod
    def step(self) -> None:
        """Plays what the teams have chosen. A game that has ended begins again instead."""

    @abstractmethod
    def view(self) -> View:
        """Of the first game."""

    @abstractmethod
    def close(self) -> None: ...

    def restart_games(self, games: Sequence[int]) -> None:
        """The next episode of those games, which have ended."""
        self.restart()

    def snapshot(self) -> Arrays:
        """As a vec-env's."""
        return {}

    def resume(self, snapshot: Arrays) -> bool:
        """Whether the games go on from there."""
        return False

    def save_replay(self, folder: str | Path, prefix: str) -> Path:
        raise UsageError("Only the real game makes a .SC2Replay.")

    def moment(self, score: float, actions: Any = ()) -> Moment:
        """The first game for a spectator, with its units numbered as the first team knows them."""
        team, view = self.teams[0], self.view()
        fighters, words = team.arrays.fighters[0], []
        for index, fighter in enumerate(fighters):
            number = index if index < team.n_agents else index - team.n_agents
            view.units["number"][view.units["tag"] == fighter["tag"] & TAG_MASK] = number + 1
        for agent, (fighter, action) in enumerate(zip(fighters, actions, strict=False)):
            aimed = f"{'heal' if fighter['heals'] else 'attack'} {action - FIRST_TARGET}"
            doing = aimed if action >= FIRST_TARGET else _PLAIN_ACTIONS[action]
            words.append(f"{team.type_name(fighter['kind'])} {agent}: {doing}")
        view = view._replace(
            loop=int(team.arrays.reports["steps"][0]) * self.options.step_mul,
            score=score,
            ground=self.scenario.terrain.ground if self.scenario.terrain.ground.any() else None,
            names={key: name.removesuffix("_RL") for key, name in self.scenario.own_types.items()},
        )
        return Moment(view, np.zeros(1, np.int32), "\n".join(words))
