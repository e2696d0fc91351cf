"""Measures the battles beside the real game's, and rewrites the tables in docs/fidelity.md.

Name `orders`, `random` or `teams` to measure only those. The others keep their stored figures.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.battles import orders, random_play, teams
from benchmarks.fidelity import recordings
from benchmarks.records import Results, write_table

PLACE_ERROR = 0.05
FACTOR = 1.5
STEPS_SHARE = 0.1
MOST_GAP = 0.2
LEAST_WINS = 0.01  # A team that never wins would match in any game, and flatter the mean gap.
PARTS = {"fitted": False, "held out": True}


def measure_orders() -> dict[str, Any]:
    return {
        name: {part: orders.measure(name, held_out) for part, held_out in PARTS.items()}
        for name in orders.MAPS
    }


def measure_random() -> dict[str, Any]:
    return {name: random_play.measure(name) for name in sorted(random_play.real_figures())}


def measure_teams() -> dict[str, Any]:
    return {
        team.name: {
            "held_out": team.held_out,
            "real": {"win_rate": team.win_rate, "steps": team.steps},
            "ours": teams.measure(team),
        }
        for team in teams.real_teams()
    }


def _marked(text: str, holds: bool) -> str:
    return text if holds else f"**{text}**"


def write_orders(results: dict[str, Any]) -> str:
    def pair(figures: list[float], style: str, negligible: float = 0.0) -> str:
        ours, between = figures
        return _marked(
            f"{ours:{style}} / {between:{style}}", ours <= max(FACTOR * between, negligible)
        )

    rows = [
        [
            name,
            f"{each['episodes']} {part}",
            _marked(f"{each['before']:.3f}", each["before"] < PLACE_ERROR),
            pair(each["places"], ".2f", PLACE_ERROR),
            pair(each["death_loop"], ".1f"),
            pair(each["victim"], ".0%"),
        ]
        for name, parts in results.items()
        for part, each in parts.items()
    ]
    header = ["Map", "Episodes", "Places before the first hit", "Places 5 steps later"]
    return write_table(
        "fidelity.md", "orders", [*header, "First death's loop", "Another victim"], rows
    )


def write_random(results: dict[str, Any]) -> str:
    def cells(figure: dict[str, Any], style: str) -> list[str]:
        ours = _marked(f"{figure['ours']:{style}}", figure["holds"])
        return [f"{figure['real']:{style}} ± {figure['error']:{style}}", ours]

    rows = [
        [name, *cells(each["ret"], ".2f"), *cells(each["steps"], ".1f")]
        for name, each in results.items()
    ]
    header = ["Map", "Real return", "Simulator", "Real steps", "Simulator"]
    return write_table("fidelity.md", "random", header, rows)


def write_teams(results: dict[str, Any]) -> str:
    rows, gaps = [], {part: [] for part in PARTS}
    for part, held_out in PARTS.items():
        for name, each in results.items():
            if each["held_out"] != held_out:
                continue
            real, ours = each["real"], each["ours"]
            gap = abs(ours["win_rate"] - real["win_rate"])
            if real["win_rate"] >= LEAST_WINS:
                gaps[part].append(gap)
            is_near = not real["steps"] or abs(ours["steps"] / real["steps"] - 1) <= STEPS_SHARE
            wins = _marked(f"{ours['win_rate']:.0%}", gap <= MOST_GAP)
            steps = f"{real['steps']:.1f}" if real["steps"] else "", f"{ours['steps']:.1f}"
            rows.append(
                [name, part, f"{real['win_rate']:.0%}", wins, steps[0], _marked(steps[1], is_near)]
            )
    gaps["all"] = [gap for part in PARTS for gap in gaps[part]]
    summary = [
        [f"{len(each)} {part}", f"{100 * np.mean(each):.1f}", f"{100 * max(each):.1f}"]
        for part, each in gaps.items()
    ]
    header = ["Team", "Part", "Real wins", "Simulator", "Real steps", "Simulator"]
    return write_table("fidelity.md", "teams", header, rows) + write_table(
        "fidelity.md", "gaps", ["Teams", "Mean gap in wins, points", "Largest"], summary
    )


GROUPS: dict[str, tuple[Callable[[], Any], Callable[[Any], str]]] = {
    "orders": (measure_orders, write_orders),
    "random": (measure_random, write_random),
    "teams": (measure_teams, write_teams),
}


def main(chosen: list[str]) -> None:
    if set(chosen) - set(GROUPS):
        sys.exit(f"The groups are: {', '.join(GROUPS)}.")
    if not recordings.are_present():
        sys.exit(f"Set {recordings.VARIABLE} to the folder of recordings. See docs/fidelity.md.")
    results = Results("battles")
    for name, (measure, write) in GROUPS.items():
        if name in chosen or not chosen:
            results.keep(name, measure())
        print(write(results.get(name)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
