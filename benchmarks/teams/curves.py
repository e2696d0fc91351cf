"""PyMARL2's QMIX on SMACv2, beside the real game's curves: `python -m benchmarks.teams.curves`.

Runs what has no result yet, or what is named, such as `terran_5_vs_5-11-1`, which is a scenario,
a seed and the millions of steps. A run goes on from its shorter one, if that folder is there.
"""

import shutil
import sys

from benchmarks.learning.trials import SEEDS
from benchmarks.records import RUNS, Results, write_table
from benchmarks.teams.wins import EPISODES, REAL_QMIX, SMALL_V2, percents
from sc2agents import evaluate, train
from sc2agents.run.checkpoint import RunFolder
from sc2agents.sim.scenarios.smacv2 import smacv2_text

FOLDER = RUNS / "curves"
MILLIONS = (1, 2)
ROLLOUT_STEPS = 64  # A run ends within this many steps of its length.
TRIALS = {
    f"{name}-{seed}-{millions}": (name, seed, millions)
    for seed in SEEDS
    for name in SMALL_V2
    for millions in MILLIONS
}
PUBLISHED = [f"{name}-{SEEDS[0]}-{MILLIONS[0]}" for name in SMALL_V2]


def measure(name: str, seed: int, millions: int) -> dict[str, float | None]:
    """Returns the wins of the last checkpoint. The preset's schedules do not follow the length."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    # The published curves are from before SMACv2 began to blank enemies.
    arguments = "arguments = { blank_earlier_enemies = false,"
    scenario, run_dir = FOLDER / f"{name}.toml", FOLDER / f"{name}-{seed}"
    scenario.write_text(smacv2_text(name).replace("arguments = {", arguments), "utf-8")
    start = {"map": scenario, "preset": "pymarl2", "seed": seed, "save_replay": False}
    folder, timesteps = RunFolder(run_dir), millions * 10**6
    done = folder.load("latest").state.counters.steps if folder.config.exists() else 0
    if not done or done > timesteps + ROLLOUT_STEPS:
        shutil.rmtree(run_dir, ignore_errors=True)
        done = 0
    if done < timesteps:
        options = {"resume": True} if done else start
        train(run_dir=run_dir, timesteps=timesteps, episodes=1, eval_every=10**12, **options)
    return {"win_rate": evaluate(run_dir=run_dir, checkpoint="latest", episodes=EPISODES).win_rate}


def write_tables(results: Results) -> None:
    rows = []
    for name in SMALL_V2:
        for millions, real in zip(MILLIONS, REAL_QMIX[name], strict=False):
            kept = (results.get(f"{name}-{seed}-{millions}") for seed in SEEDS)
            if runs := list(filter(None, kept)):
                rows.append([name, millions, real, percents(runs)])
    header = ["Scenario", "Million steps", "Real wins (%)", "Simulator, by seed"]
    print(write_table("fidelity.md", "curves", header, rows))


def main(arguments: list[str]) -> None:
    results = Results("curves")
    results.measure(TRIALS, lambda name: measure(*TRIALS[name]), arguments)
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
