"""Battles of a team task: what both games offer, the simulated ones, and how either is opened."""

import secrets
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.sc2.installation import BACKENDS, resolve_backend
from sc2agents.envs.sim import engine_of
from sc2agents.envs.teams.lineups import Lineups
from sc2agents.envs.teams.options import TeamOptions, team_options
from sc2agents.envs.teams.team import Team, hides_units
from sc2agents.envs.views import TAG_MASK, agents_of, ending_of, view_of_first
from sc2agents.errors import UsageError, check_range, choose, require
from sc2agents.sim import SIMULATOR
from sc2agents.sim.batch import Games
from sc2agents.sim.enums import ENEMY, PLAYER
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.raw_frame import RawFrame
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.sim.teams import playing
from sc2agents.sim.teams.tables import FIRST_TURN
from sc2agents.sim.warm_up import compile_once
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface, TeamInterface
from sc2agents.spec.view import PLAIN_ACTIONS, Moment, View
from sc2agents.threads import for_each_share, shares_of, threads_for


def blank_interface(scenario: Scenario) -> Interface:
    """Returns an interface with no screen and no functions.

    A team has none, but the engine and the viewer need one.
    """
    loops = scenario.time_limit * LOOPS_PER_SECOND
    return Interface(Size(8, 8), Size(8, 8), (), (), (0,), (), 1, 8, loops)


class Battles(ABC):
    """A batch of one team task, on either game. `teams` holds what each side sees and does."""

    game: str  # "simulator", or the real game's version.

    def __init__(self, scenario: Scenario, options: TeamOptions, num_envs: int, sides: int) -> None:
        if sides == 2 and hides_units(scenario):
            raise UsageError(
                f"{scenario.name} has fog, which the simulator keeps for one side only. "
                "To play both sides, remove it."
            )
        self.scenario = scenario
        self.teams = [Team(scenario, options, owner, num_envs) for owner in (PLAYER, ENEMY)[:sides]]
        self.lineups = Lineups(self.teams[0]) if scenario.draws_teams else None
        self.interface = blank_interface(scenario)

    @property
    def options(self) -> TeamOptions:
        """SMAC's options, which all teams share."""
        return self.teams[0].options

    def change(self, name: str, value: Any) -> None:
        """Sets `episode_limit`, or one of the options, for all teams and with effect at once."""
        options, limit = self.options, self.teams[0].episode_limit
        if name == "episode_limit":
            limit = check_range(name, value, 1, 10**9)
        else:
            options = team_options(self.scenario, **asdict(options) | {name: value})
        for team in self.teams:
            team.configure(options, limit)

    def start(self, seeds: Sequence[int | None]) -> None:
        """Starts a new game for each seed, at its first episode. None stands for a random seed."""
        for side, team in enumerate(self.teams):
            team.arrays.reports["key"] = [_or_random(seed) + (side << 32) for seed in seeds]
            team.arrays.reports["episodes"] = 0
        self._start(seeds)
        for team in self.teams:
            team.note_first_episode()

    @abstractmethod
    def _start(self, seeds: Sequence[int | None]) -> None:
        """Starts the games themselves."""

    @abstractmethod
    def restart(self) -> None:
        """Begins the next episode of each game."""

    @abstractmethod
    def step(self) -> None:
        """Plays what the teams have chosen. A game that has ended begins again instead."""

    @abstractmethod
    def view(self) -> View:
        """Returns what a spectator sees of the first game."""

    @abstractmethod
    def close(self) -> None:
        """Ends any game's process."""

    def restart_games(self, games: Sequence[int]) -> None:
        """Begins the next episode of those games, which have ended."""
        self.restart()

    def snapshot(self) -> Arrays:
        """Returns the games' state for a checkpoint. Empty where it cannot be stored."""
        return {}

    def resume(self, snapshot: Arrays) -> bool:
        """Restores a `snapshot`, and returns whether that was possible."""
        return False

    def save_replay(self, folder: str | Path, prefix: str) -> Path:
        """Saves the real game's replay, and returns its path."""
        raise UsageError("Only the real game makes a .SC2Replay.")

    def moment(self, score: float, actions: Any = ()) -> Moment:
        """Returns the first env for a spectator, with units numbered as its team knows them."""
        team, view = self.teams[0], self.view()
        fighters, words = team.arrays.fighters[0], []
        for index, fighter in enumerate(fighters):
            number = index if index < team.n_agents else index - team.n_agents
            view.units["number"][view.units["tag"] == fighter["tag"] & TAG_MASK] = number + 1
        for agent, (fighter, action) in enumerate(zip(fighters, actions, strict=False)):
            aimed = f"{'heal' if fighter['heals'] else 'attack'} {action - team.first_target}"
            plain = PLAIN_ACTIONS[action] if action < FIRST_TURN else f"turn {action - FIRST_TURN}"
            doing = aimed if action >= team.first_target else plain
            words.append(f"{team.type_name(fighter['kind'])} {agent}: {doing}")
        view = view._replace(
            loop=int(team.arrays.reports["steps"][0]) * self.options.step_mul,
            score=score,
            ground=self.scenario.terrain.ground if self.scenario.terrain.ground.any() else None,
            names={key: name.removesuffix("_RL") for key, name in self.scenario.own_types.items()},
            outcome=ending_of(team),
        )
        return Moment(view, np.zeros(1, np.int32), "\n".join(words), agents_of(team, actions))


class SimulatedBattles(Battles):
    """Any number of battles in the batched simulator."""

    game = SIMULATOR

    def __init__(self, scenario: Scenario, options: TeamOptions, num_envs: int, sides: int) -> None:
        super().__init__(scenario, options, num_envs, sides)
        self.games = Games(scenario, self.interface, [0] * num_envs)
        self._shares = shares_of(num_envs, threads_for(num_envs))

    def _start(self, seeds: Sequence[int | None]) -> None:
        state, heights = self.games.state, RawFrame(self.scenario, False).height_bytes
        state["random_state"], state["episodes"] = [*map(_or_random, seeds)], 0
        compile_once("teams", lambda: self._play(slice(0, 0)))
        self.restart()
        # SMAC reads the ground once, with the buildings that stand there at first.
        for team in self.teams:
            team.set_terrain(state["blocked"][0] == 0, heights)
            playing.observe_again(team.arrays)

    def restart(self) -> None:
        self.teams[0].arrays.reports["decided"] = True
        self.step()

    def restart_games(self, games: Sequence[int]) -> None:
        if self.lineups:
            self.lineups.draw(np.array(games, np.intp))
        for game in games:
            self._play(slice(game, game + 1))

    def step(self) -> None:
        if self.lineups:
            reports = self.teams[0].arrays.reports
            self.lineups.draw(np.flatnonzero(reports["decided"] | reports["timed_out"]))
        for_each_share(self._play, self._shares)

    def _play(self, share: slice) -> None:
        both, loops = (self.teams[0].arrays, self.teams[-1].arrays), self.options.step_mul
        playing.play(self.games.memory, both, len(self.teams), loops, share.start, share.stop)

    def _changing(self) -> list[NDArray[Any]]:
        """Views of all that play changes."""
        names = "fighters", "reports", "obs", "state", "avail_actions", "enemy_masks"
        arrays = [getattr(team.arrays, name) for team in self.teams for name in names]
        arrays += [team.history for team in self.teams]
        return [self.games.changing, *(each.view(np.uint8) for each in arrays)]

    def _engine(self) -> int:
        """Differs between releases whose stored games cannot be played on by each other."""
        arrays = self.teams[0].arrays
        tables = f"{arrays.fighters.dtype} {arrays.reports.dtype}"
        return zlib.crc32(tables.encode(), engine_of(self.games))

    def snapshot(self) -> Arrays:
        packed = (zlib.compress(each.tobytes(), 1) for each in self._changing())
        arrays = {str(number): np.frombuffer(each, np.uint8) for number, each in enumerate(packed)}
        return arrays | {"engine": np.array(self._engine())}

    def resume(self, snapshot: Arrays) -> bool:
        if snapshot.get("engine") != self._engine():
            return False
        for number, array in enumerate(self._changing()):
            stored = np.frombuffer(zlib.decompress(snapshot[str(number)].data), np.uint8)
            array[:] = stored.reshape(array.shape)
        return True

    def view(self) -> View:
        return view_of_first(self.games)

    def close(self) -> None:
        pass


def _or_random(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed


def team_backend(typed: str, scenario: Scenario, both_sides: bool) -> str:
    """Returns "sim" or "sc2"."""
    backend = choose("backend", typed, BACKENDS)
    if both_sides and backend == "sc2":
        raise UsageError("The real game cannot play both_sides. Use the backend sim.")
    if both_sides or (backend == "auto" and not scenario.base):
        return "sim"
    if backend == "sc2" and hides_units(scenario):
        raise UsageError(
            f"{scenario.name} has fog, and over the protocol a team cannot tell a hidden enemy "
            "from a dead one. Use the backend sim."
        )
    return resolve_backend(backend, scenario)


def open_battles(
    scenario: Scenario,
    options: TeamOptions,
    backend: str,
    num_envs: int = 1,
    both_sides: bool = False,
    **for_the_game: Any,
) -> Battles:
    """Returns battles on the backend that was asked for. The real game plays only one at a time."""
    if team_backend(backend, scenario, both_sides) == "sc2":
        require("pygame")
        from sc2agents.envs.teams.on_game import BattleOnGame  # Slow: it loads pygame.

        return BattleOnGame(scenario, options, **for_the_game)
    return SimulatedBattles(scenario, options, num_envs, 1 + both_sides)


def team_interface(scenario: Scenario, step_mul: int, owner: int = PLAYER) -> TeamInterface:
    """Returns what a team sees and does, under the scenario's default options."""
    return Team(scenario, team_options(scenario, step_mul=step_mul), owner, 1).interface


def check_equal_sides(scenario: Scenario) -> None:
    """Refuses a map on which a policy for one side could not play the other."""
    own, theirs = (Team(scenario, TeamOptions(), owner, 1) for owner in (PLAYER, ENEMY))
    names = [[*map(own.type_name, team.rosters[0])] for team in (own, theirs)]
    if names[0] != names[1] or own.n_agents != theirs.n_agents:
        raise UsageError(
            f"One team can play another only where both sides have the same units, as on 3m or "
            f"2s3z, and {scenario.name} is not such a map. Leave out opponent."
        )
