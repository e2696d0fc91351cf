"""Runs the trials that have no result yet, or those named, and rewrites the docs' figures."""

import sys

from benchmarks.learning import reports, running
from benchmarks.learning.trials import FAMILY, HEADLINE
from benchmarks.records import Results
from sc2agents.sim.warm_up import compile_engine


def main(chosen: list[str]) -> None:
    results, trials = Results("learning"), HEADLINE | FAMILY
    if set(chosen) - set(trials):
        sys.exit(f"The trials are: {', '.join(trials)}.")
    compile_engine()
    for name in chosen or [name for name in trials if not results.get(name)]:
        result = running.run(trials[name], cold=name == "shards-1")
        results.keep(name, result)
        print(
            f"{name}: {result['mean']:.1f} ({result['game']}) in {result['seconds']} s", flush=True
        )
    reports.write_tables(results)
    reports.draw_curves(results)


if __name__ == "__main__":
    main(sys.argv[1:])
