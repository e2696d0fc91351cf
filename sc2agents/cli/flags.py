"""Turns a command's arguments into keyword values, with absl."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from absl import flags

from sc2agents.errors import UsageError, choose
from sc2agents.files import read_typed_text, typed_path

_MAX_NESTED_FLAG_FILES = 16
_LONGEST_LINE = 10_000
# A flag, its value or both, up to the next flag or a comment. Backslashes are plain, as in paths.
_ITEM = re.compile(
    r"""(?: (?P<flag>--?[A-Za-z][\w-]*) (?=[\s=]|$) )?+
    (?: (?: \s*+=\s*+(?!\#\s) | \s*+(?!--?[A-Za-z]|\#|$) )
        (?: (?P<quoted>"[^"]*"|'[^']*') | (?P<plain>(?!["']).*?) ) )?
    (?= \s++(?:--?[A-Za-z]|\#) | $ )""",
    re.VERBOSE,
)


class _WholeNumber(flags.IntegerParser):  # type: ignore[misc]
    """Also in the form 1e6."""

    def convert(self, argument: Any) -> int:
        if isinstance(argument, str) and re.search(r"\d[.e]", argument, re.IGNORECASE):
            argument = int(float(argument)) if float(argument).is_integer() else argument
        return int(super().convert(argument))


_DEFINE = {
    bool: flags.DEFINE_bool,
    int: partial(flags.DEFINE, _WholeNumber()),
    float: flags.DEFINE_float,
}


class Flag(NamedTuple):
    """A flag's type and its help."""

    type: type
    help: str


@dataclass(frozen=True)
class Command:
    """A command: its flags, and the function that does its work."""

    summary: str
    flags: dict[str, Flag]
    run: Callable[..., None]  # Gets only the flags that were given.
    operands: str = ""  # What it needs besides flags, as its help shows that.
    more_flags: Callable[[list[str]], dict[str, Flag]] | None = None  # Given the arguments.

    def parse(self, name: str, arguments: list[str]) -> tuple[list[str], dict[str, Any]]:
        """Returns the operands, and the flags that were given."""
        # Flags of our own: PySC2 and TensorFlow define dozens more on absl's global ones.
        values = flags.FlagValues()
        values.set_gnu_getopt()  # Flags may follow operands.
        arguments = list(_with_flag_files(arguments, _MAX_NESTED_FLAG_FILES))
        known = self.flags | (self.more_flags(arguments) if self.more_flags else {})
        for flag_name, flag in known.items():
            _DEFINE.get(flag.type, flags.DEFINE_string)(
                flag_name, None, flag.help, flag_values=values
            )
        try:
            _, *stray = values([name, *arguments])
        except flags.UnrecognizedFlagError as error:
            choose(f"{name} flag", f"--{error.flagname}", [f"--{each}" for each in known])
            raise UsageError(f"Write --{error.flagname} in lower case.") from None
        except flags.Error as error:
            raise UsageError(f"{str(error)[:300]}. See `sc2agents {name} --help`.") from None
        if self.operands and not stray:
            raise UsageError(f"Say what to {name}: sc2agents {name} {self.operands}")
        if stray and not self.operands:
            raise UsageError(
                f"Unexpected argument {stray[0]!r}. Flags look like --map MoveToBeacon, "
                "and switches like --resume, --noar or --ar=False."
            )
        return stray, {key: values[key].value for key in known if values[key].present}


def _with_flag_files(arguments: list[str], depth: int) -> Iterator[str]:
    """absl's own reader trips over a byte-order mark, indents, quotes and `--flag value`."""
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
        elif depth:
            path = typed_path(value if equals else next(remaining, ""))
            yield from _with_flag_files(list(_read_flag_file(path)), depth - 1)
        else:
            raise UsageError("The flag files include one another in a circle.")


def _read_flag_file(path: Path) -> Iterator[str]:
    for number, whole_line in enumerate(read_typed_text(path, "flag file").splitlines(), 1):
        line = whole_line.strip()
        if len(line) > _LONGEST_LINE:
            raise UsageError(f"In {path}, line {number} is over {_LONGEST_LINE:,} characters long.")
        while line and not line.startswith(("#", "//")):
            if not (item := _ITEM.match(line)):
                raise UsageError(
                    f"In {path}, line {number}, put one pair of quotes around the whole value: "
                    f"{line[:80]}"
                )
            value = item["quoted"][1:-1] if item["quoted"] else item["plain"]
            yield "=".join(part for part in (item["flag"], value) if part is not None)
            line = line[item.end() :].lstrip()
