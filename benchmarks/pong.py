"""PPO learning Pong: `python -m benchmarks.pong`. It takes hours, and goes on where it was stopped.

It is the default run of 10 million steps, ended once a test scores `STOP_SCORE`.
"""

import csv
import math

from benchmarks.records import RUNS, Results, write_table
from sc2agents import train
from sc2agents.run.checkpoint import RunFolder

FOLDER = RunFolder(RUNS / "pong")
STOP_SCORE = 15
MOST_COLUMNS = 8
OPTIONS = {
    "env": "ALE/Pong-v5",
    "algorithm": "ppo",
    "seed": 11,
    "stop_score": STOP_SCORE,
    "eval_every": 125_000,
    "eval_episodes": 4,
    "episodes": 32,
    # On one core, processes and shards only cost time.
    "vec_env": "dummy",
    "num_shards": 1,
}


def report() -> None:
    """Keeps the tests so far, and the closing score if the run has ended."""
    with FOLDER.progress.open() as file:
        tests = [row for row in csv.DictReader(file) if row["eval_score"]]
    curve = [[int(row["steps"]), float(row["eval_score"])] for row in tests]
    closing = FOLDER.closing_evaluation() if FOLDER.evaluation.exists() else {}
    scores = {key: closing[key] for key in ("mean", "std", "episodes") if closing}
    Results("pong").keep("ppo", {"curve": curve} | scores)

    stride = max(math.ceil(len(curve) / MOST_COLUMNS), 1)
    shown = curve[::-stride][::-1]  # Counted from the last.
    header = ["Million steps", *(f"{steps / 1e6:.2f}" for steps, _ in shown), "New episodes, ± sd"]
    last = f"{scores['mean']:.1f} ± {scores['std']:.1f}" if scores else "The run has not ended"
    row = ["Score", *(f"{score:.1f}" for _, score in shown), last]
    print(write_table("results.md", "pong", header, [row]))


def main() -> None:
    try:
        if not FOLDER.evaluation.exists():
            train(run_dir=FOLDER.path, **({"resume": True} if FOLDER.latest.exists() else OPTIONS))
    finally:
        report()


if __name__ == "__main__":
    main()
