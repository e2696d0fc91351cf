"""Win rates of teams: `python -m benchmarks.teams.wins [NAME ...]`.

Runs what has no result yet, or what is named, and rewrites the docs' table. The presets were tuned
on seed 1 alone. `--ship` copies the first seed's teams into the package.
"""

import shutil
import sys
from pathlib import Path

from benchmarks.learning import running
from benchmarks.learning.trials import Trial
from benchmarks.records import ROOT, Results, write_table
from sc2agents.run.checkpoint import pretrained_path

FOLDER = ROOT / "runs" / "benchmarks" / "teams"
SHIPPED = ("3m", "8m", "2s3z", "3s5z", "2s_vs_1sc", "3s_vs_5z", "5m_vs_6m", "MMM2")
OTHER_MAPS = ("2m_vs_1z", "3s_vs_4z", "so_many_baneling", "8m_vs_9m", "MMM", "maps/skirmish.toml")
SEEDS = (11, 12)
SCORING = "--episodes 1024"

TRIALS = {
    f"{Path(name).stem}-{seed}": Trial(f"--map {name} {SCORING}", seed)
    for name in (*SHIPPED, *OTHER_MAPS)
    for seed in SEEDS
}
TRIALS |= {
    f"3m-{algorithm}-{seed}": Trial(f"--map 3m --algorithm {algorithm} {SCORING}", seed)
    for algorithm in ("qmix", "vdn", "iql", "ippo")
    for seed in SEEDS
}
TRIALS |= {
    f"{name}-qmix-{seed}": Trial(f"--map {name} --algorithm qmix {SCORING}", seed)
    for name in ("2m_vs_1z", "2s_vs_1sc")
    for seed in SEEDS
}
TRIALS["pymarl"] = Trial(
    f"--map 5m_vs_6m --preset pymarl --td_lambda 0.5 --eval_every 50000 {SCORING}", SEEDS[0]
)


def write_wins(results: Results) -> None:
    groups: dict[str, list[dict]] = {}
    for name, trial in TRIALS.items():
        if name != "pymarl" and (result := results.get(name)):
            groups.setdefault(trial.flags.removesuffix(SCORING).strip(), []).append(result)
    rows = [
        [
            f"`{flags.removeprefix('--map ')}`",
            ", ".join(f"{100 * each['win_rate']:.1f}" for each in runs),
            f"{runs[0]['curve'][-1][0] / 1e6:.1f}",
            f"{max(each['training_seconds'] for each in runs) / 60:.1f}",
            f"{max(each['seconds'] for each in runs) / 60:.1f}",
            max(each["peak_megabytes"] for each in runs),
        ]
        for flags, runs in groups.items()
    ]
    header = ["`--map`", "Simulator wins (%), by seed", "Million steps", "Minutes of training"]
    print(write_table("results.md", "teams", [*header, "In all", "Peak MB"], rows))


def ship() -> None:
    for name in SHIPPED:
        shutil.copy(FOLDER / f"{name}-{SEEDS[0]}" / "best.npz", pretrained_path(name))


def main(chosen: list[str]) -> None:
    if chosen == ["--ship"]:
        return ship()
    if set(chosen) - set(TRIALS):
        sys.exit(f"The trials are: {', '.join(TRIALS)}.")
    results = Results("teams")
    for name in chosen or [name for name in TRIALS if not results.get(name)]:
        results.keep(name, running.run(TRIALS[name], keep_in=FOLDER / name))
    return write_wins(results)


if __name__ == "__main__":
    main(sys.argv[1:])
