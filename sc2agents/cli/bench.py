"""The `bench` command."""

import json as json_module
import sys

from sc2agents.cli.command import Command, Flag
from sc2agents.errors import check_range, choose


def _run(only: str | None = None, seconds: float = 3.0, json: bool = False) -> None:
    from sc2agents.cli.measurements import PARTS

    check_range("seconds", seconds, 0.01, 600.0)
    figures = {}
    only = "backends" if str(only).strip().lower() == "doors" else only  # Its first name.
    for part in [choose("part", only, PARTS)] if only is not None else PARTS:
        for name, value in PARTS[part](seconds):
            figures[name] = value
            print(
                f"{name:<72}{value:>12,.{0 if value >= 100 else 2}f}",
                file=sys.stderr if json else sys.stdout,
                flush=True,
            )
    if json:
        print(json_module.dumps(figures))


COMMAND = Command(
    "Measure the simulator and the networks on this machine.",
    {
        "only": Flag(str, "Just one part. [backends|scaling|training]"),
        "seconds": Flag(float, "Length of each measurement; 3 by default."),
        "json": Flag(bool, "Print one JSON object and nothing else."),
    },
    _run,
)
