"""Runs the trials that have no result yet, or those named, and rewrites the docs' figures."""

import sys

from benchmarks.learning import reports, running
from benchmarks.learning.trials import TRIALS
from benchmarks.records import Results
from sc2agents.sim.warm_up import compile_engine


def main(chosen: list[str]) -> None:
    results = Results("learning")
    if set(chosen) - set(TRIALS):
        sys.exit(f"The trials are: {', '.join(TRIALS)}.")
    compile_engine()
    for name in chosen or [name for name in TRIALS if not results.get(name)]:
        result = running.run(TRIALS[name], cold=name == "shards-1")
        results.keep(name, result)
        print(
            f"{name}: {result['mean']:.1f} ({result['game']}) in {result['seconds']} s", flush=True
        )
    reports.write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
