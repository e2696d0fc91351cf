"""Plots score against steps and minutes, with the runs that differ only in seed as one band."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import bootstrap_interval
from sc2agents.files import write_output
from sc2agents.spec.minigames import PUBLISHED
from sc2agents.viewing.curves import Curve

if TYPE_CHECKING:  # Matplotlib is slow to import.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

SUFFIXES = (".png", ".svg", ".pdf")
MAX_ROWS = 20
_AXES = {"steps": ("steps", 1), "seconds": ("minutes of training", 60)}
_WINS = "learner_win_rate"
_POINTS = 300
_COLOURS = 10  # In Matplotlib's cycle. Each further ten groups get another kind of line.
_LINES = ("-", "-.", (0, (6, 2)))
_LEGEND_CHARACTERS = 125  # Across the figure.
_PANEL_INCHES, _LEGEND_ROW_INCHES = 3.3, 0.2

Options = dict[str, Any]

# Each of these brings other options with it, as presets do.
_MAIN_OPTIONS = ("preset", "algorithm", "network", "actions", "backend", "teacher", "init_from")
_ALWAYS_SHOWN = ("algorithm", "network", "teacher", "init_from")
_NOT_OF_LEARNING = (
    "seed", "log", "device", "episodes", "eval_every", "eval_episodes", "vec_env", "render",
    "save_every", "save_replay", "replay_every", "replay_dir", "game_timeout", "ray_address",
    "run_dir", "resume", "eager",
)  # fmt: skip
_MOST_NAMED = 3  # Besides the main_options, unless more are needed to tell two groups apart.
_LONGEST_VALUE = 32


class Group(NamedTuple):
    """Runs that differ only in their seed, and their label in the legend."""

    label: str
    curves: list[Curve]


def grouped(curves: Sequence[Curve]) -> list[Group]:
    """Groups the runs that differ only in their seed, and labels each by what sets it apart.

    Minor options are compared only among runs with the same main options, since a preset changes
    many minor ones at once.
    """
    main_options = _differing(curves, _MAIN_OPTIONS)
    groups = []
    for family in _split(curves, main_options):
        names = dict.fromkeys(name for curve in family for name in curve.options)
        others = _differing(family, (name for name in names if name not in _NOT_OF_LEARNING))
        named = _options_to_name(others, family)
        for members in _split(family, others):
            words = _describe_options(members[0].options, [*main_options, *named])
            words += [f"and {len(others) - len(named)} more"] * (named != others)
            seeds = {curve.options.get("seed") for curve in members}
            count = f"{len(members)} {'seed' if len(seeds) == len(members) else 'run'}"
            count += "s" * (len(members) > 1)
            groups.append(Group(f"{', '.join(words)} ({count})" if words else count, members))
    return groups


def in_common(curves: Sequence[Curve]) -> str:
    """Returns in words the algorithm, network and teacher, where all the runs share them."""
    shared = [name for name in _ALWAYS_SHOWN if not _differing(curves, [name])]
    words = _describe_options(curves[0].options, shared)
    words += ["imitation alone"] * all(curve.options.get("rl_weight") == 0 for curve in curves)
    return ", ".join(words)


def _differing(curves: Sequence[Curve], names: Iterable[str]) -> list[str]:
    """A run that lacks an option, as an older one may, does not differ by that alone."""
    return [
        name
        for name in names
        if len({curve.options[name] for curve in curves if name in curve.options}) > 1
    ]


def _split(curves: Sequence[Curve], names: Sequence[str]) -> list[list[Curve]]:
    parts: dict[tuple[Any, ...], list[Curve]] = {}
    for curve in curves:
        parts.setdefault(tuple(map(curve.options.get, names)), []).append(curve)
    return list(parts.values())


def _options_to_name(names: list[str], curves: Sequence[Curve]) -> list[str]:
    """Returns the first few of `names`, and any more that tell two groups apart."""
    named = names[:_MOST_NAMED]
    for name in names[_MOST_NAMED:]:
        if len(_split(curves, [*named, name])) > len(_split(curves, named)):
            named.append(name)
    return named


def _describe_options(options: Options, names: Iterable[str]) -> list[str]:
    return [words for name in names if name in options and (words := _phrase(name, options[name]))]


def _phrase(name: str, value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    if len(text) > _LONGEST_VALUE:
        text = "…" + text[-_LONGEST_VALUE:]
    if name == "teacher":
        return {"none": "no teacher", "script": "taught by the script"}.get(
            text, f"taught by {text}"
        )
    if name in ("algorithm", "network"):
        return text
    if name in _MAIN_OPTIONS and not value:
        return ""
    return f"fine-tuned from {text}" if name == "init_from" else f"{name}={text}"


def draw_curves(curves: Sequence[Curve]) -> "Figure":
    """Returns a figure with a row for each map and game, against steps and against minutes."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    rows: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for curve in curves:
        rows[curve.played, curve.game].append(curve)
    if len(rows) > MAX_ROWS:
        raise UsageError(f"These runs play {len(rows)} maps. Plot at most {MAX_ROWS} at a time.")
    groups = list(map(grouped, rows.values()))
    heights = [_PANEL_INCHES + _LEGEND_ROW_INCHES * _legend_rows(each) for each in groups]
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure((10, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
        for part, ((played, game), members), each in zip(parts, rows.items(), groups, strict=True):
            pair = part.subplots(1, 2, sharey=True)
            are_teams = all(np.isfinite(one.columns[_WINS]).any() for one in members)
            for axes, column in zip(pair, _AXES, strict=True):
                _draw_panel(axes, each, column, _WINS if are_teams else "learner_score")
            part.suptitle(
                ": ".join(filter(None, (played, in_common(members)))),
                x=0.01, ha="left", fontweight="bold", wrap=True,
            )  # fmt: skip
            pair[0].set_ylabel(f"{'win rate in training' if are_teams else 'score'} ({game})")
            pair[0].xaxis.set_major_formatter(EngFormatter(sep=""))
            _add_legend(part, each)
    return figure


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number}", "linestyle": _LINES[number // _COLOURS % len(_LINES)]}


def _legend_columns(groups: list[Group]) -> int:
    return max(_LEGEND_CHARACTERS // max(36, *(len(label) + 8 for label, _ in groups)), 1)


def _legend_rows(groups: list[Group]) -> int:
    lines = sum(len(textwrap.wrap(label, _LEGEND_CHARACTERS)) for label, _ in groups)
    return -(-(lines + 2) // _legend_columns(groups))


def _add_legend(part: "SubFigure", groups: list[Group]) -> None:
    """Below the panels, where it hides no curve."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    entries: list[Any] = [
        Line2D([], [], label=textwrap.fill(label, _LEGEND_CHARACTERS), **_style(number))
        for number, (label, _) in enumerate(groups)
    ]
    curves = [curve for group in groups for curve in group.curves]
    if any(np.isfinite(curve.columns["script_score"]).any() for curve in curves):
        entries.append(Line2D([], [], color="0.3", linestyle=":", label="the teacher's own games"))
    if len(curves) > len(groups):
        entries.append(Patch(color="0.85", label="95% bootstrap interval of the mean"))
    part.legend(
        handles=entries,
        loc="outside lower left",
        ncols=_legend_columns(groups),
        fontsize="small",
        frameon=False,
    )


def _draw_panel(axes: "Axes", groups: list[Group], column: str, score: str) -> None:
    for number, (_, curves) in enumerate(groups):
        _draw_band(axes, curves, column, score, _style(number))
        _draw_band(axes, curves, column, "script_score", _style(number) | {"linestyle": ":"})
    if published := PUBLISHED.get(groups[0].curves[0].played):
        for name, level, side in (
            ("best SC2LE agent", published.sc2le, "top"),
            ("best known", published.best_known, "bottom"),
        ):
            axes.axhline(level, color="0.45", linewidth=0.8, linestyle="--")
            if column != "steps":  # Once is enough.
                continue
            axes.annotate(
                f"{name}, real game: {level}", (0.01, level), (0, 2 if side == "bottom" else -3),
                axes.get_yaxis_transform(), "offset points",
                color="0.35", fontsize="small", ha="left", va=side,
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            )  # fmt: skip
    axes.set_xlabel(_AXES[column][0])
    axes.set_xlim(left=0)
    axes.margins(y=0.08)
    axes.grid(alpha=0.2)


def _draw_band(
    axes: "Axes", curves: list[Curve], column: str, score: str, style: dict[str, Any]
) -> None:
    """The mean over seeds, and its confidence interval, for as long as all of them have figures."""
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
        if len(series) > 1:
            low, high = bootstrap_interval(values)
            shade = {"color": style["color"], "alpha": 0.2}
            if end > start:
                axes.fill_between(grid, low, high, linewidth=0, **shade)
            else:
                axes.vlines(start, low[0], high[0], linewidth=8, **shade)


def write_plot(curves: Sequence[Curve], path: Path) -> None:
    """Saves `draw_curves` in the format of the path's suffix."""
    picture = io.BytesIO()
    draw_curves(curves).savefig(picture, format=path.suffix[1:].lower(), dpi=100)
    write_output(path, picture.getvalue())
