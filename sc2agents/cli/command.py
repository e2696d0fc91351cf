"""Turns a command's arguments into keyword values, with absl."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from absl import flags

from sc2agents.errors import UsageError, choose

_MAX_FLAG_FILE_BYTES = 2**20
_MAX_NESTED_FLAG_FILES = 16
_DEFINE = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


class Flag(NamedTuple):
    type: type
    help: str


@dataclass(frozen=True)
class Command:
    summary: str
    flags: dict[str, Flag]
    run: Callable[..., None]  # Gets only the flags that were given.
    operands: str = ""  # What it needs besides flags, as its help shows that.

    def parse(self, name: str, arguments: list[str]) -> tuple[list[str], dict[str, Any]]:
        # Flags of our own: PySC2 and TensorFlow define dozens more on absl's global ones.
        values = flags.FlagValues()
        values.set_gnu_getopt()  # Flags may follow operands.
        for flag_name, flag in self.flags.items():
            _DEFINE[flag.type](flag_name, None, flag.help, flag_values=values)
        try:
            _, *stray = values([name, *_with_flag_files(arguments, _MAX_NESTED_FLAG_FILES)])
        except flags.UnrecognizedFlagError as error:
            choose(f"{name} flag", f"--{error.flagname}", [f"--{known}" for known in self.flags])
            raise UsageError(f"Write --{error.flagname} in lower case.") from None
        except flags.Error as error:
            raise UsageError(f"{error}. See `sc2agents {name} --help`.") from None
        if self.operands and not stray:
            raise UsageError(f"Say what to {name}: sc2agents {name} {self.operands}")
        if stray and not self.operands:
            raise UsageError(
                f"Unexpected argument {stray[0]!r}. Flags look like --map MoveToBeacon, "
                "and switches like --resume, --noar or --ar=False."
            )
        return stray, {key: values[key].value for key in self.flags if values[key].present}


def output_path(typed: str, suffixes: tuple[str, ...]) -> Path:
    path = Path(typed.strip()).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"out must end in {' or '.join(suffixes)}, not {typed!r}.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}. Create it, or choose another --out.")
    return path


def _with_flag_files(arguments: list[str], depth: int) -> Iterator[str]:
    """absl's own reader trips over a byte-order mark, indents, and `--flag value` on one line."""
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
        elif depth:
            yield from _with_flag_files(
                _read_flag_file(value if equals else next(remaining, "")), depth - 1
            )
        else:
            raise UsageError("The flag files include one another in a circle.")


def _read_flag_file(typed: str) -> list[str]:
    try:
        with Path(typed).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FLAG_FILE_BYTES + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the flag file {typed!r} as UTF-8 text: {error}.") from None
    if len(text) > _MAX_FLAG_FILE_BYTES:
        raise UsageError(
            f"The flag file {typed!r} has more than {_MAX_FLAG_FILE_BYTES:,} characters."
        )
    lines = [line.strip() for line in text.splitlines()]
    return [
        re.sub(r"^([\w-]+)(\s*=\s*|\s+)", r"\1=", line)
        for line in lines
        if line and not line.startswith(("#", "//"))
    ]
