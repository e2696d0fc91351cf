"""The `train` command."""

from dataclasses import Field
from itertools import pairwise
from typing import Any

from sc2agents.cli.command import Command, Flag
from sc2agents.experiment.options import ALL_OPTIONS
from sc2agents.experiment.resolving import known_options
from sc2agents.experiment.seeds import train_seeds
from sc2agents.experiment.train import train


def flag_of(option: Field[Any]) -> Flag:
    choices, limits = option.metadata.get("choices"), option.metadata.get("limits")
    return Flag(
        type(limits[0] if limits else option.default),
        option.metadata.get("help", "") + (f" [{'|'.join(choices)}]" if choices else ""),
    )


def _own_flags(arguments: list[str]) -> dict[str, Flag]:
    """The fields that a user's own algorithm adds to its config."""
    words = [word for each in arguments for word in each.split("=", 1)]
    named = [value for flag, value in pairwise(words) if flag == "--algorithm"]
    known = known_options(named[-1] if named else None)
    return {name: flag_of(known[name]) for name in known if name not in ALL_OPTIONS}


def _run(**options: Any) -> None:
    (train_seeds if "seeds" in options else train)(**options)


COMMAND = Command(
    "Train an agent (the default command). Flags override the presets.",
    {
        "run_dir": Flag(str, "The run's folder; by default a new one under runs/."),
        "resume": Flag(bool, "Continue the run in --run_dir."),
        "seeds": Flag(str, "Runs several seeds, as in 0,1,2, each into a folder of its own."),
        "preset": Flag(
            str, "Options over the map's own and under typed flags. [sc2le|pymarl|FILE.toml]"
        ),
    }
    | {name: flag_of(option) for name, option in ALL_OPTIONS.items()}
    | {
        "num_cpu": Flag(int, "Another name for --num_agents."),
        "script": Flag(str, "Another name for --teacher module.Class."),
    },
    _run,
    more_flags=_own_flags,
)
