"""The `[team]` table, which makes a battle a task for one agent a unit."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, warn
from sc2agents.sim.enums import ENEMY, NEUTRAL, PLAYER
from sc2agents.sim.scenarios import catalog
from sc2agents.sim.scenarios.actions import REWARDS
from sc2agents.sim.scenarios.names import OWNERS, Row
from sc2agents.sim.scenarios.reading import Section, shown
from sc2agents.sim.scenarios.triggers import Rule

_SIDES = ("agent", "enemy")
_KEYS = ("reverse_enemy_types", "unit_types", "capability_config", "arguments")
_DISTRIBUTIONS = ("team_gen", "start_positions", "enemy_mask")
MAX_DRAWN = 100  # Units on each side.
# SMACv2's arguments to which a file may give other defaults.
_ARGUMENTS = (
    "use_unit_ranges", "min_attack_range", "obs_own_pos", "conic_fov", "num_fov_actions",
    "fully_observable", "prob_obs_enemy", "action_mask", "blank_earlier_enemies",
)  # fmt: skip


@dataclass(frozen=True)
class Team:
    """What a file says about the task of a team."""

    # By owner:
    sizes: dict[int, int]
    kinds: dict[int, tuple[int, ...]]  # Those that it may have, in the order of their type bits.
    rosters: dict[int, tuple[int, ...]]  # Each unit's kind, in order of name. Empty if drawn.
    reverse_enemy_types: bool
    rewards: dict[str, float]  # The file's `[rewards]`. If it has any, they replace SMAC's.
    end_when_gone: frozenset[int]  # The owners whose loss ends an episode.
    own_sight: frozenset[int]  # The kinds whose sight the file sets. The others have SMAC's.
    own_range: frozenset[int]  # Likewise for the range of a weapon, or of healing.
    arguments: dict[str, Any]  # Defaults for `TeamOptions`.
    capability_config: dict[str, Any]  # How teams and places are drawn, in SMACv2's form.
    observe_teammate_types: bool = True

    @property
    def is_drawn(self) -> bool:
        """Whether each episode has teams of its own, under SMACv2's conventions."""
        return not self.rosters

    def drawn_by(self, config: Any) -> "Team":
        """Returns the task with another `capability_config`. Its distributions check their keys."""
        if not isinstance(config, Mapping):
            raise UsageError(f"capability_config must be a dict, not {shown(config)}.")
        for key in ("attack", "health"):
            if key in config:
                raise UsageError(
                    f"capability_config.{key} is not supported: of SMACv2's capabilities, only "
                    f"{', '.join(_DISTRIBUTIONS)} are. Leave it out."
                )
        section = Section(
            "capability_config", dict(config), ("n_units", "n_enemies", *_DISTRIBUTIONS)
        )
        agents = section.number("n_units", 1, MAX_DRAWN)
        sizes = {PLAYER: agents, ENEMY: section.number("n_enemies", 1, MAX_DRAWN, agents)}
        typed = section.get("team_gen", example='{"dist_type": "weighted_teams", ...}')
        for key in _DISTRIBUTIONS:
            if not isinstance(entry := section.get(key, {}), Mapping):
                raise UsageError(f"{section.name(key)} must be a dict, not {shown(entry)}.")
        teams = Section(section.name("team_gen"), dict(typed), [*map(str, typed), "observe"])
        return replace(
            self,
            sizes=sizes,
            capability_config=deepcopy(section.values),
            observe_teammate_types=teams.flag("observe", True),
        )


def read_team(
    file: Section,
    rewards: Section,
    rules: list[Rule],
    names: tuple[str, ...],
    types: NDArray[np.void],
) -> Team:
    later = [spawn for rule in rules if not rule.is_start for spawn in rule.spawns]
    if any(spawn["owner"] != NEUTRAL for spawn in later):
        raise UsageError(
            "A team task has a fixed place for each unit, so no trigger may spawn more. "
            "Start with all of them."
        )
    table = file.section("team", _KEYS)
    spawns = [spawn for rule in rules for spawn in rule.spawns]
    if "unit_types" in table:
        rosters, kinds = {}, _read_unit_types(table, spawns, names, types)
    else:
        rosters = _read_rosters(table, spawns, names, types)
        kinds = {owner: tuple(dict.fromkeys(roster)) for owner, roster in rosters.items()}
    if "max_units" in file:  # Files that have it must still open.
        warn("max_units has no effect on a team, which has no unit list. Remove it.")
    endings = file.words("end_when_gone", _SIDES) if "end_when_gone" in file else _SIDES
    team = Team(
        sizes={owner: len(rosters[owner]) if rosters else MAX_DRAWN for owner in kinds},
        kinds=kinds,
        rosters=rosters,
        reverse_enemy_types=table.flag("reverse_enemy_types"),
        rewards={key: rewards.number(key, *REWARDS) for key in rewards.values},
        end_when_gone=frozenset(OWNERS[side] for side in endings),
        own_sight=_kinds_that_set(file, names, "sight"),
        own_range=_kinds_that_set(file, names, "range", "heal_range"),
        arguments=table.section("arguments", _ARGUMENTS).values,
        capability_config={},
    )
    return team.drawn_by(table.get("capability_config")) if "capability_config" in table else team


def _read_rosters(
    table: Section, spawns: list[Row], names: tuple[str, ...], types: NDArray[np.void]
) -> dict[int, tuple[int, ...]]:
    if "capability_config" in table:
        raise UsageError("team.capability_config draws from team.unit_types. Add that key.")
    rosters = {}
    for side, owner in ("agent", PLAYER), ("enemy", ENEMY):
        own = [spawn for spawn in spawns if spawn["owner"] == owner]
        kinds = [spawn["kind"] for spawn in own for _ in range(spawn["count"])]
        if not types["damage"][kinds].any():
            raise UsageError(
                f'A team task is a battle. Add [[groups]] with owner = "{side}" and a weapon.'
            )
        rosters[owner] = tuple(sorted(kinds, key=lambda kind: names[kind].casefold()))
    return rosters


def _read_unit_types(
    table: Section, spawns: list[Row], names: tuple[str, ...], types: NDArray[np.void]
) -> dict[int, tuple[int, ...]]:
    """An agent gets a type's copy `NAME_RL` where the file has one, as on SMAC's maps."""
    if any(spawn["owner"] != NEUTRAL for spawn in spawns):
        raise UsageError("With team.unit_types, both sides are drawn. Remove their [[groups]].")
    fighting = (types["speed"] > 0) & (types["damage"] + types["heal_rate"] > 0)
    choices = [name for name in compress(names, fighting) if not name.endswith("_RL")]
    listed = table.words("unit_types", choices)
    if not listed or len({*listed}) < len(listed):
        raise UsageError("team.unit_types must list at least one type, and none twice.")
    copies = [f"{name}_RL" if f"{name}_RL" in names else name for name in listed]
    return {PLAYER: tuple(map(names.index, copies)), ENEMY: tuple(map(names.index, listed))}


def _kinds_that_set(file: Section, names: tuple[str, ...], *keys: str) -> frozenset[int]:
    """The kinds that `[units]` gives one of `keys`, directly or through `like`."""
    found: set[str] = set()
    for name, table in file.named("units", len(names)).items():
        section = Section(name, table, catalog.KEYS)
        if (
            any(key in section for key in keys)
            or section.get("like", "").strip().casefold() in found
        ):
            found.add(name.casefold())
    return frozenset(kind for kind, name in enumerate(names) if name.casefold() in found)
