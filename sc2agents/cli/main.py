"""Picks the command, and turns a user's mistake into one message."""

import errno
import gc
import logging
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from sc2agents.cli import bench, commands, doctor
from sc2agents.compat.allocator import keeping_freed_memory
from sc2agents.errors import (
    LOGGER,
    GameError,
    MissingLibraryError,
    UsageError,
    choose,
    naming_missing_libraries,
)
from sc2agents.version import VERSION

COMMANDS = {
    "train": commands.TRAIN,
    "eval": commands.EVAL,
    "watch": commands.WATCH,
    "play": commands.PLAY,
    "plot": commands.PLOT,
    "compare": commands.COMPARE,
    "export": commands.EXPORT,
    "doctor": doctor.COMMAND,
    "install_maps": commands.INSTALL_MAPS,
    "install_sim": commands.INSTALL_SIM,
    "bench": bench.COMMAND,
}
_MAIN_FLAGS = (
    "map", "env", "algorithm", "network", "backend", "teacher", "actions", "preset", "num_envs",
    "timesteps", "minutes", "seed", "run_dir", "resume", "init_from", "render", "dry_run",
)  # fmt: skip


def _table(rows: dict[str, str]) -> str:
    width, indent = min(shutil.get_terminal_size().columns, 110), max(map(len, rows), default=0) + 4
    return "\n".join(
        textwrap.fill(
            text,
            max(width, 60),
            initial_indent=f"  {name}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for name, text in rows.items()
    )


def _help(name: str | None) -> str:
    command = COMMANDS[name or "train"]
    flags = _table(
        {f"--{key}": command.flags[key].help for key in (command.flags if name else _MAIN_FLAGS)}
    )
    if name:
        usage = filter(None, ("sc2agents", name, command.operands, "[--flags]" * bool(flags)))
        return f"{' '.join(usage)}\n{command.summary}\n\n{flags}".strip()
    summaries = _table({key: each.summary for key, each in COMMANDS.items()})
    return (
        f"sc2agents [COMMAND] [--flags] [--flagfile FILE]\n\nCommands:\n{summaries}\n\n"
        f"Main flags of train:\n{flags}\n\n"
        "`sc2agents COMMAND --help` lists all of a command's flags, and --version prints ours."
    )


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Prints the library's warnings to stderr, whatever PySC2 does to the root logger."""
    handlers, propagates = LOGGER.handlers, LOGGER.propagate
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    LOGGER.handlers, LOGGER.propagate = [handler], False
    try:
        yield
    finally:
        LOGGER.handlers, LOGGER.propagate = handlers, propagates


@showing_warnings()
@keeping_freed_memory()
def main(arguments: list[str] | None = None) -> int:
    """Runs a command, and returns the exit code: 2 for a mistake in the input, 1 for a failure."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    sys.path.append(os.getcwd())  # The installed command should find a user's agent or env too.
    gc.set_threshold(100_000)  # Loading TensorFlow and tracing make millions of lasting objects.
    try:
        named = arguments and not arguments[0].startswith("-")
        name = choose("command", arguments.pop(0), COMMANDS) if named else None
        if {"-h", "--help", "--helpfull"} & set(arguments):
            print(_help(name))
        elif "--version" in arguments:
            print(f"sc2agents {VERSION}")
        else:
            command = COMMANDS[name or "train"]
            with naming_missing_libraries():
                operands, flags = command.parse(name or "train", arguments)
                command.run(*operands, **flags)
    except (UsageError, GameError, MissingLibraryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1 if isinstance(error, GameError) else 2
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"Error: the disk is full ({error}). Free some space.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
