"""Turns the kept results into the tables of docs/results.md and the README."""

import math
from typing import Any

from benchmarks.maps.race import CAP_SECONDS
from benchmarks.maps.trials import REQUIRED, SHARDS, TRIALS
from benchmarks.records import Results, write_table
from sc2agents.spec.published import PUBLISHED


def write_tables(results: Results) -> None:
    runs = {name: result for name in TRIALS if (result := results.get(name))}
    checks = {name: result for name in REQUIRED if (result := results.get(f"{name}-checks"))}
    header = ["Flags", "Seed", "Simulator score ± sd", "Script", "Required", "Steps", "Minutes"]
    rows = [_run_row(name, run) for name, run in runs.items() if not name.endswith("imitation")]
    print(write_table("results.md", "maps", header, rows))
    header = [
        "Map",
        "Episodes",
        "Learned",
        "Script",
        "Imitation alone",
        "Beats both",
        "Varied rules",
        "Doors",
    ]
    print(
        write_table("results.md", "checks", header, [_check_row(*each) for each in checks.items()])
    )
    header = [
        "Map",
        "Ours, simulator",
        "Minutes",
        "Best SC2LE agent, real game",
        "Best known, real game",
    ]
    rows = [
        [
            name,
            _rounded(runs[name]["mean"]),
            _minutes(runs[name]),
            *(f"{score:,}" for score in PUBLISHED[name]),
        ]
        for name in REQUIRED
        if name in runs
    ]
    print(write_table("../README.md", "maps", header, rows))
    if (peer := results.get("peer")) and f"{SHARDS}-without-script" in runs:
        print(
            write_table(
                "results.md",
                "race",
                ["Learner", "Seconds to 90", "Times sooner"],
                _race_rows(runs, peer),
            )
        )


def _rounded(score: float) -> str:
    return f"{score:,.{int(score < 1000)}f}"


def _minutes(run: dict[str, Any]) -> str:
    return f"{run['seconds'] / 60:.0f}"


def _run_row(name: str, run: dict[str, Any]) -> list[Any]:
    trial = TRIALS[name]
    required = (
        ""
        if trial.target is None
        else f"{trial.target:,}{' **missed**' * (run['mean'] < trial.target)}"
    )
    score = f"{_rounded(run['mean'])} ± {run['std']:.1f}"
    taught = "yes" if run["learned_from_script"] else "no"
    return [
        f"`{trial.flags}`",
        trial.seed,
        score,
        taught,
        required,
        f"{run['curve'][-1][0]:,}",
        _minutes(run),
    ]


def _check_row(name: str, check: dict[str, Any]) -> list[Any]:
    def shown(label: str) -> str:
        return (
            f"{_rounded(check[label]['mean'])} ± {check[label]['error']:.1f}"
            if label in check
            else "not run"
        )

    learned = check["learned"]
    rivals = [check[label] for label in ("script", "imitation") if label in check]
    beats = len(rivals) == 2 and all(
        learned["mean"] - rival["mean"] > 2 * math.hypot(learned["error"], rival["error"])
        for rival in rivals
    )
    return [
        name,
        f"{learned['episodes']:,}",
        *map(shown, ("learned", "script", "imitation")),
        "yes" if beats else "no",
        f"{check['varied']['mean'] / learned['mean']:.0%}",
        "equal"
        if check["doors"]["sim"] == check["doors"]["sc2"]
        else f"**differ**: {check['doors']}",
    ]


def _race_rows(runs: dict[str, Any], peer: dict[str, Any]) -> list[list[Any]]:
    stalled = f"not in {CAP_SECONDS}; its best was {peer['best']:.1f}, in {peer['steps']:,} steps"
    rows = [["Stable-Baselines3's PPO", peer["seconds"] or stalled, ""]]
    for label, name in (
        ("Ours, without the script", f"{SHARDS}-without-script"),
        ("Ours, the default", SHARDS),
    ):
        seconds = runs[name]["seconds_to_goal"]
        ratio = (
            f"{'' if peer['seconds'] else 'over '}{(peer['seconds'] or CAP_SECONDS) / seconds:.1f}"
            if seconds
            else ""
        )
        rows.append([label, seconds or "never", ratio])
    return rows
