"""Turns the kept results into the docs' tables."""

from typing import Any

from benchmarks.learning.trials import (
    BEACON_SEEDS,
    FIRST_COMMAND,
    GYMNASIUM,
    OTHER_MAP_RUNS,
    Trial,
)
from benchmarks.records import Results, write_table

MAP_COLUMNS = [
    "Flags", "Seed", "Teacher", "Reads", "Simulator score ± sd", "Script's score", "Steps", "Rules",
]  # fmt: skip
_QUIET = 0.2  # Cores that other work took, up to which a run's time is shown.


def rounded(score: float) -> str:
    return f"{score:,.{int(score < 1000)}f}"


def _score(result: dict[str, Any]) -> str:
    return f"{rounded(result['mean'])} ± {result['std']:.1f}"


def _steps(result: dict[str, Any]) -> str:
    return f"{result['curve'][-1][0]:,}"


def script_score(map_name: str) -> str:
    check = Results("maps").get(f"{map_name}-checks")
    return rounded(check["script"]["mean"]) if check else ""


def map_row(trial: Trial, result: dict[str, Any]) -> list[Any]:
    teacher = "script" if result["learned_from_script"] else "none"
    scores = _score(result), script_score(result["map"])
    run = f"`{trial.flags}`", trial.seed, teacher, trial.reads
    return [*run, *scores, _steps(result), result["rules_version"]]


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
    runs = {seed: results.get(f"defaults-{algorithm}-{seed}") for seed in BEACON_SEEDS[algorithm]}
    runs = {seed: result for seed, result in runs.items() if result}
    scores = ", ".join(rounded(result["mean"]) for result in runs.values())
    steps = {_steps(result) for result in runs.values()}
    return [f"`{algorithm}`", ", ".join(map(str, runs)), scores, max(steps, default="")]


def write_tables(results: Results) -> None:
    def kept(trials: dict[str, Trial]) -> list[tuple[Trial, Any]]:
        return [(trial, result) for name, trial in trials.items() if (result := results.get(name))]

    header = ["Seed", "Simulator score ± sd", "First update, s", "All, s", "CPU s", "Peak MB"]
    rows = [_first_command_row(*each) for each in kept(FIRST_COMMAND)]
    print(write_table("results.md", "first", header, rows))
    rows = [_defaults_row(results, algorithm) for algorithm in BEACON_SEEDS]
    header = ["`--algorithm`", "Seeds", "Simulator scores", "Steps"]
    print(write_table("results.md", "defaults", header, rows))
    rows = [map_row(*each) for each in kept(OTHER_MAP_RUNS)]
    print(write_table("results.md", "others", MAP_COLUMNS, rows))
    rows = [[f"`{trial.flags}`", _score(each), _steps(each)] for trial, each in kept(GYMNASIUM)]
    print(write_table("results.md", "gymnasium", ["Flags", "Score ± sd", "Steps"], rows))
