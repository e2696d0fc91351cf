"""Learning with no teacher: `python -m benchmarks.alone [NAME ...]`.

Runs what has no result yet, or what is named, and rewrites the docs' tables.
"""

import sys
from typing import Any

from benchmarks.learning import running
from benchmarks.learning.reports import rounded
from benchmarks.learning.trials import SEEDS, Trial
from benchmarks.maps.checks import in_one_game
from benchmarks.maps.reports import write_readme_table
from benchmarks.records import RUNS, Results, write_table
from sc2agents.run.checkpoint import RunFolder
from sc2agents.run.players import trained_player
from sc2agents.sim.warm_up import compile_engine
from sc2agents.spec.minigames import MINI_GAMES

FOLDER = RUNS / "alone"
SHARDS = "--map CollectMineralShards --teacher none"
# Enough that a mean's standard error is small beside what is compared.
EPISODES = {"MoveToBeacon": 1000, "DefeatRoaches": 1000, "DefeatZerglingsAndBanelings": 500}

MAPS = {
    f"{name}-{seed}": Trial(
        f"--map {name} --teacher none --episodes {EPISODES.get(name, 100)}", seed
    )
    for seed in SEEDS
    for name in MINI_GAMES
}
ON_PIXELS = f"{SHARDS} --algorithm ppo --network fullyconv-fast --eval_every 1e12"
PIXELS = {
    "pixel-orders-11": Trial(f"{ON_PIXELS} --actions orders", 11),
    "pixels-11": Trial(ON_PIXELS, 11),
}
TRIALS = MAPS | PIXELS


def measure(name: str) -> dict[str, Any]:
    result = running.run(TRIALS[name], keep_in=FOLDER / name)
    if name in MAPS and name.endswith("-11"):
        player = trained_player(name, RunFolder(FOLDER / name).load("best"))
        result["backends"] = {each: in_one_game(player, each, 1) for each in ("sim", "sc2")}
    return result


def _row(trial: Trial, result: dict[str, Any]) -> list[Any]:
    error = result["std"] / result["episodes"] ** 0.5
    return [
        trial.seed,
        f"{rounded(result['mean'])} ± {error:.1f}",
        f"{result['curve'][-1][0] / 1e6:.1f}",
        f"{result['cpu_seconds'] / 60:.1f}",
    ]


def write_tables(results: Results) -> None:
    columns = ["Seed", "Simulator score", "Million steps", "CPU minutes"]
    rows = []
    by_map = {f"{name}-{seed}": MAPS[f"{name}-{seed}"] for name in MINI_GAMES for seed in SEEDS}
    for name, trial in (by_map | PIXELS).items():
        if result := results.get(name):
            played = result.get("backends", {})
            same = "" if not played else "equal" if played["sim"] == played["sc2"] else str(played)
            label = result["map"] + ", on pixels" * (name in PIXELS)
            label += " with orders" * ("--actions orders" in trial.flags)
            rows.append([label, *_row(trial, result), result["peak_megabytes"], same])
    print(write_table("results.md", "alone", ["Map", *columns, "Peak MB", "Through PySC2"], rows))
    write_readme_table()


def main(arguments: list[str]) -> None:
    compile_engine()
    results = Results("alone")
    results.measure(TRIALS, measure, arguments)
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
