"""The protocol's `Score`. As in the real game, a restart keeps most of its running totals."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from s2clientprotocol import score_pb2

from sc2agents.sim.enums import PLAYER
from sc2agents.sim.records import dtype_of
from sc2agents.sim.single import SingleGame
from sc2agents.sim.state import Tally

Details = NDArray[np.float64]  # One figure for each of `_FIELDS`.

_VITALS = ("damage_dealt", "damage_taken", "healed")
# The protocol's tables of what units cost, and the counts in the engine's census behind them.
_CENSUS = {
    "total_used": "finished",
    "lost": "lost",
    "friendly_fire": "lost_to_own",
    "killed": "killed",
}
_COSTS = product((*_CENSUS, "used"), ("minerals", "vespene"), ("army", "economy", "technology"))
# The fields of `ScoreDetails`: a table and its part, or no table and a plain field.
_FIELDS = [
    *((None, name) for name in dtype_of(Tally).names or ()),
    *((f"total_{name}", part) for name, part in product(_VITALS, ("life", "shields"))),
    *product(["food_used"], ("army", "economy")),
    *((f"{table}_{resource}", category) for table, resource, category in _COSTS),
]
_IS_KEPT = np.array(
    [not (table or name).startswith(("collect", "food_used", "used_")) for table, name in _FIELDS]
)
_LARGEST = 2**31 - 1


def _prices(types: NDArray[np.void]) -> NDArray[np.float64]:
    """[kind, resource and category]. The protocol's `score.proto` defines the categories."""
    serves_economy = (types["supply_provided"] > 0) | types["drop_off"] | (types["load"] > 0)
    economy = types["worker"] | (types["structure"] & serves_economy)
    categories = ~economy & ~types["structure"], economy, ~economy & types["structure"]
    columns = [types[cost] * is_in for cost, is_in in product(("minerals", "gas"), categories)]
    return np.stack(columns, 1).astype(float)


class Scorer:
    """Writes the score and its details, and carries the running totals over a restart."""

    def __init__(self, games: SingleGame) -> None:
        self._games, self._types = games, games.scenario.types
        self._prices = _prices(self._types)
        self.kept: Details = np.zeros(len(_FIELDS))  # Of earlier episodes. Never changed in place.

    def end_episode(self) -> None:
        """Keeps the totals that the real game keeps. Call it before a restart."""
        self.kept = self._details() * _IS_KEPT

    def write(self, score: score_pb2.Score) -> None:
        """Fills the message. The protocol's score is a whole number, so ours is rounded."""
        score.score_type = score.Curriculum
        score.score = min(max(round(float(self._games.scores[0])), -_LARGEST), _LARGEST)
        details = score.score_details
        details.SetInParent()
        for (table, name), value in zip(_FIELDS, self._details().tolist(), strict=True):
            if value:
                setattr(getattr(details, table) if table else details, name, value)

    def _details(self) -> Details:
        game = self._games.game
        census = game["census"]
        counts = np.array([*(census[name] for name in _CENSUS.values()), self._in_use()])
        parts = (
            game["tally"].item(),
            *(game[name].item() for name in _VITALS),
            (game["army_supply"], game["worker_supply"]),
            (counts @ self._prices).ravel(),
        )
        return np.asarray(self.kept + np.concatenate(parts))

    def _in_use(self) -> NDArray[np.intp]:
        """By kind. As recorded, a unit counts from when its training or construction begins."""
        units = self._games.units[: self._games.game["slots_used"]]
        own = units["alive"] & (units["owner"] == PLAYER)
        kinds = units["kind"][own]
        in_training = self._types["trains"][kinds[units["training"][own] > 0]]
        return np.bincount(np.concatenate([kinds, in_training]), minlength=len(self._types))
