"""What a run does besides learning. Each is a `Callback`, like a user's own; `logs` has another."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.algorithms.state import State
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.installation import game_label
from sc2agents.errors import GameError, UsageError, warn
from sc2agents.evaluation.playing import Spectator, play_episodes
from sc2agents.run.checkpoint import Checkpoint, RunFolder
from sc2agents.run.config import Experiment, RunOptions
from sc2agents.run.evaluate import record_learner
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.seeds import Purpose
from sc2agents.spec.view import Moment
from sc2agents.viewing.live import LiveView
from sc2agents.viewing.painter import Painter
from sc2agents.viewing.videos import gif_of


class Evaluation(Callback):
    """Adds `eval_score` to the metrics `every` so many steps, and after the last update.

    The agent plays alone, on the same unseen episodes each time, in the env that `learn` began
    with. For 0, the task's speed decides. Training stops once the score reaches `stop_score`.
    A team plays greedily and adds `eval_win_rate`, and `stop_score` is then a win rate.
    A `spectator` is given each step of the first env.
    """

    # A run by the clock has no known length in steps. So that its seeds still test a team at the
    # same step counts, the nth test comes at n * n times this.
    FIRST_TIMED_TEST = 5_000

    def __init__(
        self,
        every: int = 0,
        episodes: int = 0,
        stop_score: float | None = None,
        spectator: Spectator | None = None,
    ) -> None:
        self._every, self._episodes, self._stop_score = every, episodes, stop_score
        self._spectator = spectator

    def on_start(self, algorithm: Algorithm) -> None:
        env = algorithm.env
        if not isinstance(env, TaskEnv):
            raise UsageError("Evaluation opens envs of its own, so it needs an env from make_env.")
        self._episodes = self._episodes or env.evaluation_budget.episodes
        self._env = env.for_evaluation(self._episodes, algorithm.config.seed, Purpose.CHOOSING_BEST)
        self._env.watched = self._spectator is not None
        self._per_run = env.evaluation_budget.evaluations
        self._is_timed_team = bool(algorithm.minutes) and env.task.metric == "win_rate"
        self._done = self._due(algorithm)

    def _due(self, algorithm: Algorithm) -> int:
        """Returns how many evaluations should have been made by now."""
        if self._every:
            return algorithm.counters.steps // self._every
        if self._is_timed_team:
            return math.isqrt(algorithm.counters.steps // self.FIRST_TIMED_TEST)
        return int(algorithm.progress * self._per_run)

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        if self._due(algorithm) == self._done and algorithm.progress < 1:
            return
        self._done, agent = self._due(algorithm), algorithm.agent(algorithm.config.seed)
        with self._env as env:
            scores = play_episodes(agent, env, self._episodes, env.name, self._spectator)
        metrics["eval_score"] = scores.mean
        if scores.win_rate is not None:
            metrics["eval_win_rate"] = scores.win_rate
        if self._stop_score is not None and metrics[f"eval_{env.task.metric}"] >= self._stop_score:
            algorithm.stop()


class Saving(Callback):
    """Saves the best checkpoint by its evaluation, and the latest at intervals and at any end."""

    def __init__(
        self, experiment: Experiment, folder: RunFolder, flush_logs: Callable[[], None]
    ) -> None:
        self._experiment, self._folder, self._flush_logs = experiment, folder, flush_logs
        self._game, self._saved_at = "", 0.0

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        counters, best = algorithm.counters, algorithm.counters.best_score
        score = metrics.get(f"eval_{self._experiment.task.metric}")
        if score is not None and (best is None or score >= best):
            counters.best_score = score
            weights = State(algorithm.get_weights(), replace(counters))
            self._checkpoint(algorithm, weights).save(self._folder.best)
        if counters.seconds - self._saved_at >= self._experiment.run.save_every:
            self.save(algorithm)

    def on_end(self, algorithm: Algorithm) -> None:
        self.save(algorithm)

    def save(self, algorithm: Algorithm) -> None:
        """Saves the latest checkpoint, after the logs up to it."""
        self._flush_logs()
        self._folder.save_latest(self._checkpoint(algorithm, algorithm.state()))
        self._saved_at = algorithm.counters.seconds

    def _checkpoint(self, algorithm: Algorithm, state: State) -> Checkpoint:
        self._game = getattr(algorithm.env, "game", self._game)  # A new env has yet to open.
        return Checkpoint(self._experiment, algorithm.network.interface, self._game, state)


class _Start(NamedTuple):
    time: float
    progress: float
    steps: int


class ProgressBar(Callback):
    """Shows the time left, the speed and the recent scores. Unless `live`, as plain lines."""

    def __init__(self, live: bool = True) -> None:
        self._live = live and sys.stdout.isatty()

    def on_start(self, algorithm: Algorithm) -> None:
        self._start: _Start | None = None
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
        now = _Start(time.monotonic(), algorithm.progress, algorithm.counters.steps)
        if now.time - self._shown_at < (0.5 if self._live else 10) and now.progress < 1:
            return
        if self._start is None:  # The first update compiles the network, so it sets no pace.
            self._start, summary = now, "the network is compiled"
        else:
            seconds = max(now.time - self._start.time, 1e-3)
            done = max(now.progress - self._start.progress, 1e-6)
            left = timedelta(seconds=round(seconds * (1 - now.progress) / done))
            speed, game = (
                (now.steps - self._start.steps) / seconds,
                getattr(algorithm.env, "game", ""),
            )
            summary = f"{left} left | {speed:,.0f} steps/s | {game} score {_recent_scores(metrics)}"
        self._shown_at = now.time
        if self._live:
            self._bar.update(self._task, completed=now.progress, description=summary)
        else:
            print(f"{now.progress:4.0%} | {now.steps:,} steps | {summary}", flush=True)

    def on_end(self, algorithm: Algorithm) -> None:
        if self._live:
            self._bar.stop()


def _recent_scores(metrics: Metrics) -> str:
    parts = [f"{metrics['learner_score']:.1f}" if "learner_score" in metrics else "-"]
    if "script_score" in metrics:
        parts.append(f"teacher {metrics['script_score']:.1f}")
    if "learner_win_rate" in metrics:
        parts.append(f"{metrics['learner_win_rate']:.0%} won")
    return ", ".join(parts)


class Health(Callback):
    """Warns of a policy that has collapsed, and stops a run whose loss stays not finite."""

    MOST_SKIPPED_UPDATES = 20
    WINDOW = 10_000  # Steps. BuildMarines' script waits much, but never for a tenth of this.
    IDLE_SHARE = 0.995
    ENTROPY_LEFT = 0.1  # Of the first update's.

    def __init__(self) -> None:
        self._skipped = self._steps = self._no_ops = 0
        self._first, self._has_warned = Metrics(), False

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        if "gradient_norm" in metrics:
            self._check_gradient(metrics["gradient_norm"])
        self._first = metrics | self._first
        self._steps += algorithm.activity.functions.total() or algorithm.activity.steps
        self._no_ops += algorithm.activity.functions[FUNCTIONS.no_op.name]
        if self._steps >= self.WINDOW:
            sign = self._sign_of_collapse(metrics)
            if sign and not self._has_warned:
                more = "exploration_fraction" if "epsilon" in metrics else "ent_coef"
                warn(
                    f"The policy has probably collapsed: {sign}. Start again with a higher "
                    f"--{more}, a lower --lr, or more --num_envs."
                )
            self._has_warned, self._steps, self._no_ops = bool(sign), 0, 0

    def _check_gradient(self, norm: float) -> None:
        self._skipped = 0 if math.isfinite(norm) else self._skipped + 1
        if self._skipped == 1:
            warn("The loss is not finite, so this update was skipped.")
        if self._skipped >= self.MOST_SKIPPED_UPDATES:
            raise GameError(
                f"The loss was not finite {self._skipped} times in a row; the weights are as they "
                "were before. Check the env's rewards and observations for NaN, or lower --lr."
            )

    def _sign_of_collapse(self, now: Metrics) -> str:
        """Returns the evidence in words, or "" if there is none."""
        if self._no_ops >= self.IDLE_SHARE * self._steps:
            return f"it chose no_op in {self._no_ops:,} of its last {self._steps:,} steps"
        if now["imitation_weight"] or "learner_score" not in now:
            return ""  # A teacher makes it certain, and rightly so.
        if (score := now["learner_score"]) > self._first["learner_score"]:
            return ""
        entropies = {"entropy": "its entropy", "entropy/screen": "the entropy of its clicks"}
        for name, what in entropies.items():
            first = self._first.get(name, 0)
            if now.get(name, first) < self.ENTROPY_LEFT * first:
                return (
                    f"{what} fell from {first:.2f} to {now[name]:.2f}, and it scores {score:.1f}, "
                    "no more than in its first episodes"
                )
        return ""


class Watching(Callback):
    """Shows training in a window and evaluations in TensorBoard's clips, and records episodes."""

    CLIP_STEPS = 60
    CLIP_WIDTH = 240
    SECONDS_BETWEEN_CLIPS = 30  # Of training. Painting one takes longer than a team's test.

    def __init__(
        self, env: TaskEnv, run: RunOptions, name: str, write_clip: Callable[[bytes], None]
    ) -> None:
        self._env, self._run, self._name, self._write_clip = env, run, name, write_clip
        self._recent = deque[Moment](maxlen=self.CLIP_STEPS)
        has_clips = env.game_map is not None and run.log == "tensorboard"
        self.spectator: Spectator | None = self._recent.extend if has_clips else None
        self._interface = env.task.interface_to_draw(env.interface)
        self._window, self._clipped_at = None, -math.inf
        if run.render:
            self._window = LiveView(self._interface, env.name, game_label(env.options.backend))

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        activity, steps, run = algorithm.activity, algorithm.counters.steps, self._run
        if self._window:
            self._window.show(activity.moments)
        every = run.replay_every
        if every and steps // every > (steps - activity.steps) // every:
            record_learner(algorithm, self._env, f"{self._name} at {steps:,} steps", run.replay_dir)
        seconds = algorithm.counters.seconds
        is_due = seconds - self._clipped_at >= self.SECONDS_BETWEEN_CLIPS or algorithm.progress == 1
        if self._recent and "eval_score" in metrics and is_due:
            self._clipped_at = seconds
            painter = Painter(self._interface, self._env.name, algorithm.env.game, self.CLIP_WIDTH)
            self._write_clip(gif_of(map(painter.paint, self._recent)))

    def close(self) -> None:
        """Closes the window."""
        if self._window:
            self._window.close()
