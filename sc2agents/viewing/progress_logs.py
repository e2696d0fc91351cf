"""Reads a run's `progress.csv` as people leave it, after the logs that were set aside before it."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, warn

COLUMNS = ("steps", "seconds", "learner_score", "script_score", "eval_score", "learner_win_rate")
MAX_LOG_BYTES = 2**28
_NEEDED = COLUMNS[:3]
_DELIMITERS = ",;\t"


def logs_in(folder: Path) -> list[Path]:
    """Oldest first: progress-1.csv, progress-2.csv and so on, and then progress.csv."""
    numbers = {
        path: float(named[1] or math.inf)
        for path in folder.glob("progress*.csv")
        if (named := re.fullmatch(r"progress(?:-([0-9]+))?\.csv", path.name))
    }
    return sorted(numbers, key=numbers.__getitem__)


def read_progress(folder: Path) -> dict[str, NDArray[np.float64]]:
    """Each of `COLUMNS`, with NaN where a row has no such figure.

    A log that cannot be read is an error only if no other can, since that is why one is set aside.
    """
    table, faults = np.empty((0, len(COLUMNS))), []
    for path in logs_in(folder):
        try:
            later = _read_log(path)
        except UsageError as fault:
            faults.append(fault)
        else:  # Steps that were played again from a checkpoint replace those that were lost.
            table = np.concatenate([table[table[:, 0] < later[0, 0]], later])
    if faults and not len(table):
        raise faults[-1]
    for each in faults:
        warn(f"{each} The curve goes without it.")
    return dict(zip(COLUMNS, table.T, strict=True))


def _read_log(path: Path) -> NDArray[np.float64]:
    try:
        if path.stat().st_size > MAX_LOG_BYTES:
            raise UsageError(f"{path} is over {MAX_LOG_BYTES >> 20} MB, which no run's log is.")
        # A crash can leave NULs in place of what was being written.
        text = re.sub("\0+", "\n", path.read_text("utf-8-sig", errors="replace"))
        rows = dict(_rows(path, text.split("\n")))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV file: {error}.") from None
    if not rows:
        raise UsageError(f"{path} has no rows of figures yet. Train for longer.")
    decimal_mark = "," if any("," in cell for cells in rows.values() for cell in cells) else "."
    table = np.array(
        [_figures(cells, decimal_mark, f"{path}, line {line}") for line, cells in rows.items()]
    )
    return table[table[:, 0].argsort(kind="stable")]


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each whole row's line, and its cells of `COLUMNS`."""
    start, delimiter, names = _header(path, lines)
    places = [names.index(name) if name in names else None for name in COLUMNS]
    # A row that was cut short is whole as far as it matters if a cell follows the last of ours.
    fewest = min(max(place or 0 for place in places) + 2, len(names))
    for number, line in enumerate(lines[start:], start + 1):
        cells = _cells(line, delimiter)
        if any(cells[len(names) :]):
            raise UsageError(
                f"{path}, line {number}, has more cells than the header. Delete that line, or if "
                "its commas are decimal marks, save the file with semicolons between the cells."
            )
        if len(cells) >= fewest and any(cells) and list(map(_name, cells)) != names:
            yield number, ["" if place is None else cells[place] for place in places]


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line, the delimiter and the columns' names."""
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS * ("steps" in line.lower()):
            names = list(map(_name, _cells(line, delimiter)))
            if set(_NEEDED) <= set(names):
                return number, delimiter, names
    if not any(map(str.strip, lines)):
        raise UsageError(f"{path} is empty. Put back a copy of it, or resume the run.")
    raise UsageError(
        f"{path} has no header with the columns {', '.join(_NEEDED)}. "
        "Keep those, and save it as CSV in UTF-8."
    )


def _cells(line: str, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _name(cell: str) -> str:
    return cell.lower().replace(" ", "_")


def _figures(cells: list[str], decimal_mark: str, where: str) -> list[float]:
    figures = []
    for name, cell in zip(COLUMNS, cells, strict=True):
        try:
            figure = float(cell.replace(decimal_mark, ".") or "nan")
        except ValueError:
            raise UsageError(
                f"{where}: {name} is {cell[:40]!r}. Write a plain number, or delete the line."
            ) from None
        is_grouped = name == "steps" and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell)
        if is_grouped or (decimal_mark == "," and "." in cell):
            raise UsageError(
                f"{where}: {name} is {cell[:40]!r}, and it is unclear which of this file's commas "
                "and points are decimal marks. Save it with no separators of thousands."
            )
        if name in ("steps", "seconds") and not math.isfinite(figure):
            raise UsageError(f"{where}: {name} has no number. Write one, or delete the line.")
        figures.append(figure if math.isfinite(figure) else math.nan)
    return figures
