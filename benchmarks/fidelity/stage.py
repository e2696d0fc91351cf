"""A simulated game whose units are placed and ordered by hand."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

from sc2agents.envs.interfaces import make_interface
from sc2agents.sim.controls.calls import call_columns
from sc2agents.sim.enums import NOBODY, PLAYER, Command, Event, Result
from sc2agents.sim.scenarios import Scenario, load_scenario
from sc2agents.sim.scenarios.catalog import stock_names
from sc2agents.sim.single import SingleGame
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.batches import take
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Observation

Kind: Any = IntEnum("Kind", stock_names(), start=0)
TYPES = load_scenario("MoveToBeacon").types


def kind_of(type_id: int) -> Kind:
    return Kind(TYPES["type_id"].tolist().index(type_id))


class Stage:
    """`empty` leaves out the map's units, waves and endings. It is seen at PySC2's usual sizes."""

    def __init__(self, played: str | Scenario, seed: int = 0, empty: bool = True) -> None:
        scenario = played if isinstance(played, Scenario) else load_scenario(played)
        if empty:
            triggers = scenario.script["triggers"]
            paying = (triggers["event"] != Event.TIME) & (triggers["event"] != Event.CLEARED)
            scenario = replace(scenario, script=scenario.script | {"triggers": triggers[paying]})
        interface = make_interface(scenario, 84, functions="all", layers="all")
        self.games = SingleGame(scenario, replace(interface, minimap_size=Size(64, 64)), seed)
        self.game, self.units = self.games.game, self.games.units
        self.games.restart()

    def add(self, kind: Kind, x: float, y: float, owner: int = PLAYER, **fields: Any) -> Any:
        """Returns the unit's record, which stays live."""
        slot = self.games.create_unit(kind, owner, (x, y))
        assert slot != NOBODY, f"No room for a {kind.name} at ({x}, {y})"
        unit = self.units[slot]
        if not self.game["types"]["half_width"][
            kind
        ]:  # Footprints snap; the rest go exactly there.
            fields |= {"x": x, "y": y, "home_x": x, "home_y": y}
        for name, value in fields.items():
            unit[name] = value
        return unit

    def all(self, kind: Kind) -> list[Any]:
        return [
            self.units[slot]
            for slot in (self.units["alive"] & (self.units["kind"] == kind)).nonzero()[0]
        ]

    def select(self, *units: Any) -> None:
        self.units["selected"] = False
        for unit in units:
            unit["selected"] = True

    def order(
        self, units: list[Any], command: Command, target: Any = (0, 0), queued: bool = False
    ) -> Result:
        """`target` is a point or a unit."""
        self.select(*units)
        x, y, slot = (
            (*target, NOBODY)
            if isinstance(target, tuple)
            else (target["x"], target["y"], target["slot"])
        )
        return self.games.command(command, (x, y), slot, queued)

    def call(self, function: str, **arguments: Any) -> Result:
        """Calls a PySC2 function, as an agent would."""
        layout = self.games.interface.actions
        (action,) = layout.rows(1, function, **arguments)
        return Result(self.games.perform(action[call_columns(layout)[action[:1]]])[0])

    def offered(self) -> set[str]:
        return {FUNCTIONS[int(index)].name for index in self.observe()["available"].nonzero()[0]}

    def run(self, loops: int) -> None:
        self.games.advance(loops)

    def run_until(self, condition: Any, limit: int = 3000) -> int:
        """The number of loops that it took."""
        for loops in range(1, limit + 1):
            self.run(1)
            if condition():
                return loops
        raise AssertionError(f"It did not happen within {limit} loops")

    def observe(self) -> Observation:
        return take(self.games.observe(), 0)
