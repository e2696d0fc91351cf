"""SMACv2's distributions of teams, places and enemy masks, and the table that names them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim.scenarios.reading import Section, shown
from sc2agents.sim.state import MAX_SIDE
from sc2agents.sim.teams import drawing

Config = Mapping[str, Any]
Keys = NDArray[np.uint64]  # One for each episode that is drawn.

_GIVEN_TO_ALL = ("dist_type", "env_key", "n_units", "n_enemies")


class Distribution(ABC):
    """Draws a part of each episode. `config` is its entry in `capability_config`, with the sizes.

    Each env has an instance of its own. Before each `generate` it sets `rng`, from its seed,
    `episode`, the number that it has begun so far, and `env_index`, its place in its batch.
    """

    env_key: str  # The key of `capability_config` that it is for, if it suits only one.
    rng: np.random.Generator
    episode = 0
    env_index = 0

    def __init__(self, config: Config) -> None:
        self.config, self.rng = config, np.random.default_rng()
        self.n_units, self.n_enemies = config["n_units"], config["n_enemies"]

    @abstractmethod
    def generate(self) -> dict[str, Any]:
        """Returns entries of an episode's config, such as `{"team_gen": {"ally_team": ...}}`."""


class CompiledDistribution(Distribution):
    """One that can draw for many envs in one call, so that a batch loses no time."""

    @abstractmethod
    def draw(self, keys: Keys) -> NDArray[Any]:
        """Returns a row for each key, with the agents and then the enemies."""

    @abstractmethod
    def config_of(self, row: NDArray[Any]) -> dict[str, Any]:
        """Returns one of those rows as `generate` does."""

    def generate(self) -> dict[str, Any]:
        return self.config_of(self.draw(self.rng.integers(2**64, size=1, dtype=np.uint64))[0])


def _section(config: Config, *keys: str) -> Section:
    path = f"capability_config.{config.get('env_key', '')}".rstrip(".")
    return Section(path, dict(config), (*_GIVEN_TO_ALL, *keys))


def unit_names(what: str, typed: Any) -> list[str]:
    """Returns a list of the names of unit types, in lower case."""
    if not (
        isinstance(typed, list | tuple | np.ndarray) and all(isinstance(n, str) for n in typed)
    ):
        raise UsageError(
            f'{what} must be a list such as ["marine", "medivac"], not {shown(typed)}.'
        )
    return [name.strip().lower() for name in typed]


def _read_types(section: Section) -> tuple[list[str], list[str]]:
    """Returns `unit_types`, and those of them that may not make up a whole team."""
    typed = section.get("unit_types", example='["marine", "marauder"]')
    units, what = (
        unit_names(section.name("unit_types"), typed),
        section.name("exception_unit_types"),
    )
    typed = section.get("exception_unit_types", [])
    exceptions = unit_names(what, sorted(typed) if isinstance(typed, set) else typed)
    if {*units} <= {*exceptions}:
        raise UsageError(
            f"{section.name('unit_types')} needs a type that is no exception. Add one."
        )
    return units, exceptions


def _teams(allies: list[str], enemies: list[str]) -> dict[str, Any]:
    return {"team_gen": {"ally_team": allies, "enemy_team": enemies, "id": 0}}


class WeightedTeamsDistribution(CompiledDistribution):
    """Draws each agent's type by `weights`. The enemies get the same, and more draws if more."""

    env_key = "team_gen"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        section = _section(config, "unit_types", "weights", "exception_unit_types", "observe")
        self.units, self.exceptions = _read_types(section)
        self.weights = section.get("weights", example="[0.45, 0.45, 0.1]")

    @property
    def weights(self) -> NDArray[np.float64]:
        """The chance of each of `units`. It may be set at any time."""
        return self._weights

    @weights.setter
    def weights(self, typed: Any) -> None:
        what = "capability_config.team_gen.weights"
        if not isinstance(typed, list | tuple | np.ndarray) or len(typed) != len(self.units):
            raise UsageError(f"{what} must list a number for each of {self.units}: {shown(typed)}.")
        weights = np.array([check_range(f"Each of {what}", each, 0.0, 1.0) for each in typed])
        if not np.isclose(weights.sum(), 1):
            raise UsageError(f"{what} add up to {weights.sum():g}. Make that 1.")
        if not weights[~np.isin(self.units, self.exceptions)].any():
            raise UsageError(f"{what} allow only exception_unit_types. Give another type a weight.")
        self._weights: NDArray[np.float64] = weights / weights.sum()

    def draw(self, keys: Keys) -> NDArray[np.int64]:
        """Returns indices of `units`, [key, unit]."""
        out = np.zeros((len(keys), self.n_units + self.n_enemies), np.int64)
        exceptions = np.array([name in self.exceptions for name in self.units])
        drawing.weighted_teams(keys, self._weights, exceptions, self.n_units, out)
        return out

    def config_of(self, row: NDArray[Any]) -> dict[str, Any]:
        names = [self.units[index] for index in row]
        return _teams(names[: self.n_units], names[self.n_units :])


class AllTeamsDistribution(Distribution):
    """Every mix of `unit_types` is equally likely. Both sides get the same."""

    env_key = "team_gen"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        section = _section(config, "unit_types", "exception_unit_types", "observe")
        self.units, self.exceptions = _read_types(section)
        if self.n_units != self.n_enemies:
            raise UsageError("all_teams gives both sides the same. Make n_enemies equal n_units.")

    def generate(self) -> dict[str, Any]:
        team: list[str] = []
        while {*team} <= {*self.exceptions}:
            # A mix is a way to place the units in a row with a divider between any two types.
            places = self.rng.choice(self.n_units + len(self.units) - 1, self.n_units, False)
            dividers_before = np.sort(places) - np.arange(self.n_units)
            team = [self.units[index] for index in self.rng.permutation(dividers_before)]
        return _teams(team, team)


class FixedDistribution(Distribution):
    """Gives both sides one of the teams in `items`: each in turn with `test_mode`, else any."""

    env_key = "team_gen"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        section = _section(config, "items", "test_mode", "observe")
        listed = section.items("items", 10**6, '[["marine", "medivac"], ["marine", "marine"]]')
        self.teams, self.test_mode = (
            [unit_names(*each) for each in listed],
            section.flag("test_mode"),
        )
        if not self.teams:
            raise UsageError(f"{section.name('items')} lists no team. Add one.")

    def generate(self) -> dict[str, Any]:
        # An evaluation may play only one episode in each env, so each starts at another team.
        count, turn = len(self.teams), self.env_index + self.episode
        index = turn % count if self.test_mode else self.rng.integers(count)
        self.episode += 1
        team = self.rng.permutation(self.teams[index]).tolist()
        return _teams(team, team)


class SurroundedAndReflectPositionDistribution(CompiledDistribution):
    """Reflects the agents' places with the chance `p`, and else has the enemies surround them."""

    env_key = "start_positions"
    p_threshold: float | None = None  # A subclass may fix it.

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        takes_p = self.p_threshold is None
        section = _section(config, "map_x", "map_y", *["p"] * takes_p)
        self.map_x, self.map_y = (
            section.number(key, 4.0, float(MAX_SIDE)) for key in ("map_x", "map_y")
        )
        if takes_p:
            self.p_threshold = section.number("p", 0.0, 1.0)

    def draw(self, keys: Keys) -> NDArray[np.float64]:
        """Returns places, [key, unit, (x, y)]."""
        out = np.empty((len(keys), self.n_units + self.n_enemies, 2))
        size = float(self.map_x), float(self.map_y)
        drawing.start_positions(keys, float(self.p_threshold or 0), *size, self.n_units, out)
        return out

    def config_of(self, row: NDArray[Any]) -> dict[str, Any]:
        return {
            "ally_start_positions": {"item": row[: self.n_units], "id": 0},
            "enemy_start_positions": {"item": row[self.n_units :], "id": 0},
        }


class ReflectPositionDistribution(SurroundedAndReflectPositionDistribution):
    """Puts the agents anywhere in the western half, and the enemies at their mirror images."""

    p_threshold = 1.0


class SurroundedPositionDistribution(SurroundedAndReflectPositionDistribution):
    """Puts the agents at the centre, and the enemies in up to four groups on the diagonals."""

    p_threshold = 0.0


class MaskDistribution(Distribution):
    """Withholds each enemy's health and type from each agent, for an episode.

    As in SMACv2, `mask_probability` is the chance that they are shown.
    """

    env_key = "enemy_mask"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        section = _section(config, "mask_probability")
        self.mask_probability = section.number("mask_probability", 0.0, 1.0)

    def generate(self) -> dict[str, Any]:
        mask = self.rng.random((self.n_units, self.n_enemies)) >= self.mask_probability
        return {"enemy_mask": {"item": mask.astype(int), "id": 0}}


_DISTRIBUTIONS: dict[str, Callable[[Config], Distribution]] = {
    "weighted_teams": WeightedTeamsDistribution,
    "all_teams": AllTeamsDistribution,
    "fixed": FixedDistribution,
    "surrounded_and_reflect": SurroundedAndReflectPositionDistribution,
    "reflect_position": ReflectPositionDistribution,
    "surrounded": SurroundedPositionDistribution,
    "mask": MaskDistribution,
}


def register_distribution(key: str, cls: Callable[[Config], Distribution]) -> None:
    """Makes a class of your own available as the `dist_type` `key`."""
    if not (isinstance(key, str) and isinstance(cls, type) and hasattr(cls, "generate")):
        raise UsageError("register_distribution takes a name, and a class with a generate method.")
    _DISTRIBUTIONS[key] = cls


def get_distribution(key: str) -> Callable[[Config], Distribution]:
    """Returns the class that a `dist_type` names."""
    return _DISTRIBUTIONS[choose("dist_type", key, _DISTRIBUTIONS)]
