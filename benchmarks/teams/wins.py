"""Win rates of teams: `python -m benchmarks.teams.wins [NAME ...]`, such as `3m-11`.

Runs what has no result yet, or what is named, and rewrites the docs' tables.
`--ship MAP ...` copies the first seed's teams into the package.
"""

import shutil
import sys
from typing import Any

from benchmarks.learning import running
from benchmarks.learning.trials import SEEDS, Trial
from benchmarks.records import RUNS, Results, write_table
from sc2agents import evaluate
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.spec.smac_maps import SMAC_MAPS

FOLDER = RUNS / "teams"
EPISODES = 1024
# With no test before the end, the closing evaluation is of the last checkpoint.
SCORING = f"--episodes {EPISODES} --eval_every 1e12 --eval_episodes 1"

# Test wins of PyMARL2's QMIX on the real game at 1, 2 and 10 million steps, in percent. They are
# the means of the results that oxwhirl/smacv2 publishes.
REAL_QMIX = {
    "protoss_5_vs_5": (35, 51, 71),
    "terran_5_vs_5": (55, 62, 62),
    "zerg_5_vs_5": (34, 41, 40),
    "protoss_10_vs_10": (23, 51, 71),
    "terran_10_vs_10": (42, 60, 67),
    "zerg_10_vs_10": (31, 41, 41),
}
SMALL_V2 = [name for name in REAL_QMIX if name.endswith("5_vs_5")]

# The README's scenarios have three seeds, and the others one.
_SEEDED = [(name, seed) for seed in SEEDS for name in SMALL_V2]
_SEEDED += [(name, SEEDS[0]) for name in (*REAL_QMIX, *SMAC_MAPS) if name not in SMALL_V2]
TRIALS = {f"{name}-{seed}": Trial(f"--map {name} {SCORING}", seed) for name, seed in _SEEDED}


def measure(name: str) -> dict[str, Any]:
    result = running.run(TRIALS[name], keep_in=FOLDER / name)
    if result["map"] in SMALL_V2:
        larger = result["map"].replace("5_vs_5", "10_vs_10")
        scores = evaluate(run_dir=FOLDER / name, map=larger, episodes=EPISODES, backend="sim")
        result["win_rate_on_10_vs_10"] = scores.win_rate
    return result


def runs_of(results: Results, name: str) -> list[dict[str, Any]]:
    return [result for seed in SEEDS if (result := results.get(f"{name}-{seed}"))]


def percents(runs: list[dict[str, Any]], key: str = "win_rate") -> str:
    return ", ".join(f"{100 * each[key]:.1f}" for each in runs if key in each)


def _cells(name: str, runs: list[dict[str, Any]]) -> list[str]:
    minutes = max(each["cpu_seconds"] for each in runs) / 60
    steps = f"{runs[0]['curve'][-1][0] / 1e6:.1f}"
    return [f"`{name}`", percents(runs), steps, f"{minutes:.1f}"]


def write_tables(results: Results) -> None:
    header = ["`--map`", "Simulator wins (%), by seed", "Million steps", "CPU minutes"]
    rows = [_cells(name, runs) for name in SMAC_MAPS if (runs := runs_of(results, name))]
    print(write_table("results.md", "teams", header, rows))
    rows = [
        [*_cells(name, runs), REAL_QMIX[name][-1], percents(runs, "win_rate_on_10_vs_10")]
        for name in REAL_QMIX
        if (runs := runs_of(results, name))
    ]
    header += ["QMIX at 10 million, real game", "The same team on 10_vs_10"]
    print(write_table("results.md", "teams-v2", header, rows))


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["--ship"]:
        for name in arguments[1:]:
            shutil.copy(FOLDER / f"{name}-{SEEDS[0]}" / "best.npz", pretrained_path(name))
        return
    results = Results("teams")
    results.measure(TRIALS, measure, arguments)
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
