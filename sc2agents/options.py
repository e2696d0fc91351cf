"""Dataclass fields that carry their own help and limits, so flags and Python share one check."""

from collections.abc import Iterable
from dataclasses import Field, field, fields
from typing import Any

from sc2agents.errors import UsageError, check_range, choose


def option(
    default: Any,
    help: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: Iterable[str] | None = None,
) -> Any:
    """Whole-number `limits` ask for a whole number."""
    return field(default=default, metadata={"help": help, "limits": limits, "choices": choices})


def options_of(*classes: type) -> dict[str, Field[Any]]:
    return {
        entry.name: entry for each in classes for entry in fields(each) if "help" in entry.metadata
    }


def checked(entry: Field[Any], value: Any) -> Any:
    """`value` in its canonical spelling, or an error that names what is allowed."""
    if entry.metadata["choices"]:
        return choose(entry.name, value, entry.metadata["choices"])
    if entry.metadata["limits"]:
        check_range(entry.name, value, *entry.metadata["limits"])
    elif isinstance(entry.default, bool) and not isinstance(value, bool):
        raise UsageError(f"{entry.name} must be True or False, not {value!r}.")
    return value
