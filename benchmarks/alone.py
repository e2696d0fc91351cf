"""Learning with no teacher: `python -m benchmarks.alone [NAME ...]`.

Runs what has no result yet, or what is named, and rewrites the docs' tables.
"""

import sys
from typing import Any

from benchmarks.learning import running
from benchmarks.learning.reports import rounded
from benchmarks.learning.trials import Trial
from benchmarks.maps.checks import in_one_game
from benchmarks.records import ROOT, Results, write_table
from sc2agents.run.checkpoint import RunFolder
from sc2agents.run.players import trained_player
from sc2agents.sim.warm_up import compile_engine
from sc2agents.spec.minigames import MINI_GAMES

FOLDER = ROOT / "runs" / "benchmarks" / "alone"
SHARDS = "--map CollectMineralShards --teacher none"
# Enough that a mean's standard error is small beside what is compared.
EPISODES = {"MoveToBeacon": 1000, "DefeatRoaches": 1000, "DefeatZerglingsAndBanelings": 500}
SEEDS = (11, 12, 13)

MAPS = {
    f"{name}-{seed}": Trial(
        f"--map {name} --teacher none --episodes {EPISODES.get(name, 100)}", seed
    )
    for seed in SEEDS
    for name in MINI_GAMES
}
SCENARIOS = {
    f"{name}-11": Trial(f"--map maps/{name}.toml", 11) for name in ("kiting", "maze", "defence")
}
ON_PIXELS = f"{SHARDS} --algorithm ppo --network fullyconv-fast"
PIXELS = {
    "pixel-orders-11": Trial(f"{ON_PIXELS} --actions orders", 11),
    "pixels-11": Trial(ON_PIXELS, 11),
}
TRIALS = MAPS | SCENARIOS | PIXELS


def measure(name: str) -> dict[str, Any]:
    result = running.run(TRIALS[name], keep_in=FOLDER / name)
    if name in MAPS and name.endswith("-11"):
        player = trained_player(name, RunFolder(FOLDER / name).load("best"))
        result["backends"] = {each: in_one_game(player, each, 1) for each in ("sim", "sc2")}
    return result


def scores_of(map_name: str) -> list[float]:
    kept = (Results("alone").get(name) for name in MAPS if name.rpartition("-")[0] == map_name)
    return [result["mean"] for result in kept if result]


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
    for name, trial in (by_map | SCENARIOS | PIXELS).items():
        if result := results.get(name):
            played = result.get("backends", {})
            same = "" if not played else "equal" if played["sim"] == played["sc2"] else str(played)
            label = result["map"] + ", on pixels" * (name in PIXELS)
            label += " with orders" * ("--actions orders" in trial.flags)
            figures = result["peak_megabytes"], result["rules_version"]
            rows.append([label, *_row(trial, result), *figures, same])
    print(
        write_table(
            "results.md", "alone", ["Map", *columns, "Peak MB", "Rules", "Through PySC2"], rows
        )
    )


def main(chosen: list[str]) -> None:
    if set(chosen) - set(TRIALS):
        sys.exit(f"The trials are: {', '.join(TRIALS)}.")
    compile_engine()
    results = Results("alone")
    for name in chosen or [name for name in TRIALS if not results.get(name)]:
        results.keep(name, measure(name))
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
