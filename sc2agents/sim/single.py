"""One game that is asked and ordered in world units, as the protocol does."""

from sc2agents.sim import entry_points
from sc2agents.sim.batch import Games
from sc2agents.sim.enums import NOBODY, Alert, Command, Result
from sc2agents.sim.rules.roster import split_tag
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.interface import Interface

Point = tuple[float, float]


class SingleGame(Games):
    """A kind is a row of `scenario.types`, and a slot one of `units`. Points must be finite."""

    def __init__(self, scenario: Scenario, interface: Interface, seed: int) -> None:
        super().__init__(scenario, interface, [seed], MAX_UNITS)
        self.game = self.state[0]
        self.units = self.game["units"]

    def find(self, tag: int) -> int:
        """The slot of the living unit with this tag, or NOBODY."""
        serial, slot = split_tag(tag)
        if slot < MAX_UNITS and self.units["alive"][slot] and self.units["serial"][slot] == serial:
            return slot
        return NOBODY

    def take_dead_tags(self) -> list[int]:
        """Of the units that have gone, in the player's sight, since the last call or restart."""
        tags: list[int] = self.game["dead_tags"][: self.game["dead_count"]].tolist()
        self.game["dead_count"] = 0
        return tags

    def take_alerts(self) -> list[Alert]:
        """Those raised since the last call or restart."""
        mask, self.game["alerts"] = int(self.game["alerts"]), 0
        return [alert for alert in Alert if mask >> alert & 1]

    def command(
        self, command: Command, point: Point, target: int = NOBODY, queued: bool = False
    ) -> Result:
        """To the selection. With a `target`, `point` is where that unit is."""
        aim = *_floats(point), int(target), bool(queued)
        return Result(entry_points.command_in_world(self.memory, int(command), *aim))

    def move_camera(self, point: Point) -> None:
        entry_points.move_camera(self.memory, *_floats(point))

    def create_unit(self, kind: int, owner: int, point: Point) -> int:
        """As near as it can stand. Returns its slot, or NOBODY if there is no room for it."""
        return entry_points.create_unit(self.memory, int(kind), int(owner), *_floats(point))

    def commands_of(self, slot: int, whatever_the_price: bool = False) -> list[Command]:
        """What one of the player's units could be ordered to do now."""
        mask = entry_points.commands_of(self.memory, int(slot), bool(whatever_the_price))
        return [command for command in Command if mask >> command & 1]

    def check_site(self, kind: int, point: Point) -> Result:
        """What an order to build that kind there would meet, apart from its price."""
        return Result(entry_points.check_site(self.memory, int(kind), *_floats(point)))

    def path_length(self, kind: int, start: Point, end: Point) -> float:
        """How far a unit of that kind would walk. Infinite if it cannot get there."""
        return entry_points.path_length(self.memory, int(kind), *_floats(start), *_floats(end))


def _floats(point: Point) -> Point:
    """Any other type would be compiled for anew."""
    return float(point[0]), float(point[1])
