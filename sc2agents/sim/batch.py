"""Any number of games of one scenario, stepped together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim import RULES_VERSION, entry_points
from sc2agents.sim.controls.calls import Field, call_columns
from sc2agents.sim.enums import Outcome
from sc2agents.sim.layout import Layout
from sc2agents.sim.observe.observing import Arrays, Wanted
from sc2agents.sim.observe.rendering import layer_codes
from sc2agents.sim.observe.reports import UNIT_REPORT
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import Actions
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation


def _wanted(interface: Interface) -> Wanted:
    layers = layer_codes(interface.screen_layers), layer_codes(interface.minimap_layers)
    return Wanted(*layers, np.array(interface.functions, np.int64))


class Games:
    """Call `restart` to begin the first episode. A seed fixes all of a game's episodes.

    `capacity` makes room for more units than the scenario itself can bring about.
    """

    def __init__(
        self,
        scenario: Scenario,
        interface: Interface,
        seeds: Sequence[int],
        capacity: int | None = None,
    ) -> None:
        self.scenario, self.interface = scenario, interface
        layout = Layout(scenario, capacity)
        self.memory = np.zeros((len(seeds), layout.dtype.itemsize), np.uint8)
        self.state: NDArray[np.void] = self.memory.view(layout.dtype)[:, 0]
        # [game, byte]: a snapshot is a copy of this. Any row may be written over any other.
        self.changing = self.memory[:, : layout.changing_bytes]
        layout.configure(self.state)
        self.state["random_state"] = np.array(seeds, np.uint64)
        self.state["display"] = (
            *interface.screen_size,
            *interface.minimap_size,
            CAMERA_WIDTH,
            False,
            0,  # As in PySC2, the map's longer side fills the minimap, from its top left corner.
            scenario.size[1],
            max(scenario.size),
        )
        self._reports = np.zeros(self.state["units"].shape[1], UNIT_REPORT)
        self._wanted = _wanted(interface)
        self._columns = call_columns(interface.actions)
        self._all = np.ones(len(seeds), bool)
        self.scores: NDArray[np.float64] = self.state["score"]
        self.loops: NDArray[np.int64] = self.state["loop"]
        self.outcomes: NDArray[np.int64] = self.state["outcome"]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew and filled, since copied views would no longer share `memory`."""
        arguments = self.scenario, self.interface, [0] * len(self), len(self._reports)
        return Games, arguments, (RULES_VERSION, self.state.dtype, self.changing)

    def __setstate__(self, state: tuple[int, np.dtype[np.void], NDArray[np.uint8]]) -> None:
        rules_version, dtype, changing = state
        if (rules_version, dtype) != (RULES_VERSION, self.state.dtype):
            raise UsageError("This env was pickled under another simulator. Make a new one.")
        self.changing[:] = changing

    def __len__(self) -> int:
        return len(self.state)

    @property
    def over(self) -> NDArray[np.bool_]:
        return self.outcomes != Outcome.PLAYING.value  # type: ignore[no-any-return]

    def restart(self, chosen: NDArray[np.bool_] | None = None) -> None:
        """As the real game's restart: a resource that has run out stays away."""
        entry_points.advance(self.memory, self._all if chosen is None else chosen, 0, True)

    def renew(self, chosen: NDArray[np.bool_]) -> None:
        """Makes their next restart a first one. Only the random stream carries over."""
        self.state["episodes"][chosen] = 0
        self.state["rules"][chosen] = self.scenario.rules

    def to_calls(self, actions: Actions, available: NDArray[np.int8]) -> NDArray[np.int32]:
        """From the interface's actions, which must be in range."""
        calls = np.empty((len(actions), len(Field)), np.int32)
        entry_points.to_calls(actions, self._columns, self._wanted.functions, available, calls)
        return calls

    def perform(self, calls: NDArray[np.int32]) -> NDArray[np.int64]:
        """One row of `calls.Field`s per game. Returns each call's `Result`."""
        results = np.empty(len(calls), np.int64)
        entry_points.perform(self.memory, self._all, calls, results)
        return results

    def advance(self, loops: int) -> None:
        entry_points.advance(self.memory, self._all, loops, False)

    def observe(
        self, out: Observation | None = None, chosen: NDArray[np.bool_] | None = None
    ) -> Observation:
        out = out or self.interface.empty_observation(len(self))
        _observe(self.memory, self._all if chosen is None else chosen, self._wanted, out)
        return out

    # Threads may call these two for different shares at once. Arguments have the share's rows.

    def step(self, share: slice, calls: NDArray[np.int32], chosen: NDArray[np.bool_]) -> None:
        """One agent step of the chosen games."""
        entry_points.perform(self.memory[share], chosen, calls, np.empty(len(calls), np.int64))
        entry_points.advance(self.memory[share], chosen, self.interface.step_mul, False)

    def look(self, share: slice, out: Observation, chosen: NDArray[np.bool_]) -> None:
        _observe(self.memory[share], chosen, self._wanted, out)

    def report_first(self) -> NDArray[np.void]:
        """The protocol's reports of the units in the first game."""
        count, _ = entry_points.report_units(self.memory, self._reports)
        return self._reports[:count]

    def look_through(self, interface: Interface) -> Observation:
        """The games as they would be seen at another resolution or with other layers."""
        display = self.state["display"]
        usual = display.copy()
        display["screen_width"], display["screen_height"] = interface.screen_size
        display["minimap_width"], display["minimap_height"] = interface.minimap_size
        out = interface.empty_observation(len(self))
        _observe(self.memory, self._all, _wanted(interface), out)
        display[:] = usual
        return out


def _observe(
    games: NDArray[np.uint8], chosen: NDArray[np.bool_], wanted: Wanted, out: Observation
) -> None:
    arrays = Arrays._make(out[name] for name in Arrays._fields)
    entry_points.observe(games, chosen, wanted, arrays, np.empty(1, UNIT_REPORT))
