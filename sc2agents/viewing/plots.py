"""Draws score against steps and minutes: a row for each map and game."""

import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.errors import UsageError
from sc2agents.files import write_output
from sc2agents.spec.published import PUBLISHED
from sc2agents.viewing.curves import Curve, grouped

SUFFIXES = (".png", ".svg", ".pdf")
MAX_ROWS = 20
_AXES = {"steps": ("steps", 1), "seconds": ("minutes of training", 60)}
_POINTS = 300


def draw_curves(curves: Sequence[Curve]) -> Any:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    rows: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for curve in curves:
        rows[curve.played, curve.game].append(curve)
    if len(rows) > MAX_ROWS:
        raise UsageError(f"These runs play {len(rows)} maps. Plot at most {MAX_ROWS} at a time.")
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure((10, 3.4 * len(rows)), layout="constrained")
        panels = figure.subplots(len(rows), 2, sharey="row", squeeze=False)
        for pair, ((played, game), members) in zip(panels, rows.items(), strict=True):
            for axes, column in zip(pair, _AXES, strict=True):
                _draw_panel(axes, members, column)
            pair[0].set_title(played, loc="left", fontweight="bold")
            pair[0].set_ylabel(f"score ({game})")
            pair[0].xaxis.set_major_formatter(EngFormatter(sep=""))
            if pair[1].get_legend_handles_labels()[0]:
                pair[1].legend(fontsize="small", loc="lower right")
    return figure


def _draw_panel(axes: Any, curves: list[Curve], column: str) -> None:
    for number, (label, members) in enumerate(grouped(curves)):
        _draw_band(
            axes, members, column, "learner_score", color=f"C{number}", label=f"learner: {label}"
        )
        _draw_band(
            axes,
            members,
            column,
            "script_score",
            color=f"C{number}",
            label="its script",
            linestyle=":",
        )
    if published := PUBLISHED.get(curves[0].played):
        for name, score, side in (
            ("best SC2LE agent", published.sc2le, "top"),
            ("best known", published.best_known, "bottom"),
        ):
            axes.axhline(score, color="0.45", linewidth=0.8, linestyle="--")
            if column != "steps":  # The other panel has the legend.
                continue
            axes.annotate(
                f"{name}, real game: {score}", (0.99, score), (0, 2 if side == "bottom" else -3),
                axes.get_yaxis_transform(), "offset points",
                color="0.35", fontsize="small", ha="right", va=side,
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            )  # fmt: skip
    axes.set_xlabel(_AXES[column][0])
    axes.set_xlim(left=0)
    axes.margins(y=0.08)
    axes.grid(alpha=0.2)


def _draw_band(axes: Any, curves: list[Curve], column: str, score: str, **style: Any) -> None:
    """The mean over seeds, and their range, for as long as all of them have figures."""
    series = []
    for curve in curves:
        scores = curve.columns[score]
        if score == "learner_score":  # Until an episode has ended, only evaluations say anything.
            scores = np.where(np.isnan(scores), curve.columns["eval_score"], scores)
        if (known := ~np.isnan(scores)).any():
            series.append((curve.columns[column][known] / _AXES[column][1], scores[known]))
    if series:
        start, end = max(x[0] for x, _ in series), min(x[-1] for x, _ in series)
        grid = np.linspace(start, max(start, end), _POINTS)
        values = np.array([np.interp(grid, *each) for each in series])
        axes.plot(grid, values.mean(axis=0), marker="o" if end <= start else "", **style)
        axes.fill_between(
            grid,
            values.min(axis=0),
            values.max(axis=0),
            color=style["color"],
            alpha=0.2,
            linewidth=0,
        )


def write_plot(curves: Sequence[Curve], path: Path) -> None:
    picture = io.BytesIO()
    draw_curves(curves).savefig(picture, format=path.suffix[1:].lower(), dpi=100)
    write_output(path, picture.getvalue())
