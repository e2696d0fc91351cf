"""Presets: TOML files of options. A table's options apply only to the runs that its name fits.

Those in `defaults` are our tuning, and apply by themselves. The others are for `--preset`.
"""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sc2agents.algorithms import ALGORITHMS
from sc2agents.errors import UsageError, choose
from sc2agents.experiment.options import Values
from sc2agents.files import read_typed_text, typed_path
from sc2agents.networks import NETWORKS
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_MAPS

FOLDER = Path(__file__).parent
TABLES = (
    *MINI_GAMES, *SMAC_MAPS, "scenario", "real-map", *ALGORITHMS, *NETWORKS, "with-teacher",
    "without-teacher", "sim", "sc2", "vectors", "images", "continuous", "ale",
)  # fmt: skip
_CHOOSE_TABLES = (
    "map",
    "env",
    "algorithm",
    "network",
    "teacher",
    "backend",
    "actions",
    "init_from",
    "race",
    "opponent",
    "difficulty",
)
_COUNT_AS_A_SWITCH = ("num_scripts", "imitation_weight")
_DEEPEST = 8


class Preset(NamedTuple):
    options: Values
    tables: dict[str, "Preset"]

    def for_run(self, fitting: set[str]) -> Values:
        values = dict(self.options)
        for name, table in self.tables.items():
            values |= table.for_run(fitting) if name in fitting else {}
        return values


def _parsed(content: Values, check: Callable[[Values], Values], depth: int = 0) -> Preset:
    if depth > _DEEPEST:
        raise UsageError(f"Tables may be nested {_DEEPEST} deep at most.")
    tables = {name: value for name, value in content.items() if isinstance(value, dict)}
    return Preset(
        check({name: value for name, value in content.items() if name not in tables}),
        {
            choose("table", name, TABLES): _parsed(table, check, depth + 1)
            for name, table in tables.items()
        },
    )


def merged(files: Iterable[str], fitting: set[str]) -> Values:
    values = Values()
    for name in files:
        content = tomllib.loads((FOLDER / "defaults" / f"{name}.toml").read_text("utf-8"))
        values |= _parsed(content, dict).for_run(fitting)
    return values


def load(typed: str | Path, check: Callable[[Values, Any], Values], algorithm: Any) -> Preset:
    """One of ours by its name, or a user's file. `check` takes options and their algorithm."""
    if not (name := str(typed).strip()):
        return Preset({}, {})
    if name.lower().endswith(".toml"):
        path = typed_path(name)
    else:
        ours = [each.stem for each in sorted(FOLDER.glob("*.toml"))]
        path = FOLDER / f"{choose('preset', name, [*ours, 'FILE.toml'])}.toml"
    text = read_typed_text(path, "preset")
    try:
        content = tomllib.loads(text)
        algorithm = algorithm or content.get("algorithm")
        preset = _parsed(content, lambda values: check(values, algorithm))
        within = Preset({}, preset.tables).for_run(set(TABLES))
        for key in within.keys() & _CHOOSE_TABLES:
            raise UsageError(f"{key} decides which tables apply. Move it above the first table.")
        if "teacher" not in preset.options and 0 in map(within.get, _COUNT_AS_A_SWITCH):
            raise UsageError("With a 0 for imitation in a table, set teacher above the tables.")
    except (ValueError, RecursionError) as error:  # UsageError is one, as is TOML's own.
        raise UsageError(f"In the preset {path}: {error}") from None
    return preset
