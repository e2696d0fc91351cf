"""Turns the kept results into the tables of docs/results.md and the README."""

import statistics
from typing import Any

from benchmarks.learning.reports import rounded
from benchmarks.learning.trials import SEEDS
from benchmarks.maps.trials import PRETRAINING
from benchmarks.records import Results, write_table
from sc2agents.run.checkpoint import Checkpoint, pretrained_path
from sc2agents.spec.minigames import MINI_GAMES, PUBLISHED

_CHECKS = ["Map", "Episodes", "Pretrained", "Its script", "Varied rules", "Through PySC2"]
_PRETRAINING = ["Flags", "Network", "Teacher", "Million steps", "Minutes of training"]
_README = [
    "Map", "No teacher, simulator", "Pretrained, simulator", "Our script, simulator",
    "Best SC2LE agent, real game", "Best known, real game",
]  # fmt: skip


def write_tables(results: Results) -> None:
    print(write_table("results.md", "pretraining", _PRETRAINING, map(_pretraining_row, MINI_GAMES)))
    rows = [_check_row(name, check) for name in MINI_GAMES if (check := results.get(name))]
    print(write_table("results.md", "checks", _CHECKS, rows))
    write_readme_table()


def write_readme_table() -> None:
    """It has the results of `benchmarks.alone` too."""
    rows = []
    for name in MINI_GAMES:
        if check := Results("maps").get(name):
            runs = filter(None, (Results("alone").get(f"{name}-{seed}") for seed in SEEDS))
            alone = _median_and_range([run["mean"] for run in runs])
            ours = (rounded(check[player]["mean"]) for player in ("learned", "script"))
            rows.append([name, alone, *ours, *(f"{score:,}" for score in PUBLISHED[name])])
    print(write_table("../README.md", "maps", _README, rows))


def _median_and_range(scores: list[float]) -> str:
    if len(scores) < 2:
        return "".join(map(rounded, scores))
    return (
        f"{rounded(statistics.median(scores))} ({rounded(min(scores))} to {rounded(max(scores))})"
    )


def _pretraining_row(name: str) -> list[Any]:
    checkpoint = Checkpoint.load(pretrained_path(name))
    run, counters = checkpoint.experiment.run, checkpoint.state.counters
    flags = " ".join(["--map", name, *PRETRAINING[name].split()])
    length = f"{counters.steps / 1e6:.1f}", round(counters.seconds / 60)
    return [f"`{flags}`", f"`{run.network}`", run.teacher, *length]


def _check_row(name: str, check: dict[str, Any]) -> list[Any]:
    learned, backends = check["learned"], check["backends"]
    return [
        name,
        f"{learned['episodes']:,}",
        *(f"{rounded(each['mean'])} ± {each['error']:.1f}" for each in (learned, check["script"])),
        f"{check['varied']['mean'] / learned['mean']:.0%}",
        "equal" if backends["sim"] == backends["sc2"] else f"**differs**: {backends}",
    ]
