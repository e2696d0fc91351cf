"""What follows from a scenario: how many units it can have, and what an agent needs to play it."""

import math

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import ENEMY, NONE, PLAYER, Command, Event
from sc2agents.sim.scenarios.names import Row, matches
from sc2agents.sim.scenarios.terrain import Terrain
from sc2agents.sim.scenarios.triggers import Rule
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.actions import function_ids
from sc2agents.spec.minigames import MiniGame

_FUNCTIONS = {
    Command.ATTACK: ("Attack_screen",),
    Command.MOVE: ("Move_screen",),
    Command.HEAL: ("Effect_Heal_screen",),
    Command.GATHER: ("select_idle_worker", "Harvest_Gather_screen"),
    Command.BUILD_SUPPLY_DEPOT: ("Build_SupplyDepot_screen",),
    Command.BUILD_BARRACKS: ("Build_Barracks_screen",),
    Command.BUILD_REFINERY: ("Build_Refinery_screen",),
    Command.BUILD_COMMAND_CENTER: ("Build_CommandCenter_screen",),
    Command.TRAIN_SCV: ("Train_SCV_quick",),
    Command.TRAIN_MARINE: ("Train_Marine_quick",),
    Command.RALLY_WORKERS: ("Rally_Workers_screen",),
}
_FAR_FUNCTIONS = {Command.ATTACK: "Attack_minimap", Command.MOVE: "Move_minimap"}
_ROWS_OF_AN_ECONOMY = 256


def products(types: NDArray[np.void]) -> list[int]:
    """The kind that each command makes."""
    made_with = types["made_with"].tolist()
    return [made_with.index(command) if command in made_with else NONE for command in Command]


def _firings(rule: Rule, spawn: Row, loops: int) -> float:
    """Of how many firings the units can be alive at once."""
    trigger = rule.trigger
    most = trigger.get("times") or math.inf
    if trigger["event"] == Event.TIME:
        after, every = trigger.get("after", 0), trigger.get("every", 0)
        return float(min(most, max(loops - after, 0) // every + 1 if every else 1))
    if trigger["event"] == Event.CLEARED and matches(trigger["who"], spawn):
        return 1
    return float(most)


class Cast:
    """The units that can appear in a scenario."""

    def __init__(self, rules: list[Rule], types: NDArray[np.void], loops: int) -> None:
        self._types = types
        self._spawns = [
            (spawn, _firings(rule, spawn, loops)) for rule in rules for spawn in rule.spawns
        ]
        self.kinds = {PLAYER: self._kinds_of(PLAYER), ENEMY: self._kinds_of(ENEMY)}
        self._others = {spawn["kind"] for spawn, _ in self._spawns}
        self.commands, self.produces = self._follow_products(self.kinds[PLAYER])

    def _kinds_of(self, owner: int) -> set[int]:
        return {spawn["kind"] for spawn, _ in self._spawns if spawn["owner"] == owner}

    def _follow_products(self, kinds: set[int]) -> tuple[set[Command], bool]:
        """Adds to `kinds` all that they can make. Returns their commands, and if there is any."""
        made, produces = products(self._types), False
        while True:
            mask = np.bitwise_or.reduce(self._types["commands"][[*kinds]], initial=0)
            commands = {command for command in Command if mask >> command & 1}
            for command in [each for each in commands if made[each] != NONE]:
                site = self._types["built_on"][made[command]]
                if site != NONE and site not in self._others:
                    commands.remove(command)
            new = {made[command] for command in commands} - {NONE}
            produces |= bool(new)
            if new <= kinds:
                return commands, produces
            kinds |= new

    @property
    def _most_spawned(self) -> float:
        """The most spawned units that can be alive at once. It may be infinite."""
        counts = (spawn["count"] * firings for spawn, firings in self._spawns if spawn["count"])
        return float(sum(counts))

    @property
    def capacity(self) -> int:
        return MAX_UNITS if self.produces else int(min(self._most_spawned, MAX_UNITS))

    def needs(self, terrain: Terrain, camera_moves: bool) -> MiniGame:
        kinds = sorted(self._others | self.kinds[PLAYER])
        rows = self._most_spawned + _ROWS_OF_AN_ECONOMY * self.produces
        far = ("visibility_map",) * terrain.fog + ("pathable",) * terrain.has_walls
        return MiniGame(
            functions=function_ids(*self._functions(camera_moves)),
            unit_types=tuple(self._types["type_id"][kinds].tolist()),
            max_units=int(min(rows, MAX_UNITS)),
            screen_layers=(*self._layers(kinds, terrain), *far),
            minimap_layers=("player_relative", "camera", *far) * camera_moves,
            unscripted=(),
        )

    def _functions(self, camera_moves: bool) -> list[str]:
        own = self._types[[*self.kinds[PLAYER]]]
        has_army = ((own["speed"] > 0) & ~own["worker"] & ~own["structure"]).any()
        commands = self.commands - (set() if self.kinds[ENEMY] else {Command.ATTACK})
        names = ["no_op", *["move_camera"] * camera_moves, "select_point", "select_rect"]
        names += ["select_army"] * bool(has_army)
        names += [name for each in _FUNCTIONS if each in commands for name in _FUNCTIONS[each]]
        far = [name for command, name in _FAR_FUNCTIONS.items() if command in commands]
        return names + far * camera_moves

    def _layers(self, kinds: list[int], terrain: Terrain) -> list[str]:
        cast, sides = self._types[kinds], [*self.kinds.values()]
        neutral = self._others - self.kinds[PLAYER] - self.kinds[ENEMY]
        varies = {
            "player_relative": True,
            "selected": True,
            "unit_type": any(len(side) > 1 for side in (*sides, neutral)),
            "unit_hit_points_ratio": bool(self.kinds[ENEMY]) or self.produces,
            "unit_shields_ratio": cast["shields"].any(),
            "unit_energy_ratio": cast["energy"].any(),
            "active": self.produces,
            "height_map": terrain.has_high_ground,
        }
        return [name for name, needed in varies.items() if needed]
