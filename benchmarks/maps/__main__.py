"""Measures what has no result yet, or what is named, and rewrites the docs' tables.

`--pretrain MAP ...` trains those maps' pretrained agents anew, and copies them into the package.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.learning import running
from benchmarks.learning.trials import Trial
from benchmarks.maps import checks, reports
from benchmarks.maps.trials import DEFAULTS, FOLDER, PRETRAINING
from benchmarks.records import Results
from sc2agents.errors import choose
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.sim.warm_up import compile_engine
from sc2agents.spec.minigames import MINI_GAMES

MEASUREMENTS: dict[str, Callable[[], Any]] = {
    **{name: partial(running.run, DEFAULTS[name], keep_in=FOLDER / name) for name in DEFAULTS},
    **{f"{name}-checks": partial(checks.check, name) for name in MINI_GAMES},
}


def pretrain(name: str) -> None:
    folder = FOLDER / f"{name}-pretrained"
    running.run(Trial(f"--map {name} {PRETRAINING[name]}"), keep_in=folder)
    shutil.copy(folder / "best.npz", pretrained_path(name))


def main(chosen: list[str]) -> None:
    if chosen[:1] == ["--pretrain"]:
        names = [choose("map", name, PRETRAINING) for name in chosen[1:]]
        for name in names:
            pretrain(name)
        chosen = [f"{name}-checks" for name in names]
    if set(chosen) - set(MEASUREMENTS):
        sys.exit(f"Give --pretrain and maps, or any of: {', '.join(MEASUREMENTS)}.")
    compile_engine()
    results = Results("maps")
    for name in chosen or [name for name in MEASUREMENTS if not results.get(name)]:
        print(f"Measuring {name}.", flush=True)
        results.keep(name, MEASUREMENTS[name]())
    reports.write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
