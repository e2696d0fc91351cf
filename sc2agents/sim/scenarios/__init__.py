"""The built-in scenarios, and users' variations of them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from sc2agents.errors import UsageError, check_range, choose
from sc2agents.spec.minigames import MINI_GAMES

FORMAT_VERSION = 1
MAX_FILE_BYTES = 65_536

_TIME_LIMITS = (1, 7200)
# The tables that a variation may change, with the range of their values.
_TABLES = {"units": (0, 100), "bank": (0, 30_000), "rewards": (-1000, 1000)}
_AT_LEAST_ONE = {"marines", "scvs", "shards"}
_ENEMIES = ("zerglings", "banelings", "roaches")


@dataclass(frozen=True)
class Scenario:
    name: str
    base: str  # The mini-game that it varies, or is.
    text: str  # A scenario file that gives it again. The protocol door takes this as the map.
    time_limit: int  # Game seconds.
    numbers: dict[str, int]  # Unit counts, the bank and rewards.
    layout: dict[str, Any]

    @property
    def is_variation(self) -> bool:
        return self.name != self.base

    @property
    def starting_units(self) -> int:
        return sum(self.numbers[key] for key in _built_in(self.base)["units"])


def load_scenario(name_or_path: str | Path) -> Scenario:
    """A mini-game by its name, in any letter case, or a variation by the path of its file."""
    typed = str(name_or_path).strip()
    if not typed.lower().endswith(".toml"):
        base = choose("map", typed, MINI_GAMES)
        return parse_scenario(f'format = {FORMAT_VERSION}\nbase = "{base}"\n'.encode(), base)
    path = Path(typed).expanduser()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the scenario {path}: {error.strerror}.") from None
    return parse_scenario(content, str(path))


def parse_scenario(content: bytes, source: str) -> Scenario:
    """`source` is the file that errors name, or a built-in's name."""
    try:
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"A scenario file can have at most {MAX_FILE_BYTES:,} bytes.")
        text = content.decode("utf-8-sig")
        return _vary(tomllib.loads(text), Path(source).name, text)
    except UnicodeDecodeError:
        raise UsageError(f"{source}: This is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{source}: This is not valid TOML: {error}.") from None
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None


@cache
def _built_in(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


def _vary(typed: dict[str, Any], name: str, text: str) -> Scenario:
    changes = _known_keys(typed, "key", ["format", "base", "time_limit", *_TABLES])
    if changes.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise UsageError(
            f"format is {changes['format']!r}, but this release reads format {FORMAT_VERSION}. "
            "Correct it, or upgrade sc2agents."
        )
    if "base" not in changes:
        raise UsageError(
            f'The key base is missing. Add base = "..." with one of: {", ".join(MINI_GAMES)}.'
        )
    base = choose("base", changes["base"], MINI_GAMES)
    built_in = _built_in(base)
    time_limit = changes.get("time_limit", built_in["time_limit"])
    check_range("time_limit (game seconds)", time_limit, *_TIME_LIMITS)

    numbers: dict[str, int] = {}
    for table in _TABLES:
        numbers |= _vary_table(table, built_in.get(table, {}), changes.get(table, {}), base)
    enemies = [key for key in _ENEMIES if key in numbers]
    if enemies and not any(numbers[key] for key in enemies):
        raise UsageError(f"There is no enemy. Set units.{' or units.'.join(enemies)} to 1 or more.")
    return Scenario(name, base, text, time_limit, numbers, built_in["layout"])


def _vary_table(table: str, defaults: dict[str, int], typed: Any, base: str) -> dict[str, int]:
    if typed and not defaults:
        raise UsageError(f"{base} has no [{table}]. Remove that table.")
    if not isinstance(typed, dict):
        raise UsageError(
            f"{table} must be a table, [{table}], with keys from: {', '.join(defaults)}."
        )
    changes = _known_keys(typed, f"[{table}] key", list(defaults))
    low, high = _TABLES[table]
    for key, value in changes.items():
        check_range(f"{table}.{key}", value, 1 if key in _AT_LEAST_ONE else low, high)
    return defaults | changes


def _known_keys(typed: dict[str, Any], what: str, allowed: list[str]) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for typed_key, value in typed.items():
        key = choose(what, typed_key, allowed)
        if key in known:
            raise UsageError(f"The {what} {key} is given twice. Keep one.")
        known[key] = value
    return known
