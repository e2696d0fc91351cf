"""The table that ends `--seeds`: each seed's closing evaluation, and statistics over them."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.errors import warn
from sc2agents.files import write_output
from sc2agents.reporting.statistics import INTERVAL_NAME, bootstrap_interval, interquartile_mean

_STATISTICS: dict[str, Any] = {
    "mean": np.mean,
    "median": np.median,
    "interquartile mean": interquartile_mean,
}
_COLUMNS = ("statistic", "score", "low", "high", "game", "rules_version")


def summarize_seeds(evaluations: dict[int, dict[str, Any]], parent: Path) -> None:
    """Prints the seeds' closing evaluations, and writes them to `summary.csv`."""
    first, path = next(iter(evaluations.values())), parent / "summary.csv"
    games = {seed: (each["game"], each.get("rules_version")) for seed, each in evaluations.items()}
    can_pool = len(set(games.values())) == 1
    if not can_pool:
        warn("These seeds were scored on different games or rules, so they are not pooled.")

    rows: list[list[Any]] = []
    for key, suffix, form in (("mean", "", ".2f"), ("win_rate", " win rate", ".4f")):
        if key in first:
            values = [each[key] for each in evaluations.values()]
            for seed, value in zip(evaluations, values, strict=True):
                rows.append([f"seed {seed}{suffix}", f"{value:{form}}", "", "", *games[seed]])
            for name, statistic in _STATISTICS.items() if can_pool else ():
                ends = bootstrap_interval(values, statistic, is_rate=key == "win_rate")
                interval = [f"{end:{form}}" if len(values) > 1 else "" for end in ends]
                rows.append([name + suffix, f"{statistic(values):{form}}", *interval, *games[seed]])

    how = f"learned {'with' if first['learned_from_script'] else 'without'} a teacher"
    how += ", with communication" if first.get("communicates") else ""
    where = ", ".join(dict.fromkeys(game for game, _ in games.values()))
    print(f"\n{first['map']} ({where}), {how}. This is in {path}:")
    for name, score, low, high, *_ in rows:
        print(f"  {name:<28}{score:>10}" + (low and f"   {INTERVAL_NAME} {low} to {high}"))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *rows])
    write_output(path, text.getvalue().encode(), "run_dir")
