"""The `[team]` table, which makes a battle a task for one agent a unit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, warn
from sc2agents.sim.enums import ENEMY, NEUTRAL, PLAYER
from sc2agents.sim.scenarios import catalog
from sc2agents.sim.scenarios.actions import REWARDS
from sc2agents.sim.scenarios.names import OWNERS
from sc2agents.sim.scenarios.reading import Section
from sc2agents.sim.scenarios.triggers import Rule

_SIDES = ("agent", "enemy")


@dataclass(frozen=True)
class Team:
    """What a file says about the task of a team."""

    rosters: dict[int, tuple[int, ...]]  # By owner, the kind of each unit, in order of name.
    reverse_enemy_types: bool
    rewards: dict[str, float]  # The file's `[rewards]`. If it has any, they replace SMAC's.
    end_when_gone: frozenset[int]  # The owners whose loss ends an episode.
    own_sight: frozenset[int]  # The kinds whose sight the file sets. The others have SMAC's.
    own_range: frozenset[int]  # Likewise for the range of a weapon, or of healing.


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
    rosters = {}
    for side, owner in ("agent", PLAYER), ("enemy", ENEMY):
        spawns = [spawn for rule in rules for spawn in rule.spawns if spawn["owner"] == owner]
        kinds = [spawn["kind"] for spawn in spawns for _ in range(spawn["count"])]
        if not types["damage"][kinds].any():
            raise UsageError(
                f'A team task is a battle. Add [[groups]] with owner = "{side}" and a weapon.'
            )
        rosters[owner] = tuple(sorted(kinds, key=lambda kind: names[kind].casefold()))
    if "max_units" in file:  # Files that have it must still open.
        warn("max_units has no effect on a team, which has no unit list. Remove it.")
    endings = file.words("end_when_gone", _SIDES) if "end_when_gone" in file else _SIDES
    return Team(
        rosters=rosters,
        reverse_enemy_types=file.section("team", ["reverse_enemy_types"]).flag(
            "reverse_enemy_types"
        ),
        rewards={key: rewards.number(key, *REWARDS) for key in rewards.values},
        end_when_gone=frozenset(OWNERS[side] for side in endings),
        own_sight=_kinds_that_set(file, names, "sight"),
        own_range=_kinds_that_set(file, names, "range", "heal_range"),
    )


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
