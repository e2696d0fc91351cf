"""Draws the units that each episode begins with, and their places, as `capability_config` says."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.teams.distributions import (
    AllTeamsDistribution,
    CompiledDistribution,
    Config,
    Distribution,
    FixedDistribution,
    WeightedTeamsDistribution,
    get_distribution,
    unit_names,
)
from sc2agents.envs.teams.team import Team
from sc2agents.errors import UsageError, choose
from sc2agents.sim.scenarios.reading import shown

# The keys of `capability_config` that name a distribution, with what each must generate.
_ENTRIES = {
    "team_gen": ("team_gen",),
    "start_positions": ("ally_start_positions", "enemy_start_positions"),
    "enemy_mask": ("enemy_mask",),
}
_FARTHEST = 1e4  # As over the protocol. A place beyond the map is moved to its edge.


class Lineups:
    """Fills in a team's `lineups` and `enemy_masks`, from the key that each env has reached."""

    def __init__(self, team: Team) -> None:
        self._team = team
        # By the name of a type: its kind for an agent, and for an enemy.
        pairs = zip(*team.kinds, strict=True)
        self._kinds = {team.type_name(pair[1]).lower(): pair for pair in pairs}
        self._is_enemy = np.repeat([0, 1], [team.n_agents, team.n_enemies])
        self._configs = {
            name: self._config_of(name) for name in _ENTRIES if name in team.capability_config
        }
        first = {name: self._make(name) for name in self._configs}
        self.distributions = [first]  # For each env. Compiled ones keep no state, and are shared.
        own = [name for name, each in first.items() if not _is_compiled(each)]
        for _ in team.arrays.reports[1:]:
            self.distributions.append(first | {name: self._make(name) for name in own})
        self.given: Config | None = None  # An episode's config, to use in place of any draw.
        self._check_types(first["team_gen"])

    def _config_of(self, name: str) -> Config:
        team, config = self._team, self._team.capability_config[name]
        if "dist_type" not in config:
            raise UsageError(f"capability_config.{name} names no distribution. Add a dist_type.")
        sizes = {"n_units": team.n_agents, "n_enemies": team.n_enemies}
        for key, size in sizes.items():
            if config.get(key, size) != size:
                raise UsageError(
                    f"capability_config.{name}.{key} is {shown(config[key])}, but "
                    f"capability_config.{key} is {size}. Give only the second."
                )
        if name == "start_positions":
            sizes |= dict(zip(("map_x", "map_y"), team.scenario.size, strict=True))
        return {**sizes, **config, "env_key": name}

    def _make(self, name: str) -> Distribution:
        config = self._configs[name]
        cls = get_distribution(config["dist_type"])
        if (suited := getattr(cls, "env_key", name)) != name:
            raise UsageError(
                f"The dist_type {config['dist_type']} is for {suited}, not {name}. Choose another."
            )
        return cls(deepcopy(config))

    def _check_types(self, teams: Distribution) -> None:
        """Finds a wrong type or size now, and not in whichever episode first draws it."""
        what = "capability_config.team_gen"
        if type(teams) is FixedDistribution:
            for names in teams.teams:
                self._read_teams(what, {"ally_team": names, "enemy_team": names})
        elif type(teams) is WeightedTeamsDistribution or type(teams) is AllTeamsDistribution:
            self._kinds_of([*teams.units, *teams.exceptions])

    def draw(self, envs: NDArray[np.intp]) -> None:
        """Draws the next episode of those envs."""
        if len(envs) == 0:
            return
        arrays, (width, height) = self._team.arrays, self._team.scenario.size
        arrays.enemy_masks[envs] = False
        if self.given is not None or "start_positions" not in self._configs:
            arrays.lineups["x"][envs] = width * (0.25 + 0.5 * self._is_enemy)
            arrays.lineups["y"][envs] = height / 2
        if self.given is not None:
            self._write(envs, "episode_config", self.given, _ENTRIES["team_gen"])
            return
        keys = arrays.reports["key"][envs]
        for name, first in self.distributions[0].items():
            if not _is_compiled(first):
                for env in envs:
                    self._generate(env, name)
            elif isinstance(first, WeightedTeamsDistribution):
                kinds = self._kinds_of(first.units)[first.draw(keys), self._is_enemy]
                arrays.lineups["kind"][envs] = kinds
            else:
                assert isinstance(first, CompiledDistribution)
                places = first.draw(keys)
                arrays.lineups["x"][envs] = places[..., 0]
                arrays.lineups["y"][envs] = places[..., 1]

    def _generate(self, env: int, name: str) -> None:
        distribution, report = self.distributions[env][name], self._team.arrays.reports[env]
        if isinstance(getattr(distribution, "rng", None), np.random.Generator | None):
            distribution.rng = np.random.default_rng([int(report["key"]), *name.encode()])
        if isinstance(distribution, Distribution):
            distribution.episode, distribution.env_index = int(report["episodes"]), int(env)
        what = f"The result of {type(distribution).__name__}.generate()"
        self._write(env, what, distribution.generate(), _ENTRIES[name])

    def _write(self, envs: Any, what: str, config: Any, required: tuple[str, ...]) -> None:
        """Takes an episode's config, in SMACv2's form."""
        if not (isinstance(config, Mapping) and all(key in config for key in required)):
            raise UsageError(
                f"{what} must be a dict with {' and '.join(required)}: {shown(config)}."
            )
        team, arrays = self._team, self._team.arrays
        for typed, entry in config.items():
            key = choose(f"key in {what[0].lower()}{what[1:]}", typed, chain(*_ENTRIES.values()))
            if key == "team_gen":
                arrays.lineups["kind"][envs] = self._read_teams(what, entry)
            elif key == "enemy_mask":
                shape = team.n_agents, team.n_enemies
                arrays.enemy_masks[envs] = _read_item(what, key, entry, shape)
            else:
                is_placed = self._is_enemy == (key == "enemy_start_positions")
                places = _read_item(what, key, entry, (int(is_placed.sum()), 2))
                arrays.lineups["x"][envs, is_placed] = places[:, 0]
                arrays.lineups["y"][envs, is_placed] = places[:, 1]

    def _read_teams(self, what: str, entry: Any) -> NDArray[np.int64]:
        """Returns the kind of each agent, and then of each enemy."""
        names, team = [], self._team
        for key, size in ("ally_team", team.n_agents), ("enemy_team", team.n_enemies):
            typed = entry.get(key) if isinstance(entry, Mapping) else None
            names += (listed := unit_names(f"{what}: {key}", typed))
            if len(listed) != size:
                raise UsageError(
                    f"{what}: {key} has {len(listed)} units, but capability_config gives that "
                    f"side {size}. Make them agree."
                )
        return np.asarray(self._kinds_of(names)[range(len(names)), self._is_enemy])

    def _kinds_of(self, names: list[str]) -> NDArray[np.int64]:
        """Returns [name, (as an agent, as an enemy)]."""
        what, kinds = f"unit type on {self._team.scenario.name}:", self._kinds
        return np.array([kinds.get(name) or kinds[choose(what, name, kinds)] for name in names])


def _is_compiled(distribution: Distribution) -> bool:
    """False for a subclass with a `generate` of its own."""
    return type(distribution).generate is CompiledDistribution.generate


def _read_item(what: str, key: str, entry: Any, shape: tuple[int, int]) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError, LookupError):
        item = np.array(entry["item"], float)
        if item.shape == shape and (np.abs(item) <= _FARTHEST).all():
            return item
    raise UsageError(
        f'{what}: {key} must be {{"item": ...}} with finite numbers of the shape {shape}, '
        f"not {shown(entry)}."
    )
