"""Turns the kept results into the docs' tables and curves."""

from typing import Any

from benchmarks.learning.trials import FAMILY, HEADLINE, Trial
from benchmarks.records import ROOT, Results, write_table

_COLUMNS = ["Flags", "Seed", "Score ± sd", "Game", "Script", "Target", "Steps", "Seconds"]
_PANELS = {
    "beacon": "MoveToBeacon (simulator), without a script",
    "shards": "CollectMineralShards (simulator), with the script",
    "cartpole": "CartPole-v1",
    "pendulum": "Pendulum-v1",
}


def _row(trial: Trial, result: dict[str, Any]) -> list[Any]:
    missed = trial.target is not None and result["mean"] < trial.target
    shared = result["other_cores"] > 0.2
    return [
        f"`{trial.flags}`",
        trial.seed,
        f"{result['mean']:.1f} ± {result['std']:.1f}",
        result["game"],
        "yes" if result["learned_from_script"] else "no",
        "none" if trial.target is None else f"{trial.target}{' **missed**' * missed}",
        f"{result['curve'][-1][0]:,}",
        f"{result['seconds']}{' (first run)' * result['cold']}{' (shared)' * shared}",
    ]


def write_tables(results: Results) -> None:
    headline, family = (
        [(trial, result) for name, trial in trials.items() if (result := results.get(name))]
        for trials in (HEADLINE, FAMILY)
    )
    extras = ["output_seconds", "progress_seconds", "update_seconds", "peak_megabytes"]
    rows = [_row(trial, result) + [result[key] for key in extras] for trial, result in headline]
    header = [*_COLUMNS, "Output, s", "Progress, s", "Update, s", "Peak MB"]
    print(write_table("results.md", "learning", header, rows))
    doors = [
        [door, f"{scores['mean']:.1f} ± {scores['std'] / 10:.1f}"]
        for _, result in headline
        if "batched_door" in result
        for door, scores in (("Protocol", result), ("Batched", result["batched_door"]))
    ]
    print(write_table("results.md", "doors", ["Door", "Simulator score ± standard error"], doors))
    print(write_table("algorithms.md", "learning", _COLUMNS, [_row(*each) for each in family]))


def draw_curves(results: Results) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 7), layout="constrained")
    for axes, (prefix, title) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
        names = [name for name in FAMILY if name.startswith(prefix) and results.get(name)]
        for name in names:
            label = name.removeprefix(f"{prefix}-")
            style = ".--" if label.startswith("ppo-") else ".-"
            axes.plot(*zip(*results.get(name)["curve"], strict=True), style, label=label)
        axes.set(title=title, xlabel="steps", ylabel="evaluation score", xscale="log")
        axes.legend(fontsize="small")
    figure.savefig(ROOT / "docs" / "curves.png", dpi=80)
