"""Writes `progress.csv`, `monitor.csv` and TensorBoard's events. No log ever stops a run."""

import csv
import io
import json
import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import tensorflow as tf

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.errors import warn
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import replacing, typed_path

_COLUMNS = (
    "steps", "seconds", "updates", "episodes", "learner_score", "script_score", "eval_score",
    "steps_per_second", "game_time_share", "game", "rules_version",
)  # fmt: skip
_SCORES = ("_score", "_win_rate")
_SECONDS_BETWEEN_ROWS = 2


class Logger(Callback):
    """Logs the means of the metrics to `folder`, every two seconds and at each evaluation.

    Logs that are there go on from where the algorithm's counters stand. A new algorithm sets
    them aside.
    """

    def __init__(self, folder: str | Path, tensorboard: bool = True) -> None:
        self._folder, self._tensorboard = typed_path(folder), tensorboard
        self._metrics: dict[str, list[float]] = defaultdict(list)
        self._functions, self._game_seconds, self._events = Counter[str](), 0.0, None

    def on_start(self, algorithm: Algorithm) -> None:
        self._counters = counters = algorithm.counters
        self._since, self._game = (counters.steps, counters.seconds), algorithm.env.game
        self._stamp = {"game": self._game, "rules_version": rules_version_of(self._game)}
        about = {"t_start": time.time(), "env_id": getattr(algorithm.env, "name", "")} | self._stamp
        self._folder.mkdir(parents=True, exist_ok=True)
        self._progress = Table(self._folder / "progress.csv", _COLUMNS)
        self._monitor = Table(self._folder / "monitor.csv", "rlt", f"#{json.dumps(about)}")
        if not counters.steps:
            self._progress.set_aside()
            self._monitor.set_aside()
        # Rows that were written after the checkpoint are about to be played again.
        self._progress.keep_up_to("steps", counters.steps)
        self._monitor.keep_up_to("t", round(counters.seconds, 3), counters.episodes)
        if self._tensorboard:
            with self._writing_events():
                self._events = tf.summary.create_file_writer(str(self._folder / "tensorboard"))
        self._is_first = True

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        activity, seconds = algorithm.activity, self._counters.seconds
        if not activity.compiled:
            self._game_seconds += activity.game_seconds
        self._functions.update(activity.functions)
        for score, length, by_teacher, _ in activity.episodes:
            if not by_teacher:
                self._monitor.rows.append({"r": score, "l": length, "t": round(seconds, 3)})
        for name, value in metrics.items():
            if name.endswith(_SCORES):  # These are means already.
                self._metrics[name].clear()
            values = self._metrics[name]
            if isinstance(value, Real) and math.isfinite(value):
                values.append(value)
        is_due = seconds - self._since[1] >= _SECONDS_BETWEEN_ROWS
        if is_due or self._is_first or "eval_score" in metrics:
            self.flush()

    def flush(self) -> None:
        """Writes a row of the means since the last one, if there has been an update."""
        if not self._metrics:
            return
        counters = self._counters
        means = {name: statistics.fmean(each) for name, each in self._metrics.items() if each}
        if seconds := counters.seconds - self._since[1]:
            means["steps_per_second"] = (counters.steps - self._since[0]) / seconds
            means["game_time_share"] = self._game_seconds / seconds
        row: dict[str, Any] = {n: float(f"{each:.6g}") for n, each in means.items() if "/" not in n}
        row |= {name: getattr(counters, name) for name in ("steps", "updates", "episodes")}
        self._progress.rows.append(row | self._stamp | {"seconds": round(counters.seconds, 3)})
        self._progress.flush()
        self._monitor.flush()
        total = self._functions.total()
        means |= {
            f"functions/{name}": count / total for name, count in self._functions.items() if total
        }
        with self._writing_events():
            for name, value in means.items():
                group = f"scores ({self._game})" if name.endswith(_SCORES) else "training"
                tf.summary.scalar(name if "/" in name else f"{group}/{name}", value)
        self._functions = Counter(dict.fromkeys(self._functions, 0))
        self._metrics.clear()
        self._since, self._game_seconds = (counters.steps, counters.seconds), 0.0
        self._is_first = False

    def write_clip(self, gif: bytes) -> None:
        """Adds a GIF to TensorBoard's image tab. `tf.summary.image` cannot write one."""
        summary = tf.compat.v1.Summary()
        summary.value.add(tag=f"play ({self._game})").image.encoded_image_string = gif
        with self._writing_events():
            tf.summary.experimental.write_raw_pb(summary.SerializeToString())

    @contextmanager
    def _writing_events(self) -> Iterator[None]:
        """Within this, `tf.summary` writes to our folder. An error there only warns."""
        writer = self._events or tf.summary.create_noop_writer()
        try:
            with writer.as_default(step=self._counters.steps):
                yield
        except tf.errors.OpError:
            warn(f"Cannot write TensorBoard's events in {self._folder}. Training goes on without.")
            self._events = None

    def on_end(self, algorithm: Algorithm) -> None:
        self.flush()
        self._progress.close()
        self._monitor.close()
        with self._writing_events():
            if self._events:
                self._events.close()


class Table:
    """A CSV log that survives what people and full disks do to it.

    Add to `rows`, then `flush`. Rows that cannot be written wait. A new key adds a column.
    """

    def __init__(self, path: Path, columns: Iterable[str], comment: str = "") -> None:
        self._path, self._columns, self._comment = path, list(columns), comment
        self.rows: list[dict[str, Any]] = []
        self._limits: tuple[str, float, int | None] | None = None
        self._is_whole = self._has_warned = False

    def keep_up_to(self, column: str, most: float, rows: int | None = None) -> None:
        """Drops the stored rows whose `column` is above `most`, and any after the first `rows`."""
        self._limits = column, most, rows
        self.flush()

    def set_aside(self) -> None:
        """Renames the file if it has rows, so that this table begins empty."""
        with suppress(OSError):
            if self._stored_rows():
                self._path.rename(aside := self._unused_path())
                warn(f"{self._path} held an earlier run's rows, and is kept as {aside.name}.")

    def flush(self) -> None:
        """Writes the waiting rows, or warns once if it cannot."""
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
        """Writes any rows that still wait to a file of their own."""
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
