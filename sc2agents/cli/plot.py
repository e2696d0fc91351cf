"""The `plot` command."""

from sc2agents.cli.command import Command, Flag
from sc2agents.evaluation.paths import output_path
from sc2agents.viewing.curves import read_curves
from sc2agents.viewing.plots import SUFFIXES, write_plot


def _run(*folders: str, out: str = "plot.png") -> None:
    target = output_path(out, SUFFIXES)
    write_plot(read_curves(folders), target)
    print(f"Wrote {target}")


COMMAND = Command(
    "Draw the scores of runs against steps and minutes, with a confidence interval over seeds.",
    {"out": Flag(str, "A .png, .svg or .pdf; plot.png by default.")},
    _run,
    "RUN_DIR...",
)
