"""Dataclass fields that carry their own help and limits, so flags and Python share one check."""

import os
import pkgutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from sc2agents.errors import UsageError, check_range, choose

Values = dict[str, Any]  # Options by name.
_HANDED: dict[str, type] = {}  # By path, since a notebook's classes cannot be imported.


def option(
    default: Any,
    help: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: Iterable[str] | None = None,
    parse: Any = None,
) -> Any:
    """Returns a config's field, with its flag's help. Whole `limits` ask for a whole number."""
    metadata = {"help": help, "limits": limits, "choices": choices, "parse": parse}
    return field(default=default, metadata=metadata)


def options_of(*classes: Any) -> dict[str, Field[Any]]:
    """Returns the fields of these dataclasses by name. The first that has one describes it."""
    found: dict[str, Field[Any]] = {}
    for entry in (entry for each in classes for entry in fields(each)):
        found.setdefault(entry.name, entry)
    return found


def checked(entry: Field[Any], value: Any) -> Any:
    """Returns `value` in its canonical spelling, or raises an error that names what is allowed."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is type(entry.default) and value == entry.default:
        return value  # A default may lie outside the limits, to mean "none".
    if parse := entry.metadata.get("parse"):
        return parse(value)
    if choices := entry.metadata.get("choices"):
        return choose(entry.name, value, choices)
    if limits := entry.metadata.get("limits"):
        return check_range(entry.name, value, *limits)
    if isinstance(entry.default, bool) and not isinstance(value, bool):
        raise UsageError(f"{entry.name} must be True or False, not {value!r}.")
    return str(value).strip() if isinstance(entry.default, str) else value


@dataclass(frozen=True)
class Options:
    """A frozen dataclass of `option` fields, which checks its values when it is made."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            object.__setattr__(self, entry.name, checked(entry, getattr(self, entry.name)))

    @classmethod
    def picked(cls, values: Mapping[str, Any]) -> Self:
        """Returns an instance with those of `values` that are its own."""
        return cls(**{name: values[name] for name in options_of(cls) if name in values})


def class_path(given: Any) -> str:
    """Returns the `module.Class` by which a later process finds the class. Text stays as it is."""
    if not isinstance(given, type):
        return str(given).strip()
    module, main = given.__module__, sys.modules["__main__"]
    if module == "__main__" and getattr(main, "__file__", None):
        script = Path(os.path.abspath(str(main.__file__))).with_suffix("")
        module = script.name
        with suppress(ValueError):
            module = ".".join(script.relative_to(Path.cwd()).parts)
    _HANDED[path := f"{module}.{given.__name__}"] = given
    return path


def name_or_path(what: str, typed: Any, names: Iterable[str]) -> str:
    """Returns one of `names`, or the `module.Class` of a user's own class."""
    text = class_path(typed)
    if not isinstance(typed, type | str):
        raise UsageError(f"{what} must be a name or a class, not {typed!r}.")
    if isinstance(names, Mapping):  # A class of ours goes by its name, which outlasts any move.
        text = {path: name for name, path in names.items()}.get(text, text)
    return text if "." in text or ":" in text else choose(what, text, [*names, "module.Class"])


def find_class(what: str, typed: str, built_in: Mapping[str, str], base: type) -> Any:
    """Returns the class of a name or a path.

    Anything but a subclass of `base` is refused, so that a stored path calls nothing else.
    """
    path = name_or_path(what, typed, built_in)
    try:
        found = _HANDED.get(path) or pkgutil.resolve_name(built_in.get(path, path))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise UsageError(
            f"Cannot import the {what} {path}: {error}. Run from the folder that holds its "
            "module, or add that to PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UsageError(f"The {what} {path} must be a subclass of sc2agents.{base.__name__}.")
    return found
