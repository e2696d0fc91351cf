"""Any number of games of one scenario, stepped together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim import entry_points
from sc2agents.sim.catalog import configure
from sc2agents.sim.enums import Outcome
from sc2agents.sim.observing import Arrays, Wanted
from sc2agents.sim.rendering import layer_codes
from sc2agents.sim.reports import UNIT_REPORT
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import GAME, MAX_UNITS
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation

_EVERY_GAME = slice(None)


def _wanted(interface: Interface) -> Wanted:
    layers = layer_codes(interface.screen_layers), layer_codes(interface.minimap_layers)
    return Wanted(*layers, np.array(interface.functions, np.int64))


class Games:
    """Call `restart` to begin the first episode. A seed fixes all of a game's episodes."""

    def __init__(self, scenario: Scenario, interface: Interface, seeds: Sequence[int]) -> None:
        self.interface = interface
        self.state = np.zeros(len(seeds), GAME)
        configure(self.state, scenario)
        self.state["random_state"] = np.array(seeds, np.uint64)
        self.state["display"] = (
            *interface.screen_size,
            *interface.minimap_size,
            CAMERA_WIDTH,
            False,
        )
        self._new = self.state[:1].copy()
        self._reports = np.zeros(MAX_UNITS, UNIT_REPORT)
        self._wanted = _wanted(interface)
        self._all = np.ones(len(seeds), bool)
        self.scores: NDArray[np.int64] = self.state["score"]
        self.loops: NDArray[np.int64] = self.state["loop"]
        self.outcomes: NDArray[np.int64] = self.state["outcome"]

    def __len__(self) -> int:
        return len(self.state)

    @property
    def over(self) -> NDArray[np.bool_]:
        return self.outcomes != Outcome.PLAYING.value  # type: ignore[no-any-return]

    def restart(self, chosen: NDArray[np.bool_] | None = None) -> None:
        entry_points.restart(self.state, self._all if chosen is None else chosen)

    def renew(self, chosen: NDArray[np.bool_]) -> None:
        """Makes them as if just created, but for their random streams."""
        for index in np.flatnonzero(chosen):
            stream = self.state["random_state"][index]
            self.state[index] = self._new[0]
            self.state["random_state"][index] = stream

    def perform(self, calls: NDArray[np.int32], share: slice = _EVERY_GAME) -> NDArray[np.int64]:
        """One row of `calls.Field`s per game. Returns each call's `Result`."""
        results = np.empty(len(calls), np.int64)
        entry_points.perform(self.state[share], calls, results)
        return results

    def advance(self, loops: int) -> None:
        entry_points.advance(self.state, loops)

    def observe(
        self, out: Observation | None = None, chosen: NDArray[np.bool_] | None = None
    ) -> Observation:
        out = out or self.interface.empty_observation(len(self))
        _observe(self.state, self._all if chosen is None else chosen, self._wanted, out)
        return out

    def step(self, calls: NDArray[np.int32], out: Observation, share: slice) -> None:
        """One agent step of a share of the games. Threads may step different shares at once."""
        self.perform(calls, share)
        entry_points.advance(self.state[share], self.interface.step_mul)
        _observe(self.state[share], self._all, self._wanted, out)

    def report_first(self) -> NDArray[np.void]:
        """The protocol's reports of the units in the first game."""
        count, _ = entry_points.report_units(self.state, self._reports)
        return self._reports[:count]

    def look_through(self, interface: Interface) -> Observation:
        """The games as they would be seen at another resolution or with other layers."""
        display = self.state["display"]
        usual = display.copy()
        display["screen_width"], display["screen_height"] = interface.screen_size
        display["minimap_width"], display["minimap_height"] = interface.minimap_size
        out = interface.empty_observation(len(self))
        _observe(self.state, self._all, _wanted(interface), out)
        display[:] = usual
        return out


def _observe(
    games: NDArray[np.void], chosen: NDArray[np.bool_], wanted: Wanted, out: Observation
) -> None:
    entry_points.observe(games, chosen, wanted, Arrays(**out), np.empty(1, UNIT_REPORT))
