"""`python -m benchmarks.engine_cost OTHER_CHECKOUT [steps] [smac] [armies] [compiling]`

Measures this checkout's simulator and another's in turns, in CPU time on one core, and rewrites
the tables in docs/simulator.md. `compiling` takes a few minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import sc2agents.compat  # noqa: F401

# isort: split
from benchmarks.records import ROOT, Results, write_table
from sc2agents.spec.minigames import MINI_GAMES

ROUNDS = 3  # The median counts.
SMAC_GAMES = {  # In a batch.
    "3m": 256,
    "2s3z": 256,
    "5m_vs_6m": 256,
    "3s_vs_5z": 256,
    "MMM2": 128,
    "bane_vs_bane": 32,
    "27m_vs_30m": 32,
    "corridor": 32,
    "2c_vs_64zg": 32,
}
ARMIES = (10, 20, 50, 100)
RANGES = (20, 5)  # Of the Marines' weapon: one that needs no walking, and their own.
_COMPILE = "from sc2agents.sim.warm_up import compile_engine; compile_engine()"


def _in(checkout: Path, **variables: str) -> dict[str, Any]:
    return {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)} | variables}


def _ask(probe: Any, *question: Any) -> Any:
    print(json.dumps(question), file=probe.stdin, flush=True)
    return json.loads(probe.stdout.readline())


@contextmanager
def _probes(other: Path) -> Iterator[list[Any]]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("probe.py"))]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        yield [
            stack.enter_context(subprocess.Popen(command, **pipes, **_in(checkout)))
            for checkout in (ROOT, other)
        ]


def _play_in_turns(probes: list[Any], questions: list[Any]) -> Any:
    """Mean seconds, [question, probe]. Turns take milliseconds, so other work slows all alike."""
    turns = []
    while True:
        turn = [[_ask(probe, *question) for probe in probes] for question in questions]
        if None in turn[0]:
            return np.mean(turns, axis=0)
        turns.append(turn)


def _rounds(probes: list[Any], *questions: Any) -> Any:
    """Seconds, [question, probe, round], of playings that are equally long."""
    return np.stack([_play_in_turns(probes, [*questions]) for _ in range(ROUNDS)], axis=-1)


def _cells(seconds: Any) -> list[str]:
    ours, theirs = seconds
    return [f"{np.median(ours) * 1e6:.1f}", f"{np.median(theirs / ours):.2f}"]


def _steps(other: Path) -> Iterator[list[str]]:
    with _probes(other) as probes:
        for name in MINI_GAMES:
            drawn, bare = _rounds(probes, ("mini_game", name, True), ("mini_game", name, False))
            yield [name, *_cells(drawn), *_cells(bare)]


def _smac(other: Path) -> Iterator[list[str]]:
    with _probes(other) as probes:
        for name, games in SMAC_GAMES.items():
            [seconds] = _rounds(probes, ("smac", name, games))
            yield [name, str(games), *_cells(seconds)]


def _armies(other: Path) -> Iterator[list[str]]:
    with _probes(other) as probes:
        seconds = _rounds(probes, *(("armies", n, reach) for n in ARMIES for reach in RANGES))
    by_size = seconds.reshape(len(ARMIES), len(RANGES), *seconds.shape[1:])
    for units, (standing, jostling) in zip(ARMIES, by_size, strict=True):
        yield [str(units), *_cells(standing), *_cells(jostling)]
    row = [f"Cost of {ARMIES[-1]} over {ARMIES[0]}"]
    for ours, theirs in np.median(by_size[-1] / by_size[0], axis=-1):
        row += [f"{ours:.1f} times", f"The other: {theirs:.1f} times"]
    yield row


def _compiling(other: Path) -> Iterator[list[str]]:
    for label, checkout in (("This one", ROOT), ("The other", other)):
        with tempfile.TemporaryDirectory() as cache:
            used = sum(os.times()[2:4])
            place = _in(checkout, NUMBA_CACHE_DIR=cache)
            subprocess.run([sys.executable, "-c", _COMPILE], check=True, **place)
        yield [label, f"{sum(os.times()[2:4]) - used:.0f}"]


_SPEED = "Times the other's speed"
TABLES = {
    "steps": (_steps, ["Map", "µs a step", _SPEED, "µs with no layers", _SPEED]),
    "smac": (_smac, ["Map", "Games", "µs a step", _SPEED]),
    "armies": (_armies, ["Units", "All in range: µs", _SPEED, "Jostling: µs", _SPEED]),
    "compiling": (_compiling, ["Compiling", "CPU seconds"]),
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
