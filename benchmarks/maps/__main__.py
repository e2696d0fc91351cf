"""Measures what has no result yet, or what is named, and rewrites the docs' tables.

`--publish` makes the runs' best checkpoints the package's pretrained ones, which the checks play.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.learning import running
from benchmarks.maps import checks, reports
from benchmarks.maps.trials import FOLDER, TRIALS
from benchmarks.records import Results
from sc2agents.experiment.checkpoints import pretrained_path
from sc2agents.sim.warm_up import compile_engine
from sc2agents.spec.minigames import MINI_GAMES

MEASUREMENTS: dict[str, Callable[[], Any]] = {
    **{name: partial(running.run, TRIALS[name], keep_in=FOLDER / name) for name in TRIALS},
    **{f"{name}-checks": partial(checks.check, name) for name in MINI_GAMES},
}


def main(chosen: list[str]) -> None:
    if chosen == ["--publish"]:
        for name in MINI_GAMES:
            shutil.copy(FOLDER / name / "best.npz", pretrained_path(name))
        return
    if set(chosen) - set(MEASUREMENTS):
        sys.exit(f"Give --publish, or any of: {', '.join(MEASUREMENTS)}.")
    compile_engine()
    results = Results("maps")
    for name in chosen or [name for name in MEASUREMENTS if not results.get(name)]:
        print(f"Measuring {name}.", flush=True)
        results.keep(name, MEASUREMENTS[name]())
    reports.write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
