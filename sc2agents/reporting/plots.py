"""Draws learning curves: a panel for each map, and in it a line and a band for each method."""

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, choose, warn
from sc2agents.files import write_output
from sc2agents.reporting.curves import Curves, read_progress
from sc2agents.reporting.runs import Run, Study, read_runs, study_of
from sc2agents.reporting.statistics import INTERVAL_NAME, bootstrap_interval
from sc2agents.spec.minigames import PUBLISHED

if TYPE_CHECKING:  # Matplotlib is slow to import.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Floats = NDArray[np.float64]

SUFFIXES = (".png", ".svg", ".pdf")
MAX_PANELS = 48
X_AXES = {"steps": "steps", "minutes": "minutes of training"}
Y_AXES = {
    "eval_win_rate": "test win rate",
    "eval_score": "test score",
    "learner_win_rate": "win rate in training",
    "learner_score": "score in training",
}
BANDS = {
    "median": "Median over seeds, and quartiles.",
    "mean": f"Mean over seeds, and its {INTERVAL_NAME}.",
}

_STYLE = {
    "text.parse_math": False,  # Labels are the user's text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Conferences refuse the default, Type 3.
    "svg.fonttype": "none",
}
_MOST_POINTS = 300
_COLOURS = 10  # In Matplotlib's cycle. Each further ten methods get another kind of line.
_LINES = ("-", "-.", (0, (6, 2)))
_PANEL_WIDTH, _PANEL_HEIGHT, _LEAST_WIDTH, _TEXT_HEIGHT = 3.3, 2.7, 5.5, 0.18  # Inches.
_CHARACTERS_PER_INCH = 14
_TITLE_CHARACTERS = 42


class Band(NamedTuple):
    """A statistic over seeds and its spread, each [point]."""

    x: Floats
    middle: Floats
    low: Floats
    high: Floats


def band_of(
    series: Sequence[tuple[Floats, Floats]], statistic: str, is_rate: bool = False
) -> Band | None:
    """Pools seeds' (x, y) over the range that all of them cover. None if there is no such range.

    Where they share their x, as tests at fixed steps do, the points are just those. Otherwise each
    seed is interpolated.
    """
    start, end = max(x[0] for x, _ in series), min(x[-1] for x, _ in series)
    if start > end:
        return None
    grid = np.unique(np.concatenate([x for x, _ in series]).clip(start, end))
    if len(grid) > _MOST_POINTS:
        grid = np.linspace(start, end, _MOST_POINTS)
    values = np.array([np.interp(grid, *each) for each in series])
    if statistic == "mean":
        return Band(grid, values.mean(axis=0), *bootstrap_interval(values, is_rate=is_rate))
    return Band(grid, *np.percentile(values, [50, 25, 75], axis=0))


def draw_curves(
    folders: Sequence[str], x: str = "steps", y: str | None = None, statistic: str = "median"
) -> "Figure":
    """Returns the figure of the runs in `folders`, as the `plot` command takes them."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    x, statistic = choose("x", x, X_AXES), choose("statistic", statistic, BANDS)
    y = None if y is None else choose("y", y, Y_AXES)
    curves = read_runs(folders, lambda run: _read_curves(run, y))
    study = study_of(curves)
    if len(study.runs) > MAX_PANELS:
        raise UsageError(f"These runs play {len(study.runs)} maps. Plot at most {MAX_PANELS}.")
    if len({played.where for played in study.runs}) > 1:
        warn("These runs played different games or rules, and each has panels of its own.")

    count = len(study.runs)
    columns = count if count <= 3 else min(math.ceil(math.sqrt(count)), 5)
    rows = math.ceil(count / columns)
    with rc_context(_STYLE):
        width = max(columns * _PANEL_WIDTH, _LEAST_WIDTH)
        figure = Figure((width, rows * _PANEL_HEIGHT + 0.3), layout="constrained")
        for number, (played, methods) in enumerate(study.runs.items(), 1):
            axes = figure.add_subplot(rows, columns, number)
            by_method = {name: [curves[run] for run in runs] for name, runs in methods.items()}
            metric = y or _usual_metric([each for seeds in by_method.values() for each in seeds])
            for method, seeds in by_method.items():
                style = _style(study.methods.index(method))
                if not _draw_band(axes, seeds, x, metric, statistic, style):
                    warn(f"On {played.name}, the runs of {method} have no {metric} in common yet.")
                if metric == "learner_score":
                    teacher = style | {"linestyle": ":", "fillstyle": "none"}
                    _draw_band(axes, seeds, x, "script_score", statistic, teacher)
            title = f"{study.name_of(played)} ({played.where})"
            axes.set_title(textwrap.fill(title, _TITLE_CHARACTERS), fontsize="medium")
            _label_axes(axes, played.name, x, metric)
        _add_legend(figure, study, statistic)
    return figure


def _read_curves(run: Run, metric: str | None) -> tuple[Run, Curves]:
    curves = read_progress(run.folder)
    if metric and np.isnan(curves[metric]).all():
        raise UsageError(f"{run.folder} has logged no {metric}. Choose another --y.")
    curves["minutes"], rules = curves["seconds"] / 60, curves["rules_version"]
    return run.with_rules(rules[~np.isnan(rules)]), curves


def _usual_metric(runs: list[Curves]) -> str:
    """A team's tests, and otherwise the scores in training. A young run may have only the next."""
    for metric in ("eval_win_rate", "learner_win_rate", "learner_score", "eval_score"):
        if any(np.isfinite(curves[metric]).any() for curves in runs):
            return metric
    return "learner_score"


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number}", "linestyle": _LINES[number // _COLOURS % len(_LINES)]}


def _draw_band(
    axes: "Axes", seeds: list[Curves], x: str, y: str, statistic: str, style: dict[str, Any]
) -> bool:
    """Returns whether there was anything to draw: every seed must have values."""
    series = [(each[x][~np.isnan(each[y])], each[y][~np.isnan(each[y])]) for each in seeds]
    has_values = all(len(values) for _, values in series)
    band = band_of(series, statistic, y.endswith("win_rate")) if has_values else None
    if band is None:
        return False
    is_a_point, shade = len(band.x) == 1, {"color": style["color"], "alpha": 0.2}
    axes.plot(band.x, band.middle, marker="o" if is_a_point else "", **style)
    if len(seeds) > 1 and is_a_point:
        axes.vlines(band.x, band.low, band.high, linewidth=8, **shade)
    elif len(seeds) > 1:
        axes.fill_between(band.x, band.low, band.high, linewidth=0, **shade)
    return True


def _label_axes(axes: "Axes", map_name: str, x: str, y: str) -> None:
    from matplotlib.ticker import EngFormatter, PercentFormatter

    if y.endswith("win_rate"):
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif published := PUBLISHED.get(map_name):
        _draw_level(axes, "best SC2LE agent", published.sc2le, "top")
        _draw_level(axes, "best known", published.best_known, "bottom")
        axes.margins(y=0.1)
    if x == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel=X_AXES[x], ylabel=Y_AXES[y])
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(alpha=0.2)


def _draw_level(axes: "Axes", name: str, level: int, side: str) -> None:
    axes.axhline(level, color="0.45", linewidth=0.8, linestyle="--")
    axes.annotate(
        f"{name}, real game: {level}", (0.01, level), (0, 2 if side == "bottom" else -3),
        axes.get_yaxis_transform(), "offset points",
        color="0.35", fontsize="small", ha="left", va=side,
        bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
    )  # fmt: skip


def _add_legend(figure: "Figure", study: Study, statistic: str) -> None:
    """Adds the methods and the notes below the panels, where they hide no curve."""
    from matplotlib.lines import Line2D

    width, height = figure.get_size_inches()
    room = int(width * _CHARACTERS_PER_INCH)
    labels = [textwrap.fill(_with_seeds(study, method), room - 8) for method in study.methods]
    lines = [Line2D([], [], **_style(number)) for number in range(len(labels))]
    if any(line.get_linestyle() == ":" for axes in figure.axes for line in axes.lines):
        labels.append("the teacher's own episodes")
        lines.append(Line2D([], [], color="0.3", linestyle=":"))
    columns = max(room // (max(map(len, labels)) + 8), 1)

    notes = study.notes()
    if any(len(runs) > 1 for methods in study.runs.values() for runs in methods.values()):
        notes.insert(0, BANDS[statistic])
    caption = textwrap.wrap(" ".join(notes), room)

    # Constrained layout has room for one thing below the panels, so this makes room for both.
    legend_rows = math.ceil(sum(len(label.splitlines()) for label in labels) / columns)
    below_legend = _TEXT_HEIGHT * len(caption) + 0.05
    below_panels = below_legend + _TEXT_HEIGHT * legend_rows + 0.1
    total = height + below_panels
    figure.set_size_inches(width, total)
    figure.set_layout_engine("constrained", rect=(0, below_panels / total, 1, height / total))
    corner = 0.1 / width, below_panels / total
    figure.legend(
        lines, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns, frameon=False,
        borderaxespad=0,
    )  # fmt: skip
    figure.text(0.15 / width, below_legend / total, "\n".join(caption), va="top", color="0.3")


def _with_seeds(study: Study, method: str) -> str:
    counts = sorted({len(methods[method]) for methods in study.runs.values() if method in methods})
    seeds = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])
    return f"{method} ({seeds} seed{'s' * (counts[-1] > 1)})"


def write_plot(figure: "Figure", path: Path) -> None:
    """Saves a figure in the format of the path's suffix."""
    from matplotlib import rc_context

    picture = io.BytesIO()
    with rc_context(_STYLE):
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    write_output(path, picture.getvalue())
