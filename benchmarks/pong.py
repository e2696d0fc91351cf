"""PPO learning Pong: `python -m benchmarks.pong`. It takes hours, and goes on where it was stopped.

It is the default run of 10 million steps, ended once a test scores `STOP_SCORE`.
"""

import csv
import json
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


def measure() -> dict[str, object]:
    closing = FOLDER.path / "evaluation.json"
    if not closing.exists():
        train(run_dir=FOLDER.path, **({"resume": True} if FOLDER.latest.exists() else OPTIONS))
    with FOLDER.progress.open() as file:
        tests = [row for row in csv.DictReader(file) if row["eval_score"]]
    scores = json.loads(closing.read_text())
    return {key: scores[key] for key in ("mean", "std", "episodes")} | {
        "curve": [[int(row["steps"]), float(row["eval_score"])] for row in tests],
        "training_seconds": round(float(tests[-1]["seconds"])),
    }


def main() -> None:
    result = measure()
    Results("pong").keep("ppo", result)
    stride = math.ceil(len(result["curve"]) / MOST_COLUMNS)
    shown = result["curve"][::-stride][::-1]  # Counted from the last.
    header = ["Million steps", *(f"{steps / 1e6:.2f}" for steps, _ in shown), "New episodes, ± sd"]
    closing = f"{result['mean']:.1f} ± {result['std']:.1f}"
    row = ["Score", *(f"{score:.1f}" for _, score in shown), closing]
    print(write_table("results.md", "pong", header, [row]))


if __name__ == "__main__":
    main()
