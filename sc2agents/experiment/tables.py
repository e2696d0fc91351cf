"""CSV logs that survive what people and full disks do to them."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from sc2agents.errors import warn
from sc2agents.files import replacing


class Table:
    """Add to `rows`, then `flush`. Rows that cannot be written wait. A new key adds a column."""

    def __init__(self, path: Path, columns: Iterable[str], comment: str = "") -> None:
        self._path, self._columns, self._comment = path, list(columns), comment
        self.rows: list[dict[str, Any]] = []
        self._limits: tuple[str, float, int | None] | None = None
        self._is_whole = self._has_warned = False

    def keep_up_to(self, column: str, most: float, rows: int | None = None) -> None:
        self._limits = column, most, rows
        self.flush()

    def flush(self) -> None:
        try:
            if self._is_whole and self._path.exists() and not self._new_columns():
                self._is_whole = False  # A failure may tear a line.
                with self._path.open("a", newline="", encoding="utf-8") as file:
                    csv.DictWriter(file, self._columns, lineterminator="\n").writerows(self.rows)
            else:
                self._write(self._path, self._stored_rows())
        except OSError as error:
            if not self._has_warned:
                warn(
                    f"Cannot write {self._path}: {error.strerror}. Its rows wait until that works."
                )
            self._has_warned = True
        else:
            self.rows, self._limits, self._is_whole = [], None, True

    def close(self) -> None:
        if self.rows:  # As when a spreadsheet holds the file, on Windows.
            with suppress(OSError):
                self._write(spare := self._unused_path(), [])
                warn(f"The last rows of {self._path.name} are in {spare}.")

    def _new_columns(self) -> list[str]:
        return [*{key: None for row in self.rows for key in row if key not in self._columns}]

    def _write(self, path: Path, stored: list[dict[str, Any]]) -> None:
        columns, text = self._columns + self._new_columns(), io.StringIO()
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        text.write(self._comment and f"{self._comment}\n")
        writer.writeheader()
        writer.writerows(stored + self.rows)
        with replacing(path) as file:
            file.write(text.getvalue().encode())
        self._columns = columns

    def _stored_rows(self) -> list[dict[str, Any]]:
        """Those to keep. A file that is no longer as we wrote it is set aside, whole."""
        if not self._path.exists():
            return []
        try:
            return self._parsed(self._path.read_text("utf-8-sig").rstrip("\0"))
        except (ValueError, csv.Error):
            self._path.rename(aside := self._unused_path())
            warn(f"{self._path} cannot be continued as it was saved, and is kept as {aside.name}.")
            return []

    def _parsed(self, text: str) -> list[dict[str, Any]]:
        lines, comment = [line for line in text.splitlines() if line.strip()], self._comment
        if comment and lines and lines[0].startswith("#"):
            comment = lines.pop(0)
        if not lines:
            return []
        header, *records = csv.reader(lines)
        if records and len(records[-1]) < len(header) and not text.endswith("\n"):
            records.pop()  # It was being written.
        if self._columns[0] not in header or any(len(each) > len(header) for each in records):
            raise ValueError
        rows = [dict(zip(header, record, strict=False)) for record in records]
        if self._limits:
            column, most, first_rows = self._limits
            rows = [row for row in rows[:first_rows] if float(row.get(column, "")) <= most]
        self._columns = header + [each for each in self._columns if each not in header]
        self._comment = comment
        return rows

    def _unused_path(self) -> Path:
        paths = (self._path.with_stem(f"{self._path.stem}-{number}") for number in count(1))
        return next(path for path in paths if not path.exists())
