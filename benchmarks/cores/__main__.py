"""Measures the runs that have no result yet, or those named, and rewrites the docs' tables.

Each is timed on two cores, and then twice at once on a core each. Given the folder of another
checkout, that is timed on two cores as well. Needs Linux, to choose the cores.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.records import ROOT, Results, write_table

RUNS = {
    "polar": {"map": "CollectMineralShards", "teacher": "none"},
    "mappo": {"map": "2s3z"},
    "qmix": {"map": "2s3z", "algorithm": "qmix"},
    "a2c": {"map": "CollectMineralShards", "algorithm": "a2c"},
}
GOAL = "150"
RACES = {f"race-{seed}": RUNS["polar"] | {"seed": seed} for seed in (11, 12, 13)}


def _side_by_side(
    options: dict[str, Any], checkout: Path, *core_sets: set[int], goal: str = ""
) -> list[Any]:
    command = [sys.executable, Path(__file__).with_name("probe.py"), json.dumps(options), goal]
    probes = [
        subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, cores)), *command],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(checkout)},
            stdout=subprocess.PIPE,
        )
        for cores in core_sets
    ]
    return [json.loads(probe.communicate()[0]) for probe in probes]


def measure(options: dict[str, Any], other: Path | None) -> dict[str, Any]:
    first, second = sorted(os.sched_getaffinity(0))[:2]
    for checkout in filter(None, (ROOT, other)):  # So that the timed turns find all compiled.
        _side_by_side(options, checkout, {first, second})
    result = {
        "shared": _side_by_side(options, ROOT, {first, second})[0],
        "separate": _side_by_side(options, ROOT, {first}, {second}),
    }
    if other:
        result["other"] = _side_by_side(options, other, {first, second})[0]
    return result


def race(options: dict[str, Any], other: Path | None) -> dict[str, Any]:
    cores = set(sorted(os.sched_getaffinity(0))[:2])
    checkouts = {"ours": ROOT} | ({"other": other} if other else {})
    return {name: _side_by_side(options, at, cores, goal=GOAL)[0] for name, at in checkouts.items()}


def estimated_speed_up(shared: dict[str, float], cores: int) -> float:
    """Returns the speed over one core's, from the learner's shares of the time on two cores.

    What the learner does alone, and what it sends and receives for each worker, is not shared out.
    It takes a shard to cost the same for each sample, and to be waited for by the same share.
    """
    exchanging = shared["sending"] + shared["receiving"]  # For half of the shards.
    in_shards = 2 * (shared["mapping"] - exchanging - shared["waiting"])
    alone = 1 - shared["mapping"]
    remote = 2 * exchanging * (cores - 1) / cores
    return (alone + in_shards) / (
        alone + remote + shared["waiting"] * 2 / cores + in_shards / cores
    )


def write_tables(results: Results) -> None:
    speeds, shares = [], []
    for name, options in RUNS.items():
        if not (result := results.get(name)):
            continue
        shared, other = result["shared"], result.get("other")
        separate = sum(each["rate"] for each in result["separate"])
        label = f"`{name}` on {options['map']}"
        speeds.append(
            [
                label,
                f"{shared['rate']:,.0f}",
                f"{separate:,.0f}",
                f"{shared['rate'] / separate:.2f}",
                f"{other['rate']:,.0f}" if other else "",
                f"{shared['first_update']:.0f}"
                + (f" ({other['first_update']:.0f})" if other else ""),
                f"{shared['worker_own']:.0f} ({shared['worker_resident']:.0f})",
            ]
        )
        parts = 1 - shared["mapping"], shared["sending"] + shared["receiving"], shared["waiting"]
        estimates = (f"{estimated_speed_up(shared, cores):.1f}" for cores in (2, 8, 64))
        shares.append([label, *(f"{each:.0%}" for each in parts), *estimates])
    header = [
        "Run",
        "Two cores",
        "Two runs",
        "Share",
        "Release 0.2.0",
        "First update, s",
        "Worker, MB",
    ]
    print(write_table("scaling.md", "cores", header, speeds))
    header = ["Run", "Alone", "Exchanging", "Waiting", "2 cores", "8 cores", "64 cores"]
    print(write_table("scaling.md", "shares", header, shares))
    rows = [
        [options["seed"], *(_race_cell(result.get(each)) for each in ("ours", "other"))]
        for name, options in RACES.items()
        if (result := results.get(name))
    ]
    print(write_table("scaling.md", "race", ["Seed", "Now", "Release 0.2.0"], rows))


def _race_cell(result: dict[str, float] | None) -> str:
    if not result:
        return "" if result is None else "Not within its run"
    return f"{result['seconds']:.0f} s, {result['steps'] / 1e6:.1f} million steps"


def main(arguments: list[str]) -> None:
    other = Path(arguments.pop(0)).resolve() if arguments and Path(arguments[0]).is_dir() else None
    results, trials = Results("cores"), RUNS | RACES
    results.measure(
        trials, lambda name: (race if name in RACES else measure)(trials[name], other), arguments
    )
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
