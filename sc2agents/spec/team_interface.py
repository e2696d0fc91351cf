"""What a team sees and does, where each unit is an agent."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from sc2agents.spec.batches import Arrays

RECENT_ACTIONS = 4  # About a weapon's cooldown, which SMAC does not show an agent.
OWN_KEYS = ("observation", "available", "recent_actions")  # All that an agent may act on.


@dataclass(frozen=True)
class TeamInterface:
    """An action is one of SMAC's for each agent. docs/smac.md lists the values in order."""

    n_agents: int
    n_enemies: int
    n_actions: int
    observation_blocks: tuple[int, int, int, int]  # The moves, an enemy, an ally, the agent itself.
    state_blocks: tuple[int, int, int]  # An ally, an enemy, and all that follows those.
    healers: tuple[int, ...] = ()  # The agents whose actions aim at allies.
    episode_limit: int = field(default=1, compare=False)  # No weight depends on it.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TeamInterface":
        fields: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in stored.items()
        }
        return cls(**fields)

    @property
    def first_target(self) -> int:
        """The first action that aims at a unit."""
        return self.n_actions - max(self.n_enemies, self.n_agents * bool(self.healers))

    @property
    def arrays(self) -> dict[str, tuple[tuple[int, ...], Any]]:
        """Each one's shape and type in one game. `recent_actions` are newest first, -1 for none."""
        agents, enemies = self.n_agents, self.n_enemies
        observation = np.dot(self.observation_blocks, (1, enemies, agents - 1, 1))
        return {
            "observation": ((agents, int(observation)), np.float32),
            "available": ((agents, self.n_actions), np.int8),
            "recent_actions": ((agents, RECENT_ACTIONS), np.int32),
            "state": ((int(np.dot(self.state_blocks, (agents, enemies, 1))),), np.float32),
        }

    def empty_observation(self, *batch: int) -> Arrays:
        return {name: np.empty(batch + shape, kind) for name, (shape, kind) in self.arrays.items()}

    def observation_space(self) -> spaces.Dict:
        lows = {"available": 0.0, "recent_actions": -1.0}
        highs = {"available": 1.0, "recent_actions": self.n_actions - 1.0}
        return spaces.Dict(
            {
                name: spaces.Box(
                    lows.get(name, -np.inf), highs.get(name, np.inf), shape, dtype=kind
                )
                for name, (shape, kind) in self.arrays.items()
            }
        )

    def action_space(self) -> spaces.MultiDiscrete:
        return spaces.MultiDiscrete([self.n_actions] * self.n_agents)


def living(available: Any) -> Any:
    """[..., agent]. As in SMAC, the no-op is for the dead alone."""
    return available[..., 0] == 0
