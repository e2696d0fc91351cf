"""Any number of battles in the batched simulator."""

import secrets
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.sim_vec_env import engine_of
from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.envs.views import view_of_first
from sc2agents.sim import SIMULATOR
from sc2agents.sim.batch import Games
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.raw_frame import RawFrame
from sc2agents.sim.teams import playing
from sc2agents.sim.warm_up import compile_once
from sc2agents.spec.batches import Arrays
from sc2agents.spec.view import View
from sc2agents.threads import for_each_share, shares_of, threads_for


class SimulatedBattles(Battles):
    game = SIMULATOR

    def __init__(self, scenario: Scenario, options: TeamOptions, games: int, sides: int) -> None:
        super().__init__(scenario, options, games, sides)
        self.games = Games(scenario, self.interface, [0] * games)
        self._shares = shares_of(games, threads_for(games))

    def start(self, seeds: Sequence[int | None]) -> None:
        state, heights = self.games.state, RawFrame(self.scenario, False).height_bytes
        state["random_state"] = [secrets.randbits(32) if seed is None else seed for seed in seeds]
        state["episodes"] = 0
        compile_once("teams", lambda: self._play(slice(0, 0)))
        self.restart()
        # SMAC reads the ground once, with the buildings that stand there at first.
        for team in self.teams:
            team.learn_ground(state["blocked"][0] == 0, heights)
            playing.observe_again(team.arrays)

    def restart(self) -> None:
        self.teams[0].arrays.reports["decided"] = True
        self.step()

    def restart_games(self, games: Sequence[int]) -> None:
        for game in games:
            self._play(slice(game, game + 1))

    def step(self) -> None:
        for_each_share(self._play, self._shares)

    def _play(self, share: slice) -> None:
        both, loops = (self.teams[0].arrays, self.teams[-1].arrays), self.options.step_mul
        playing.play(self.games.memory, both, len(self.teams), loops, share.start, share.stop)

    def _changing(self) -> list[NDArray[Any]]:
        """Views of all that play changes."""
        names = "fighters", "reports", "obs", "state", "avail_actions"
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
