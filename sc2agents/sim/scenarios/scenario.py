"""A scenario, read and checked: all that the engine, the server and an agent's interface need."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import Race
from sc2agents.sim.scenarios import catalog
from sc2agents.sim.scenarios.team import Team
from sc2agents.sim.scenarios.terrain import Terrain
from sc2agents.spec.minigames import MiniGame
from sc2agents.spec.view import Area


@dataclass(frozen=True)
class Scenario:
    name: str
    base: str | None  # The game's map that it is or varies; None for a task of the user's own.
    text: str  # A scenario file that gives it again. The protocol server takes this as the map.
    time_limit: int  # Game seconds.
    numbers: dict[str, Any] = field(compare=False)  # The values of its parameters.
    needs: MiniGame = field(compare=False)
    capacity: int = field(compare=False)  # The most units that can be alive at once.
    races: dict[int, Race] = field(compare=False)  # Of the agent, and the enemy if there is one.
    kill_reward: float = field(compare=False)  # The most that a trigger pays for a dead enemy.
    terrain: Terrain = field(compare=False, repr=False)
    type_names: tuple[str, ...] = field(compare=False, repr=False)  # By kind.
    # The rest is what a game holds under these names.
    types: NDArray[np.void] = field(compare=False, repr=False)
    setup: dict[str, Any] = field(compare=False, repr=False)
    script: dict[str, NDArray[np.void]] = field(compare=False, repr=False)
    team: Team | None = field(default=None, compare=False)  # If each unit is an agent.

    def __deepcopy__(self, memo: dict[int, Any]) -> "Scenario":
        return self  # It never changes.

    @property
    def is_variation(self) -> bool:
        """True for every file, whether or not it has a base. The real game plays none of these."""
        return self.name != self.base

    @property
    def size(self) -> tuple[int, int]:
        return self.terrain.size

    @property
    def playable(self) -> Area:
        return self.terrain.playable

    @property
    def camera_moves(self) -> bool:
        left, right, bottom, top = self.setup["camera_limits"]
        return bool(left < right or bottom < top)

    @property
    def rules(self) -> NDArray[np.void]:
        return catalog.rules()

    @property
    def own_types(self) -> dict[int, str]:
        """The names of the unit types that the file defines, by type id."""
        named = zip(self.types["type_id"].tolist(), self.type_names, strict=True)
        return {type_id: name for type_id, name in named if type_id in catalog.OWN_TYPE_IDS}

    @property
    def draws_teams(self) -> bool:
        """Whether each episode has teams of its own, as in SMACv2."""
        return bool(self.team and self.team.is_drawn)

    def without_fog(self) -> "Scenario":
        terrain = replace(self.terrain, fog=False, revealed=self.playable)
        return replace(self, terrain=terrain, setup=self.setup | {"fog": False})
