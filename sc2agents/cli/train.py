"""The `train` command."""

from dataclasses import Field
from typing import Any

from sc2agents.cli.command import Command, Flag
from sc2agents.training.config import ALL_OPTIONS
from sc2agents.training.seed_sweeps import train_seeds
from sc2agents.training.train import train


def flag_of(option: Field[Any]) -> Flag:
    choices, limits = option.metadata["choices"], option.metadata["limits"]
    return Flag(
        type(limits[0] if limits else option.default),
        option.metadata["help"] + (f" [{'|'.join(choices)}]" if choices else ""),
    )


def _run(**options: Any) -> None:
    (train_seeds if "seeds" in options else train)(**options)


COMMAND = Command(
    "Train an agent (the default command). Flags override the map's preset.",
    {
        "run_dir": Flag(str, "The run's folder; by default a new one under runs/."),
        "resume": Flag(bool, "Continue the run in --run_dir."),
        "seeds": Flag(str, "Runs several seeds, as in 0,1,2, each into a folder of its own."),
    }
    | {name: flag_of(option) for name, option in ALL_OPTIONS.items()}
    | {"num_cpu": Flag(int, "Another name for --num_agents.")},
    _run,
)
