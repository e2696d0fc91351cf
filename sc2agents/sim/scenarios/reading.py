"""Reads the tables of a scenario file. Every complaint names the key."""

import re
import reprlib
import tomllib
from collections.abc import Iterable
from typing import Any

from sc2agents.errors import UsageError, check_range, choose

_REQUIRED: Any = object()
_LONGEST = 200  # Characters in a key or a name.


def read_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"This is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError("Its lists or tables are nested too deeply. Flatten them.") from None
    except ValueError:  # Python reads no integer of more than 4,300 digits.
        longest = max(re.finditer(r"[\d_]+", text), key=lambda digits: len(digits[0]))
        line = text.count("\n", 0, longest.start()) + 1
        raise UsageError(f"The number on line {line} is far too large. Correct it.") from None


def shown(value: Any) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:
        return "a number of thousands of digits"


def number(what: str, value: Any, low: float, high: float) -> Any:
    """Whole bounds ask for a whole number. Text or a list is shortened for the message."""
    if isinstance(value, str | list | dict):
        value = value[:_LONGEST] if isinstance(value, str) else shown(value)
    return check_range(what, value, low, high)


def word(what: str, value: Any, choices: Iterable[str]) -> str:
    return choose(what, value[:_LONGEST] if isinstance(value, str) else shown(value), choices)


def numbers(what: str, value: Any, form: str, low: float, high: float) -> list[Any]:
    """`form` names the parts, as in "[x, y]"."""
    if not isinstance(value, list) or len(value) != form.count(",") + 1:
        raise UsageError(f"{what} must be {form}, not {shown(value)}.")
    return [number(f"Each figure of {what}", part, low, high) for part in value]


class Section:
    """One table. Its keys match in any letter case. A name in `parameters` stands for a number."""

    def __init__(
        self, path: str, typed: Any, keys: Iterable[str], parameters: dict[str, Any] | None = None
    ) -> None:
        self.path, self.parameters, keys = path, parameters or {}, list(keys)
        if not isinstance(typed, dict):
            raise UsageError(f"{path} must be a table with keys from: {', '.join(keys)}.")
        self.values: dict[str, Any] = {}
        for typed_key, value in typed.items():
            key = word(f"{path} key".strip(), typed_key, keys)
            if key in self.values:
                raise UsageError(f"The key {self.name(key)} is given twice. Keep one.")
            self.values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def get(self, key: str, default: Any = _REQUIRED, example: str = "...") -> Any:
        if default is _REQUIRED and key not in self:
            raise UsageError(f"The key {self.name(key)} is missing. Add {key} = {example}.")
        return self.values.get(key, default)

    def number(self, key: str, low: float, high: float, default: Any = _REQUIRED) -> Any:
        if key not in self:
            return self.get(key, default, f"a number from {low:g} to {high:g}")
        value = self.values[key]
        if isinstance(value, str):
            value = self.parameters.get(value.strip().casefold(), value)
        return number(self.name(key), value, low, high)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            raise UsageError(f"{self.name(key)} must be true or false, not {shown(value)}.")
        return value

    def word(self, key: str, choices: Iterable[str], default: Any = _REQUIRED) -> str:
        choices = list(choices)
        return word(
            self.name(key), self.get(key, default, f"one of: {', '.join(choices)}"), choices
        )

    def words(self, key: str, choices: Iterable[str]) -> list[str]:
        """A list of them, or one alone."""
        typed, choices = self.get(key, []), list(choices)
        listed = typed if isinstance(typed, list) else [typed]
        return [word(self.name(key), each, choices) for each in listed]

    def items(self, key: str, most: int, example: str) -> list[tuple[str, Any]]:
        """The entries of a list with their paths, counted from 1."""
        listed = self.get(key, [])
        if not isinstance(listed, list):
            raise UsageError(f"{self.name(key)} must be a list. Write it as {example}.")
        self._check_count(key, listed, most)
        return [(f"{self.name(key)}[{index}]", each) for index, each in enumerate(listed, 1)]

    def named(self, key: str, most: int) -> dict[str, Any]:
        """A table whose keys are names that the user chooses."""
        table = self.get(key, {})
        if not isinstance(table, dict):
            raise UsageError(f"{self.name(key)} must be a table. Write it as [{self.name(key)}].")
        self._check_count(key, table, most)
        return {name_of(self.name(key), name): value for name, value in table.items()}

    def _check_count(self, key: str, entries: Any, most: int) -> None:
        if len(entries) > most:
            raise UsageError(
                f"{self.name(key)} has {len(entries):,} entries. It can have at most {most}."
            )

    def section(self, key: str, keys: Iterable[str]) -> "Section":
        return Section(self.name(key), self.get(key, {}), keys, self.parameters)


def name_of(what: str, typed: Any) -> str:
    if not (isinstance(typed, str) and re.fullmatch(r"[^\W\d][\w-]{0,39}", typed.strip())):
        raise UsageError(
            f"{what}: {shown(typed)} cannot be a name. Use one word of up to 40 letters, digits "
            "and underscores, with a letter first."
        )
    return typed.strip()
