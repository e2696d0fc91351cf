"""`python -m benchmarks.engine_cost OTHER_CHECKOUT [steps] [armies] [compiling]`

Measures this checkout's simulator and another's in turns, in CPU time on one core, and rewrites
the tables in docs/simulator.md. `compiling` takes a few minutes, and needs a quiet machine.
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

import sc2agents.compat  # noqa: F401

# isort: split
from benchmarks.engine_cost import armies
from benchmarks.records import ROOT, Results, write_table
from sc2agents.spec.minigames import MINI_GAMES

ROUNDS = 5  # The least of them counts: other work on the machine can only add time.
ARMIES = (10, 20, 50, 100)
_COMPILE = "from sc2agents.sim.warm_up import compile_engine; compile_engine()"


def _in(checkout: Path, **variables: str) -> dict[str, Any]:
    return {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)} | variables}


def _ask(probe: Any, *question: Any) -> float:
    print(json.dumps(question), file=probe.stdin, flush=True)
    return float(probe.stdout.readline())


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
                rounds = [[_ask(probe, name, layers) for probe in probes] for _ in range(ROUNDS)]
                ours, theirs = map(min, zip(*rounds, strict=True))
                row += [f"{ours * 1e6:.1f}", f"{theirs / ours:.2f}"]
            yield row


def _armies(_: Path) -> Iterator[list[str]]:
    for units in ARMIES:
        seconds = min(armies.seconds_per_step(units) for _ in range(ROUNDS))
        yield [str(units), f"{seconds * 1e6:.1f}", f"{seconds * 1e6 / units:.2f}"]


def _compiling(other: Path) -> Iterator[list[str]]:
    for label, checkout in (("This one", ROOT), ("The first release", other)):
        with tempfile.TemporaryDirectory() as cache:
            start, used = time.monotonic(), sum(os.times()[2:4])
            place = _in(checkout, NUMBA_CACHE_DIR=cache)
            subprocess.run([sys.executable, "-c", _COMPILE], check=True, **place)
        yield [label, f"{time.monotonic() - start:.0f}", f"{sum(os.times()[2:4]) - used:.0f}"]


_SPEED = "Speed, as a multiple of the first release's"
TABLES = {
    "steps": (_steps, ["Map", "µs a step", _SPEED, "µs with no layers", _SPEED]),
    "armies": (_armies, ["Units", "µs a step", "µs for each unit"]),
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
