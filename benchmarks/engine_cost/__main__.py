"""`python -m benchmarks.engine_cost OTHER_CHECKOUT [steps] [armies] [compiling]`

Measures this checkout's simulator and another's in turns, in CPU time on one core, and rewrites
the tables in docs/simulator.md. `compiling` takes a few minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import sc2agents.compat  # noqa: F401

# isort: split
from benchmarks.engine_cost import armies
from benchmarks.records import ROOT, Results, write_table
from sc2agents.spec.minigames import MINI_GAMES

ROUNDS = 5  # The median counts.
ARMIES = (10, 20, 50, 100)
RANGES = (20, 5)  # Of the Marines' weapon: one that needs no walking, and their own.
_COMPILE = "from sc2agents.sim.warm_up import compile_engine; compile_engine()"


def _in(checkout: Path, **variables: str) -> dict[str, Any]:
    return {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)} | variables}


def _ask(probe: Any, *question: Any) -> Any:
    print(json.dumps(question), file=probe.stdin, flush=True)
    return json.loads(probe.stdout.readline())


def _play_in_turns(probes: list[Any], *question: Any) -> Any:
    """Each probe's mean. Turns are milliseconds long, so other work slows both alike."""
    turns = []
    while None not in (turn := [_ask(probe, *question) for probe in probes]):
        turns.append(turn)
    return np.mean(turns, axis=0)


def _steps(other: Path) -> Iterator[list[str]]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("probe.py"))]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        probes = [
            stack.enter_context(subprocess.Popen(command, **pipes, **_in(checkout)))
            for checkout in (ROOT, other)
        ]
        for name in MINI_GAMES:
            row = [name]
            for layers in (True, False):
                rounds = [_play_in_turns(probes, name, layers) for _ in range(ROUNDS)]
                ours, theirs = np.transpose(rounds)
                row += [f"{np.median(ours) * 1e6:.1f}", f"{np.median(theirs / ours):.2f}"]
            yield row


def _armies(_: Path) -> Iterator[list[str]]:
    battles = [armies.battle(units, reach) for units in ARMIES for reach in RANGES]
    rounds = [armies.seconds_per_step(battles) for _ in range(ROUNDS)]
    micros = 1e6 * np.median(rounds, axis=0).reshape(len(ARMIES), len(RANGES))
    for units, row in zip(ARMIES, micros, strict=True):
        yield [
            str(units),
            *(text for each in row for text in (f"{each:.1f}", f"{each / units:.2f}")),
        ]


def _compiling(other: Path) -> Iterator[list[str]]:
    for label, checkout in (("This one", ROOT), ("The first release", other)):
        with tempfile.TemporaryDirectory() as cache:
            start, used = time.monotonic(), sum(os.times()[2:4])
            place = _in(checkout, NUMBA_CACHE_DIR=cache)
            subprocess.run([sys.executable, "-c", _COMPILE], check=True, **place)
        yield [label, f"{time.monotonic() - start:.0f}", f"{sum(os.times()[2:4]) - used:.0f}"]


_SPEED = "Times the first release's speed"
TABLES = {
    "steps": (_steps, ["Map", "µs a step", _SPEED, "µs with no layers", _SPEED]),
    "armies": (
        _armies,
        ["Units", "All in range: µs a step", "A unit", "Jostling: µs a step", "A unit"],
    ),
    "compiling": (_compiling, ["Compiling", "Seconds", "CPU seconds"]),
}


def main(other: Path, chosen: list[str]) -> None:
    for name in chosen or TABLES:
        measure, header = TABLES[name]
        rows = []
        for row in measure(other):
            print(*row, flush=True)
            rows.append(row)
            Results("engine_cost").keep(name, rows)
        write_table("simulator.md", name, header, rows)


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if not (arguments and Path(arguments[0], "sc2agents").is_dir()) or {*arguments[1:]} - {*TABLES}:
        sys.exit(__doc__)
    main(Path(arguments[0]).resolve(), arguments[1:])
