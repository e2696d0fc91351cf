"""Reads a run's learning curves, even from logs that were edited or cut short."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, warn

SCORES = ("learner_score", "script_score", "eval_score", "learner_win_rate", "eval_win_rate")
COLUMNS = ("steps", "seconds", *SCORES, "rules_version")
MAX_LOG_BYTES = 2**28
_NEEDED = COLUMNS[:3]
_DELIMITERS = ",;\t"

Curves = dict[str, NDArray[np.float64]]


def logs_in(folder: Path) -> list[Path]:
    """Returns a run's logs, oldest first: progress-1.csv, progress-2.csv, ..., progress.csv."""
    numbers = {
        path: float(named[1] or math.inf)
        for path in folder.glob("progress*.csv")
        if (named := re.fullmatch(r"progress(?:-([0-9]+))?\.csv", path.name))
    }
    return sorted(numbers, key=numbers.__getitem__)


def read_progress(folder: Path) -> Curves:
    """Returns each of `COLUMNS` as an array, [rows], with NaN where a row has no value.

    A log that cannot be read is an error only if no other can, since that is why one is set aside.
    """
    if not logs_in(folder):
        raise UsageError(f"{folder} holds no progress.csv. Put back a copy of it.")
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
    """Returns one log as [rows, len(COLUMNS)], sorted by steps."""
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
        raise UsageError(f"{path} has no rows of numbers yet. Train for longer.")
    decimal_mark = "," if any("," in cell for cells in rows.values() for cell in cells) else "."
    table = np.array(
        [_numbers(cells, decimal_mark, f"{path}, line {line}") for line, cells in rows.items()]
    )
    return table[table[:, 0].argsort(kind="stable")]


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each whole row's line, and its cells of `COLUMNS`."""
    start, delimiter, names = _header(path, lines)
    places = [names.index(name) if name in names else None for name in COLUMNS]
    # A row that was cut short is whole as far as it matters if a cell follows the last score.
    fewest = min(max(place or 0 for place in places[:-1]) + 2, len(names))
    for number, line in enumerate(lines[start:], start + 1):
        cells = _cells(line, delimiter)
        if any(cells[len(names) :]):
            raise UsageError(
                f"{path}, line {number}, has more cells than the header. Delete that line, or if "
                "its commas are decimal marks, save the file with semicolons between the cells."
            )
        if len(cells) >= fewest and any(cells) and list(map(_name, cells)) != names:
            cells += [""] * (len(names) - len(cells))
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


def _numbers(cells: list[str], decimal_mark: str, where: str) -> list[float]:
    numbers = []
    for name, cell in zip(COLUMNS, cells, strict=True):
        try:
            value = float(cell.replace(decimal_mark, ".") or "nan")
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
        if name in ("steps", "seconds") and not math.isfinite(value):
            raise UsageError(f"{where}: {name} has no number. Write one, or delete the line.")
        numbers.append(value if math.isfinite(value) else math.nan)
    return numbers
