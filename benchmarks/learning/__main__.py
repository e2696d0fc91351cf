"""Runs the trials that have no result yet, or those named, and rewrites the docs' figures."""

import sys
from typing import Any

from benchmarks.learning import reports, running
from benchmarks.learning.trials import COLD, TRIALS
from benchmarks.records import Results
from sc2agents.sim.warm_up import compile_engine


def measure(name: str) -> dict[str, Any]:
    return running.run(TRIALS[name], cold=name == COLD)


def main(arguments: list[str]) -> None:
    compile_engine()
    results = Results("learning")
    results.measure(TRIALS, measure, arguments)
    reports.write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
