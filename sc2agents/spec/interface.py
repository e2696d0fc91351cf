"""What an agent sees and may do, for each kind of task.

A checkpoint stores its interface, and so plays the same on either game.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pysc2.lib import features

from sc2agents.spec.actions import ActionLayout
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.orders import ArrayShapes, OrderLayout

ALL_SCREEN_LAYERS: tuple[str, ...] = features.ScreenFeatures._fields
ALL_MINIMAP_LAYERS: tuple[str, ...] = features.MinimapFeatures._fields
BUILD_QUEUE_ROWS = 5
_FARTHEST = 1024  # World units from the screen's centre: beyond any map.

# The arrays named by `Interface.observation_space`, usually behind a leading batch axis.
Observation = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Interface:
    """What one agent on a map sees and may do."""

    screen_size: Size
    minimap_size: Size
    screen_layers: tuple[str, ...]
    minimap_layers: tuple[str, ...]
    functions: tuple[int, ...]  # PySC2's ids.
    unit_types: tuple[int, ...]  # The type ids that networks tell apart.
    max_units: int  # Rows of `units` and `selection`. Spare rows are zero; further units are cut.
    step_mul: int
    episode_loops: int  # The map's time limit, by which networks scale the clock.
    order_steps: int = 0  # The fewest steps that an order lasts; 0 where an action is a function.

    @cached_property
    def actions(self) -> ActionLayout:
        """The columns of an action that is one of PySC2's functions."""
        return ActionLayout(self.functions, self.screen_size, self.minimap_size)

    @cached_property
    def orders(self) -> OrderLayout | None:
        """The columns of an order, or None. With orders, `actions` is what carries them out."""
        fogged = self.minimap_size if "visibility_map" in self.minimap_layers else None
        return OrderLayout(self.functions, self.max_units, fogged) if self.order_steps else None

    @property
    def most_order_steps(self) -> int:
        """The most steps that an order lasts, or 0. A select and a command take two."""
        return self.order_steps and max(self.order_steps, 2)

    @property
    def screen_area(self) -> NDArray[np.float32]:
        """The screen's top left and bottom right corners, [2, (x, y)], as orders give places."""
        half = np.array(self.screen_size, np.float32) / self.screen_size.width * CAMERA_WIDTH / 2
        return np.stack([-half, half])

    @property
    def in_functions(self) -> "Interface":
        """The interface of the game itself, which knows no orders."""
        return replace(self, order_steps=0)

    @cached_property
    def arrays(self) -> ArrayShapes:
        """The shape and type of each array in one env's observation."""
        return {
            "screen": ((len(self.screen_layers), *self.screen_size.shape), np.int16),
            "minimap": ((len(self.minimap_layers), *self.minimap_size.shape), np.int16),
            "player": ((len(features.Player),), np.int32),
            "game_loop": ((1,), np.int32),
            "control_groups": ((10, 2), np.int16),
            "selection": ((self.max_units, len(features.UnitLayer)), np.int16),
            "build_queue": ((BUILD_QUEUE_ROWS, len(features.UnitLayer)), np.int16),
            "units": ((self.max_units, len(features.FeatureUnit)), np.int16),
            "last_function": ((1,), np.int32),
            "available": ((len(self.functions),), np.int8),
            **(self.orders.arrays if self.orders else {}),
        }

    def empty_observation(self, *batch: int) -> Observation:
        """Returns uninitialised arrays for an observation, behind the `batch` axes."""
        return {key: np.empty(batch + shape, dtype) for key, (shape, dtype) in self.arrays.items()}

    def observation_space(self) -> spaces.Space[Any]:
        """Returns one env's space of observations."""

        def space(key: str, shape: tuple[int, ...], dtype: Any) -> spaces.Space[Any]:
            if dtype is np.int8:
                return spaces.MultiBinary(shape[0] if key == "available" else shape)
            if dtype is np.float32:
                return spaces.Box(-_FARTHEST, _FARTHEST, shape, dtype)
            # The real game lists units that only overlap the screen's edge, at negative pixels.
            low = np.iinfo(dtype).min if key == "units" else 0
            return spaces.Box(low, np.iinfo(dtype).max, shape, dtype)

        return spaces.Dict({key: space(key, *array) for key, array in self.arrays.items()})

    def action_space(self) -> spaces.Space[Any]:
        """Returns one env's space of actions."""
        return spaces.MultiDiscrete((self.orders or self.actions).sizes)


@dataclass(frozen=True)
class GymInterface:
    """What a network sees and does in a Gymnasium env.

    An action is one row: an index for each of `choices`, or else `controls` numbers.
    """

    shape: tuple[int, ...]  # A vector of floats, or [row, column, channel] of bytes.
    choices: tuple[int, ...]
    controls: int

    @property
    def is_image(self) -> bool:
        """Whether observations are images and not vectors."""
        return len(self.shape) == 3

    def empty_observation(self, *batch: int) -> NDArray[Any]:
        """Returns an uninitialised observation, behind the `batch` axes."""
        return np.empty(batch + self.shape, np.uint8 if self.is_image else np.float32)

    def observation_space(self) -> spaces.Space[Any]:
        """Returns one env's space of observations."""
        if self.is_image:
            return spaces.Box(0, 255, self.shape, np.uint8)
        return spaces.Box(-np.inf, np.inf, self.shape)

    def action_space(self) -> spaces.Space[Any]:
        """Returns one env's space of actions."""
        if self.choices:
            return spaces.MultiDiscrete(list(self.choices))
        return spaces.Box(-np.inf, np.inf, (self.controls,))


RECENT_ACTIONS = 4  # About a weapon's cooldown, which SMAC does not show an agent.
OWN_KEYS = ("observation", "available", "recent_actions")  # All that an agent may act on.


@dataclass(frozen=True)
class TeamInterface:
    """What a team sees and does, where each unit is an agent.

    An action is one of SMAC's for each agent. docs/smac.md lists the observed values in order.
    """

    n_agents: int
    n_enemies: int
    n_actions: int
    observation_blocks: tuple[int, int, int, int]  # The moves, an enemy, an ally, the agent itself.
    state_blocks: tuple[int, int, int]  # An ally, an enemy, and all that follows those.
    healers: tuple[int, ...] = ()  # The agents whose actions aim at allies.
    episode_limit: int = field(default=1, compare=False)  # No weight depends on it.
    is_drawn: bool = False  # Each episode has other units, so an agent's number means nothing.
    # Then any agent may be a healer, and one of these of its own values is 1.
    healer_bits: tuple[int, ...] = ()

    def differs_only_in_size(self, other: object) -> bool:
        """Whether both draw teams, of any sizes, whose units see and do the same."""

        def of_a_unit(team: TeamInterface) -> tuple[object, ...]:
            return team.is_drawn, team.observation_blocks, team.first_target, team.healer_bits

        is_alike = isinstance(other, TeamInterface) and of_a_unit(other) == of_a_unit(self)
        return self.is_drawn and is_alike

    @property
    def has_healers(self) -> bool:
        """Whether some agent's actions may aim at allies."""
        return bool(self.healers or self.healer_bits)

    @property
    def first_target(self) -> int:
        """The first action that aims at a unit."""
        return self.n_actions - max(self.n_enemies, self.n_agents * self.has_healers)

    @property
    def arrays(self) -> dict[str, tuple[tuple[int, ...], Any]]:
        """Each array's shape and type in one env. `recent_actions`: newest first, -1 for none."""
        agents, enemies = self.n_agents, self.n_enemies
        observation = np.dot(self.observation_blocks, (1, enemies, agents - 1, 1))
        return {
            "observation": ((agents, int(observation)), np.float32),
            "available": ((agents, self.n_actions), np.int8),
            "recent_actions": ((agents, RECENT_ACTIONS), np.int32),
            "state": ((int(np.dot(self.state_blocks, (agents, enemies, 1))),), np.float32),
        }

    def empty_observation(self, *batch: int) -> Arrays:
        """Returns uninitialised arrays for an observation, behind the `batch` axes."""
        return {name: np.empty(batch + shape, kind) for name, (shape, kind) in self.arrays.items()}

    def observation_space(self) -> spaces.Dict:
        """Returns one env's space of observations."""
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
        """Returns one env's space of actions."""
        return spaces.MultiDiscrete([self.n_actions] * self.n_agents)


def living(available: Any) -> Any:
    """Returns which agents are alive, [..., agent], from `available`, [..., agent, action].

    As in SMAC, the no-op is for the dead alone.
    """
    return available[..., 0] == 0


AnyInterface = Interface | GymInterface | TeamInterface


def interface_from_json(stored: dict[str, Any]) -> AnyInterface:
    """Undoes `dataclasses.asdict` of any interface, after a trip through JSON."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    if "shape" in values:
        return GymInterface(**values)
    if "n_agents" in values:
        return TeamInterface(**values)
    for name in ("screen_size", "minimap_size"):
        values[name] = Size(*values[name])
    return Interface(**values)
