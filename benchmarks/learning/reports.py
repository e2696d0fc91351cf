"""Turns the kept results into the docs' tables."""

from typing import Any

from benchmarks.learning.trials import ALGORITHMS, FIRST_COMMAND, GYMNASIUM, SEEDS, Trial
from benchmarks.records import Results, write_table

_QUIET = 0.2  # Cores that other work took, up to which a run's time is shown.


def rounded(score: float) -> str:
    return f"{score:,.{int(score < 1000)}f}"


def _score(result: dict[str, Any]) -> str:
    return f"{rounded(result['mean'])} ± {result['std']:.1f}"


def _steps(result: dict[str, Any]) -> str:
    return f"{result['curve'][-1][0]:,}"


def _first_command_row(trial: Trial, result: dict[str, Any]) -> list[Any]:
    times = [result["update_seconds"], result["seconds"]]
    return [
        f"{trial.seed}{', first run' * result['cold']}",
        _score(result),
        *(times if result["other_cores"] <= _QUIET else ["", ""]),
        result["cpu_seconds"],
        result["peak_megabytes"],
    ]


def _defaults_row(results: Results, algorithm: str) -> list[Any]:
    runs = [run for seed in SEEDS if (run := results.get(f"defaults-{algorithm}-{seed}"))]
    scores = ", ".join(rounded(run["mean"]) for run in runs)
    longest = max(runs, key=lambda run: run["cpu_seconds"], default=None)
    cost = [_steps(longest), f"{longest['cpu_seconds'] / 60:.1f}"] if longest else ["", ""]
    return [f"`{algorithm}`", scores, *cost]


def write_tables(results: Results) -> None:
    def kept(trials: dict[str, Trial]) -> list[tuple[Trial, Any]]:
        return [(trial, result) for name, trial in trials.items() if (result := results.get(name))]

    header = ["Seed", "Simulator score ± sd", "First update, s", "All, s", "CPU s", "Peak MB"]
    rows = [_first_command_row(*each) for each in kept(FIRST_COMMAND)]
    print(write_table("results.md", "first", header, rows))
    rows = [_defaults_row(results, algorithm) for algorithm in ALGORITHMS]
    header = ["`--algorithm`", "Simulator scores, by seed", "Steps", "CPU minutes"]
    print(write_table("results.md", "defaults", header, rows))
    rows = [[f"`{trial.flags}`", _score(each), _steps(each)] for trial, each in kept(GYMNASIUM)]
    print(write_table("results.md", "gymnasium", ["Flags", "Score ± sd", "Steps"], rows))
