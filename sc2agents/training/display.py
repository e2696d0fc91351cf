"""Shows how training is going: a live bar on a terminal, plain lines elsewhere."""

import math
import sys
import time
from datetime import timedelta
from typing import Any, Self

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

_SECONDS_BETWEEN_LINES = 10


def _summary(row: dict[str, Any]) -> str:
    learner = f"{row['learner_score']:.1f}" if "learner_score" in row else "-"
    script = f", script {row['script_score']:.1f}" if "script_score" in row else ""
    return f"{row['steps_per_second']:,.0f} steps/s | {row['game']} score {learner}{script}"


class Display:
    def __init__(self, live: bool, progress: float) -> None:
        summary = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
        columns = BarColumn(bar_width=None), TaskProgressColumn(), summary
        self._bar = Progress(
            *columns, refresh_per_second=2, disable=not (live and sys.stdout.isatty())
        )
        self._task = self._bar.add_task("compiling the network", total=1)
        self._bar.update(self._task, completed=progress)
        self._start: tuple[float, float] | None = None
        self._last_line = -math.inf

    def __enter__(self) -> Self:
        if self._bar.disable:
            print(f"{self._bar.tasks[0].completed:4.0%} | compiling the network", flush=True)
        else:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def show(self, row: dict[str, Any], progress: float) -> None:
        now = time.monotonic()
        if self._start is None:  # The first update compiles the network, so it sets no pace.
            self._start, summary = (now, progress), "the network is compiled"
        else:
            pace = (now - self._start[0]) / max(progress - self._start[1], 1e-12)
            summary = f"{timedelta(seconds=round(pace * (1 - progress)))} left | {_summary(row)}"
        if not self._bar.disable:
            self._bar.update(self._task, completed=progress, description=summary)
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES or progress == 1:
            self._last_line = now
            print(f"{progress:4.0%} | {row['steps']:,} steps | {summary}", flush=True)
