"""SMAC's `heuristic_ai`: each agent keeps to the enemy that was nearest when it needed one."""

from typing import Any

import numpy as np

from sc2agents.envs.teams.team import Team
from sc2agents.sim.teams.tables import FIRST_MOVE, MOVES, NO_OP


class Heuristic:
    """Chooses a team's actions as SMAC's `heuristic_ai` does, for one episode."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._targets: dict[int, int] = {}

    def action_of(self, agent: int, mask: list[int] | None) -> int:
        """Given a `mask`, it walks to a target that is not on offer. Else it orders the attack."""
        team = self._team
        fighters = team.arrays.fighters[0]
        unit = fighters[agent]
        others = fighters[: team.n_agents] if unit["heals"] else fighters[team.n_agents :]
        right, up = (others[axis].astype(float) - unit[axis] for axis in "xy")
        suits = self._suits(unit, others)
        if agent not in self._targets or not suits[self._targets[agent]]:
            if not suits.any():
                self._targets.pop(agent, None)
                return NO_OP
            self._targets[agent] = int(np.where(suits, np.hypot(right, up), np.inf).argmin())
        target = self._targets[agent]
        if mask is None or mask[team.first_target + target]:
            return team.first_target + target
        x, y = right[target], up[target]
        way = (1 if x > 0 else -1, 0) if abs(x) > abs(y) else (0, 1 if y > 0 else -1)
        return FIRST_MOVE + MOVES.index(way)

    def _suits(self, unit: Any, others: Any) -> Any:
        alive = others["health"] > 0
        if unit["heals"]:
            return alive & ~others["heals"] & (others["health"] < others["full_health"])
        return alive  # As in SMAC, even a flier that it cannot hit.
