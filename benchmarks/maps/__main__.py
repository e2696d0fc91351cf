"""Checks the agents that have no result yet, or those of the maps named, and rewrites the tables.

`--pretrain MAP ...` first trains those maps' agents anew, and copies them into the package.
"""

import shutil
import sys

from benchmarks.learning import running
from benchmarks.learning.trials import Trial
from benchmarks.maps import checks, reports
from benchmarks.maps.trials import PRETRAINING
from benchmarks.records import RUNS, Results
from sc2agents.errors import choose
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.sim.warm_up import compile_engine


def pretrain(name: str) -> None:
    folder = RUNS / f"{name}-pretrained"
    running.run(Trial(f"--map {name} {PRETRAINING[name]}"), keep_in=folder)
    shutil.copy(folder / "best.npz", pretrained_path(name))


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["--pretrain"]:
        arguments = [choose("map", name, PRETRAINING) for name in arguments[1:]]
        for name in arguments:
            pretrain(name)
    compile_engine()
    results = Results("maps")
    results.measure(PRETRAINING, checks.check, arguments)
    reports.write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
