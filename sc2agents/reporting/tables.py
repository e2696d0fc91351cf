"""Compares runs' closing evaluations as a table, in Markdown, CSV or LaTeX."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sc2agents.errors import UsageError, choose, warn
from sc2agents.reporting.runs import Played, Run, read_json, read_runs, study_of
from sc2agents.reporting.statistics import (
    INTERVAL_NAME,
    bootstrap_interval,
    interquartile_mean,
    interquartile_mean_across,
    stratified_interval,
)
from sc2agents.spec.minigames import PUBLISHED

METRICS = ("win_rate", "score")
STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "iqm": interquartile_mean,
}
_HEADINGS = {"win_rate": "win rate (%)", "score": "score", "scaled_score": "scaled score (%)"}
_UNEQUAL_LENGTHS = "the methods trained for different lengths"

Results = dict[str, float]  # A run's, by metric.
Seeds = dict[str, list[float]]  # On one task: each method's values, one for each seed.


class Cell(NamedTuple):
    """A statistic over some runs, with its 95% interval. One seed has none."""

    value: float
    interval: tuple[float, float] | None
    runs: int
    remarks: Sequence[str] = ()  # Such as that it learned from a shaped reward.


class Row(NamedTuple):
    """One map, or the interquartile mean across several."""

    name: str
    played: Played  # Its game and rules.
    metric: str
    statistic: str
    cells: dict[str, Cell]  # By method.


class Table(NamedTuple):
    """A row for each map and a column for each method."""

    methods: list[str]
    maps: list[Row]
    across_maps: list[Row]
    notes: list[str]


def compare(folders: Sequence[str], metric: str | None = None, statistic: str = "mean") -> Table:
    """Returns the table of the runs in `folders`, as the `compare` command takes them."""
    metric = None if metric is None else choose("metric", metric, METRICS)
    statistic = choose("statistic", statistic, STATISTICS)
    results = read_runs(folders, lambda run: _read_results(run, metric))
    study = study_of(results)
    unequal = study.unequal_lengths()

    maps = []
    poolable: dict[tuple[str, str], dict[Played, Seeds]] = {}
    for played, methods in study.runs.items():
        is_team = all("win_rate" in results[run] for runs in methods.values() for run in runs)
        measured = metric or ("win_rate" if is_team else "score")
        seeds = {name: [results[run][measured] for run in runs] for name, runs in methods.items()}
        lengths = [_UNEQUAL_LENGTHS] * (study.name_of(played) in unequal)
        cells = {
            name: _over_seeds(values, measured, statistic, study.remarks(played, name) + lengths)
            for name, values in seeds.items()
        }
        maps.append(Row(study.name_of(played), played, measured, statistic, cells))
        poolable.setdefault((played.where, measured), {})[played] = seeds
    pooled = {key: tasks for key, tasks in poolable.items() if len(tasks) > 1}
    across = [_across_maps(tasks, measured) for (_, measured), tasks in pooled.items()]
    across = [row for row in across if row.cells]

    notes = _explanation(statistic, across)
    if unequal:
        notes.append(f"The methods trained for different lengths on {', '.join(unequal)}.")
    if len({played.where for played in study.runs}) > 1:
        notes.append("These runs played different games or rules, which are not pooled.")
        warn(notes[-1])
    return Table(study.methods, maps, across, notes + study.notes())


def _read_results(run: Run, metric: str | None) -> tuple[Run, Results]:
    path = run.folder / "evaluation.json"
    if not path.exists():
        raise UsageError(f"{run.folder} has no closing evaluation yet. Finish it with --resume.")

    def parse(stored: Any) -> tuple[Run, Results]:
        results = {"score": float(stored["mean"])}
        results |= {"win_rate": float(stored["win_rate"])} if "win_rate" in stored else {}
        if not all(map(math.isfinite, results.values())):
            raise ValueError("a result is not a finite number")
        rules = str(stored.get("rules_version") or "")
        played = run.played._replace(game=str(stored["game"]), rules=rules)
        return replace(run, played=played), results

    scored, results = read_json(path, parse)
    if metric and metric not in results:
        raise UsageError(f"{run.folder} is not a team's run, and has no {metric}.")
    return scored, results


def _over_seeds(values: list[float], metric: str, statistic: str, remarks: list[str]) -> Cell:
    low, high = bootstrap_interval(values, STATISTICS[statistic], metric == "win_rate")
    interval = (float(low), float(high)) if len(values) > 1 else None
    return Cell(float(STATISTICS[statistic](values)), interval, len(values), remarks)


def _across_maps(tasks: dict[Played, Seeds], metric: str) -> Row:
    """Only a method that ran on every one of the maps has a cell."""
    if metric == "score":
        metric = "scaled_score"
        tasks = {played: _scaled(played, seeds) for played, seeds in tasks.items()}
    first, cells = next(iter(tasks)), {}
    for method in tasks[first]:
        samples = [seeds.get(method, []) for seeds in tasks.values()]
        fewest, interval = min(map(len, samples)), None
        if fewest > 1:
            is_rate = metric == "win_rate"
            low, high = stratified_interval(samples, interquartile_mean_across, is_rate)
            interval = float(low), float(high)
        if fewest:
            value = float(interquartile_mean_across(*samples))
            cells[method] = Cell(value, interval, sum(map(len, samples)))
    return Row(f"IQM of {len(tasks)} maps", first, metric, "iqm", cells)


def _scaled(played: Played, seeds: Seeds) -> Seeds:
    """Brings a map's scores to a scale that other maps share."""
    if played.name in PUBLISHED:
        low, high = 0.0, float(PUBLISHED[played.name].best_known)
    else:
        low, high = min(map(min, seeds.values())), max(map(max, seeds.values()))
    return {
        method: [(value - low) / (high - low) if high > low else 1.0 for value in values]
        for method, values in seeds.items()
    }


def _explanation(statistic: str, across: list[Row]) -> list[str]:
    notes = [
        f"Each cell has the {statistic.replace('iqm', 'interquartile mean')} over seeds of the "
        f"closing evaluation, [its {INTERVAL_NAME}, from a bootstrap standard error] and (the "
        "number of runs)."
    ]
    if across:
        notes.append(
            "IQM is the interquartile mean of a method's runs across the maps, if it ran on all of "
            "them. Its standard error is from a stratified bootstrap."
        )
    if any(row.metric == "scaled_score" for row in across):
        notes.append(
            "A scaled score is a share of the best known on the real game, for a mini-game. "
            "Otherwise it goes from the map's lowest run in this table to its highest."
        )
    return notes


# Writing.


def _words(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    """Returns the header and each row as text, in which `escape` has made names safe."""
    lines = [["Map", "Game", "Metric", *table.methods]]
    for row in table.maps + table.across_maps:
        cells = [_cell_words(row.cells.get(method), row.metric) for method in table.methods]
        lines.append([row.name, row.played.where, _HEADINGS[row.metric], *cells])
    return [list(map(escape, line)) for line in lines]


def _cell_words(cell: Cell | None, metric: str) -> str:
    if cell is None:
        return "-"
    numbers = np.array([cell.value, *(cell.interval or ())]) * (1 if metric == "score" else 100)
    digits = 2 if metric == "score" and np.abs(numbers).max() < 10 else 1
    value, *ends = (f"{number:z.{digits}f}" for number in numbers)
    return f"{value} [{', '.join(ends)}] ({cell.runs})" if ends else f"{value} ({cell.runs})"


def _for_markdown(text: str) -> str:
    """An underscore inside a word is plain text already, as are brackets that begin no link."""
    return re.sub(r"[\\|*`<>~&$]|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def as_markdown(table: Table) -> str:
    """Returns a table that also lines up as plain text, and its notes."""
    header, *rows = _words(table, _for_markdown)
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    text = "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
    return text + "\n" + "".join(f"{_for_markdown(note)}\n" for note in table.notes)


_IN_LATEX = str.maketrans(
    {each: rf"\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\ldots{}"}
)


def _for_latex(text: str) -> str:
    escaped = text.translate(_IN_LATEX)
    return f"{{}}{escaped}" if text[:1] in "[*" else escaped  # Or `\\` would take it as its own.


def as_latex(table: Table) -> str:
    """Returns a `table` environment with the notes as its caption. It needs `booktabs`."""
    header, *rows = (" & ".join(line) + r" \\" for line in _words(table, _for_latex))
    if table.across_maps:
        rows.insert(len(table.maps), r"\midrule")
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_for_latex(' '.join(table.notes))}}}",
        rf"\begin{{tabular}}{{lll{'r' * len(table.methods)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _for_spreadsheets(text: str) -> str:
    """Text that begins like a formula gets an apostrophe."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def as_csv(table: Table) -> str:
    """Returns a line for each map and method, with plain numbers. A win rate is from 0 to 1."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = "map", "game", "rules_version", "method", "metric", "statistic"
    writer.writerow([*names, "value", "low", "high", "runs", "notes"])
    for row in table.maps + table.across_maps:
        for method, cell in row.cells.items():
            words = row.name, row.played.game, row.played.rules, method, row.metric, row.statistic
            ends = [f"{end:.6g}" for end in cell.interval] if cell.interval else ["", ""]
            numbers = f"{cell.value:.6g}", *ends, cell.runs
            writer.writerow([*map(_for_spreadsheets, words), *numbers, "; ".join(cell.remarks)])
    return text.getvalue()


WRITERS = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}
