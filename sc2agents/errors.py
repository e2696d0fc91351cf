"""The errors that users are meant to see, and the checks that word them alike."""

import difflib
import importlib.util
import logging
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

LOGGER = logging.getLogger("sc2agents")
_FOR_LEARNING = '"tensorflow>=2.18,<2.23" tensorboard rich scipy'
# What the light install leaves out, with what to give pip for it.
_LEFT_OUT = dict.fromkeys(("tensorflow", "keras", "tensorboard", "rich"), _FOR_LEARNING) | {
    "matplotlib": "matplotlib scipy",
    "scipy": "scipy",
    "pygame": "pygame",
    "pysc2": "--no-deps pysc2==4.0.0",
}


class UsageError(ValueError):
    """Input that the user can correct. The message names the cause and the fix."""


class GameError(RuntimeError):
    """A game, or the process that runs it, failed."""


class LaunchError(GameError):
    """A game would not start, however often it was tried."""


class MissingLibraryError(ModuleNotFoundError):
    """A library that the light install leaves out is needed. The message says how to get it."""


@contextmanager
def naming_missing_libraries() -> Iterator[None]:
    """Turns the failed import of such a library into a `MissingLibraryError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _LEFT_OUT:
            raise
        advice = f"Run: pip install {_LEFT_OUT[error.name]}"
        raise MissingLibraryError(
            f"This needs {error.name}, which is not installed. {advice}", name=error.name
        ) from None


@naming_missing_libraries()
def require(library: str) -> None:
    """Raises a `MissingLibraryError` if the library is not installed. It imports nothing."""
    if not importlib.util.find_spec(library):
        raise ModuleNotFoundError(name=library)


def warn(message: str) -> None:
    """Logs a warning under `sc2agents`. Unless a program handles those, it goes to stderr."""
    LOGGER.warning(message)


def choose(what: str, typed: str, choices: Iterable[str]) -> str:
    """Returns the choice that `typed` names, whatever its letter case or surrounding spaces."""
    by_key = {choice.casefold(): choice for choice in choices}
    key = str(typed).strip().casefold()
    if key in by_key:
        return by_key[key]
    near = difflib.get_close_matches(key[:100], by_key, n=1)
    hint = f" Did you mean {by_key[near[0]]}?" if near else ""
    raise UsageError(f"Unknown {what} {typed!r}.{hint} Choose from: {', '.join(by_key.values())}.")


def check_range(what: str, value: Any, low: float, high: float) -> Any:
    """Returns `value` as a plain number in `low..high`.

    Whole bounds ask for a whole one, such as 1e6.
    """
    whole = isinstance(low, int) and isinstance(high, int)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and not (whole and value % 1):
        return int(value) if whole else float(value)
    bounds = (
        f"whole number from {low:,} to {high:,}" if whole else f"number from {low:g} to {high:g}"
    )
    too_long = isinstance(value, int) and abs(value) > 10**30  # Python may refuse to print it.
    raise UsageError(
        f"{what} must be a {bounds}, not {'one so long' if too_long else repr(value)}."
    )
