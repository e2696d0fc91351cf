"""Shows how training is going: a live bar on a terminal, plain lines elsewhere."""

import math
import sys
import time
from datetime import timedelta

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from sc2agents.algorithms.base import Algorithm, Callback, Metrics


class ProgressBar(Callback):
    """Shows the time left, the speed and the recent scores. Unless `live`, as plain lines."""

    def __init__(self, live: bool = True) -> None:
        self._live = live and sys.stdout.isatty()

    def on_start(self, algorithm: Algorithm) -> None:
        self._start: tuple[float, float, int] | None = None
        self._shown_at = -math.inf
        if self._live:
            text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
            columns = BarColumn(bar_width=None), TaskProgressColumn(), text
            self._bar = Progress(*columns, refresh_per_second=2)
            self._task = self._bar.add_task("compiling the network", total=1)
            self._bar.start()
        else:
            print(f"{algorithm.progress:4.0%} | compiling the network", flush=True)

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        now, progress, steps = time.monotonic(), algorithm.progress, algorithm.counters.steps
        if now - self._shown_at < (0.5 if self._live else 10) and progress < 1:
            return
        if self._start is None:  # The first update compiles the network, so it sets no pace.
            self._start, summary = (now, progress, steps), "the network is compiled"
        else:
            seconds = max(now - self._start[0], 1e-3)
            left = round(seconds * (1 - progress) / max(progress - self._start[1], 1e-6))
            score = f"{metrics['learner_score']:.1f}" if "learner_score" in metrics else "-"
            score += f", teacher {metrics['script_score']:.1f}" if "script_score" in metrics else ""
            if "learner_win_rate" in metrics:
                score += f", {metrics['learner_win_rate']:.0%} won"
            speed, game = (steps - self._start[2]) / seconds, getattr(algorithm.env, "game", "")
            summary = (
                f"{timedelta(seconds=left)} left | {speed:,.0f} steps/s | {game} score {score}"
            )
        self._shown_at = now
        if self._live:
            self._bar.update(self._task, completed=progress, description=summary)
        else:
            print(f"{progress:4.0%} | {steps:,} steps | {summary}", flush=True)

    def on_end(self, algorithm: Algorithm) -> None:
        if self._live:
            self._bar.stop()
