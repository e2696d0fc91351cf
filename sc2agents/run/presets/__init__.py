"""Presets: TOML files of options, in which a table applies only to the runs that its name fits.

Every run reads exactly one of the files here, which its task picks. Those in `named` are for
`--preset`, which lies over that one, as a user's own file does.
"""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sc2agents.algorithms import ALGORITHMS
from sc2agents.errors import UsageError, choose
from sc2agents.files import read_typed_text, typed_path
from sc2agents.networks import NETWORKS
from sc2agents.options import Values
from sc2agents.run.config import checked_options
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import TEAM_MAPS

FOLDER = Path(__file__).parent
TABLES = (
    *MINI_GAMES, *TEAM_MAPS, "scenario", "economy", "drawn-teams", "large-teams", "real-map",
    "vectors", "images", "continuous", "ale", "wrapped-game", *ALGORITHMS, *NETWORKS,
    "with-teacher", "without-teacher", "own-teacher", "sim", "sc2", "orders", "fine-tuning",
    "own-network",
)  # fmt: skip
# These decide which tables fit, so no table can set them.
_DECIDING = (
    "map", "env", "algorithm", "network", "teacher", "backend", "actions", "init_from", "race",
    "opponent", "difficulty",
)  # fmt: skip
_DEEPEST = 8
_HEADER = re.compile(r"^[ \t]*\[([^\[\]\n]+)\][ \t]*(?:#.*)?\r?$", re.MULTILINE)

TablePath = tuple[str, ...]  # Such as ("sim", "ppo").


class Preset(NamedTuple):
    """A file, or one of its tables."""

    file: str
    values: Values
    tables: dict[str, "Preset"]
    headers: tuple[TablePath, ...] = ()  # A file's, from the top.

    def layers(self, fitting: set[str]) -> list[tuple[Values, str]]:
        """Returns the values that apply to a run, each with its origin. Later ones win."""
        found = sorted(self._fitting(fitting, ()), key=lambda each: self._place_of(each[0]))
        return [
            (values, f"{self.file} [{'.'.join(path)}]" if path else self.file)
            for path, values in found
        ]

    def _fitting(self, fitting: set[str], path: TablePath) -> Iterator[tuple[TablePath, Values]]:
        yield path, self.values
        for name, table in self.tables.items():
            if name in fitting:
                yield from table._fitting(fitting, (*path, name))

    def _place_of(self, path: TablePath) -> int:
        """Returns the number of the header that a table stands under, since TOML forgets it."""
        while path and path not in self.headers:
            path = path[:-1]
        return self.headers.index(path) if path else -1

    def for_run(self, fitting: set[str]) -> Values:
        """Returns the values that apply to a run with these tables."""
        return {name: values[name] for values, _ in self.layers(fitting) for name in values}


NO_PRESET = Preset("", {}, {})


def load_tuned(name: str) -> Preset:
    """Returns the preset that a task has picked."""
    return _read(FOLDER / f"{name}.toml", None)


def load_named(typed: str | Path, algorithm: str | type | None) -> Preset:
    """Returns what `--preset` names. `algorithm` may have options of its own."""
    name = str(typed).strip()
    if not name:
        return NO_PRESET
    if name.lower().endswith(".toml"):
        return _read(typed_path(name), algorithm)
    ours = [path.stem for path in sorted(FOLDER.glob("named/*.toml"))]
    stem = choose("preset", name, [*ours, "FILE.toml"])
    return _read(FOLDER / "named" / f"{stem}.toml", algorithm)


def _read(path: Path, algorithm: str | type | None) -> Preset:
    text = read_typed_text(path, "preset")
    try:
        content = tomllib.loads(text)
        preset = _parse(path.name, content, algorithm or content.get("algorithm"), depth=0)
        _check_tables(preset)
        headers = tuple(map(_table_path, _HEADER.findall(text)))
    except (ValueError, RecursionError) as error:  # UsageError is one, as is TOML's own.
        raise UsageError(f"In the preset {path}: {error}") from None
    return preset._replace(headers=headers)


def _table_path(header: str) -> TablePath:
    return tuple(choose("table", name.strip(" \t\"'"), TABLES) for name in header.split("."))


def _parse(file: str, content: Values, algorithm: str | type | None, depth: int) -> Preset:
    if depth > _DEEPEST:
        raise UsageError(f"Tables may be nested {_DEEPEST} deep at most.")
    values, tables = {}, {}
    for name, value in content.items():
        if not isinstance(value, dict):
            values[name] = value
        elif (table := choose("table", name, TABLES)) in tables:
            raise UsageError(f"The table {table} is given twice. Join the two.")
        else:
            tables[table] = _parse(file, value, algorithm, depth + 1)
    return Preset(file, checked_options(values, algorithm), tables)


def _check_tables(preset: Preset) -> None:
    in_tables = preset._replace(values={}).for_run(set(TABLES))
    if misplaced := [name for name in _DECIDING if name in in_tables]:
        raise UsageError(
            f"{misplaced[0]} decides which tables apply. Move it above the first table."
        )
    turns_imitation_off = 0 in (in_tables.get("num_scripts"), in_tables.get("imitation_weight"))
    if turns_imitation_off and "teacher" not in preset.values:
        raise UsageError("With a 0 for imitation in a table, set teacher above the tables.")
