"""Writes `progress.csv`, `monitor.csv` and TensorBoard's events. No log ever stops a run."""

import json
import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

import tensorflow as tf

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.errors import warn
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.experiment.tables import Table
from sc2agents.files import typed_path

_COLUMNS = (
    "steps", "seconds", "updates", "episodes", "learner_score", "script_score", "eval_score",
    "steps_per_second", "game_time_share", "game", "rules_version",
)  # fmt: skip
_SCORES = ("_score", "_win_rate")
_SECONDS_BETWEEN_ROWS = 2


class Logger(Callback):
    """Logs the means of the metrics to `folder`, every two seconds and at each evaluation.

    Logs that are there go on from where the algorithm's counters stand.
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
        # Rows that were written after the checkpoint are about to be played again.
        self._progress = Table(self._folder / "progress.csv", _COLUMNS)
        self._progress.keep_up_to("steps", counters.steps)
        self._monitor = Table(self._folder / "monitor.csv", "rlt", f"#{json.dumps(about)}")
        self._monitor.keep_up_to("t", round(counters.seconds, 3), counters.episodes)
        if self._tensorboard:
            with self._sparing_the_run():
                self._events = tf.summary.create_file_writer(str(self._folder / "tensorboard"))
        self._is_first = True

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        activity, seconds = algorithm.activity, self._counters.seconds
        self._game_seconds += activity.game_seconds * (not activity.compiled)
        self._functions.update(activity.functions)
        for score, length, by_teacher, _ in activity.episodes:
            self._monitor.rows += [{"r": score, "l": length, "t": round(seconds, 3)}] * (
                not by_teacher
            )
        for name, value in metrics.items():
            if name.endswith(_SCORES):  # These are means already.
                self._metrics[name].clear()
            self._metrics[name] += [value] * (isinstance(value, Real) and math.isfinite(value))
        is_due = seconds - self._since[1] >= _SECONDS_BETWEEN_ROWS
        if is_due or self._is_first or "eval_score" in metrics:
            self.flush()

    def flush(self) -> None:
        """Writes a row of the means since the last one, if there has been an update."""
        if not self._metrics:
            return
        counters = self._counters
        figures = {name: statistics.fmean(each) for name, each in self._metrics.items() if each}
        if seconds := counters.seconds - self._since[1]:
            figures["steps_per_second"] = (counters.steps - self._since[0]) / seconds
            figures["game_time_share"] = self._game_seconds / seconds
        row: dict[str, Any] = {
            n: float(f"{each:.6g}") for n, each in figures.items() if "/" not in n
        }
        row |= {name: getattr(counters, name) for name in ("steps", "updates", "episodes")}
        self._progress.rows.append(row | self._stamp | {"seconds": round(counters.seconds, 3)})
        self._progress.flush()
        self._monitor.flush()
        total = self._functions.total()
        figures |= {
            f"functions/{name}": count / total for name, count in self._functions.items() if total
        }
        with self._sparing_the_run():
            for name, value in figures.items():
                group = f"scores ({self._game})" if name.endswith(_SCORES) else "training"
                tf.summary.scalar(name if "/" in name else f"{group}/{name}", value)
        self._functions = Counter(dict.fromkeys(self._functions, 0))
        self._metrics.clear()
        self._since, self._game_seconds = (counters.steps, counters.seconds), 0.0
        self._is_first = False

    def write_clip(self, gif: bytes) -> None:
        """TensorBoard's image tab plays a GIF, though `tf.summary.image` cannot write one."""
        summary = tf.compat.v1.Summary()
        summary.value.add(tag=f"play ({self._game})").image.encoded_image_string = gif
        with self._sparing_the_run():
            tf.summary.experimental.write_raw_pb(summary.SerializeToString())

    @contextmanager
    def _sparing_the_run(self) -> Iterator[None]:
        """Also makes our events the ones that `tf.summary` writes."""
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
        with self._sparing_the_run():
            if self._events:
                self._events.close()
