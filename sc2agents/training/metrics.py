"""Keeps a run's figures, and writes `progress.csv`, `monitor.csv` and TensorBoard's events."""

import csv
import json
import math
import statistics
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import replacing
from sc2agents.training.checkpoints import Counters
from sc2agents.training.config import Config
from sc2agents.training.pool import Activity
from sc2agents.training.run_folder import RunFolder

Row = dict[str, Any]

_COLUMNS = (
    "steps", "seconds", "updates", "episodes", "learner_score", "script_score", "eval_score",
    "steps_per_second", "game_time_share",
)  # fmt: skip
_RECENT_EPISODES = 32  # At least; a large pool finishes more than that at once.


def _append(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _keep_lines(path: Path, lines: Iterable[bytes]) -> None:
    with replacing(path) as file:
        file.writelines(line for line in lines if line.endswith(b"\n"))


class Recorder:
    """Keeps the learner's scores apart from the script's, which `monitor.csv` leaves out."""

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        counters: Counters,
        game: str,
        metric_names: Sequence[str],
    ) -> None:
        self._folder, self._counters, self._game = folder, counters, game
        self._columns = (*_COLUMNS, *metric_names, "game", "rules_version")
        recent = max(_RECENT_EPISODES, config.games)
        self._recent = {scripted: deque[float](maxlen=recent) for scripted in (False, True)}
        self._metrics: dict[str, list[float]] = defaultdict(list)
        self._episodes: list[tuple[float, int, float]] = []
        self._since = counters.steps, counters.seconds
        self._game_seconds, self._functions = 0.0, Counter[str]()
        self._events = None
        if config.log == "tensorboard":
            self._events = tf.summary.create_file_writer(str(folder.tensorboard))
        self._start_files(config.name)

    def _start_files(self, name: str) -> None:
        """On resuming, drops the rows that were written after the checkpoint."""
        folder, counters = self._folder, self._counters
        if folder.progress.exists():
            header, *rows = folder.progress.read_bytes().splitlines(keepends=True)
            whole = (row for row in rows if row.endswith(b"\n") and row.strip())
            _keep_lines(
                folder.progress,
                [header, *(row for row in whole if int(row.split(b",")[0]) <= counters.steps)],
            )
        else:
            _keep_lines(folder.progress, [",".join(self._columns).encode() + b"\n"])
        if folder.monitor.exists():
            _keep_lines(
                folder.monitor,
                folder.monitor.read_bytes().splitlines(keepends=True)[: 2 + counters.episodes],
            )
        else:
            about = {
                "t_start": time.time(),
                "env_id": name,
                "game": self._game,
                "rules_version": rules_version_of(self._game),
            }
            _keep_lines(folder.monitor, [f"#{json.dumps(about)}\nr,l,t\n".encode()])

    def add(self, activity: Activity, metrics: dict[str, float]) -> None:
        counters = self._counters
        counters.steps += activity.steps
        counters.updates += 1
        self._game_seconds += activity.game_seconds
        self._functions.update(activity.functions)
        for episode in activity.episodes:
            self._recent[episode.scripted].append(episode.score)
            if not episode.scripted:
                counters.episodes += 1
                self._episodes.append((episode.score, episode.length, round(counters.seconds, 3)))
        for name, value in metrics.items():
            if math.isfinite(value):
                self._metrics[name].append(value)

    def write_row(self, eval_score: float | None = None) -> Row | None:
        """Writes the means since the last row. None if there has been no step since."""
        counters = self._counters
        steps, seconds = counters.steps - self._since[0], counters.seconds - self._since[1]
        if not steps:
            return None
        averaged = self._metrics | {
            "learner_score": self._recent[False],
            "script_score": self._recent[True],
        }
        figures = {name: statistics.fmean(values) for name, values in averaged.items() if values}
        figures |= {
            "steps_per_second": steps / seconds,
            "game_time_share": self._game_seconds / seconds,
        }
        if eval_score is not None:
            figures["eval_score"] = eval_score
        row: Row = {name: float(f"{value:.6g}") for name, value in figures.items()}
        row |= {
            "steps": counters.steps,
            "seconds": round(counters.seconds, 3),
            "updates": counters.updates,
            "episodes": counters.episodes,
            "game": self._game,
            "rules_version": rules_version_of(self._game),
        }
        _append(self._folder.progress, [[row.get(column) for column in self._columns]])
        _append(self._folder.monitor, self._episodes)
        total = self._functions.total()
        self._write_events(
            figures
            | {f"functions/{name}": count / total for name, count in self._functions.items()}
        )
        self._functions = Counter(dict.fromkeys(self._functions, 0))
        self._metrics.clear()
        self._episodes.clear()
        self._since, self._game_seconds = (counters.steps, counters.seconds), 0.0
        return row

    def _write_events(self, figures: dict[str, float]) -> None:
        if self._events:
            with self._events.as_default(step=self._counters.steps):
                for name, value in figures.items():
                    group = f"scores ({self._game})" if name.endswith("_score") else "training"
                    tf.summary.scalar(name if "/" in name else f"{group}/{name}", value)

    def write_clip(self, gif: bytes) -> None:
        """TensorBoard's image tab plays a GIF, though `tf.summary.image` cannot write one."""
        if self._events:
            summary = tf.compat.v1.Summary()
            summary.value.add(tag=f"play ({self._game})").image.encoded_image_string = gif
            with self._events.as_default(step=self._counters.steps):
                tf.summary.experimental.write_raw_pb(summary.SerializeToString())

    def close(self) -> None:
        if self._events:
            self._events.close()
