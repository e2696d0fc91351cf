"""The ways of watching a run on a map: the live window, TensorBoard's clips, and recordings."""

from collections import deque
from collections.abc import Callable

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.envs.tasks import TaskEnv
from sc2agents.errors import UsageError, warn
from sc2agents.experiment.evaluate import record
from sc2agents.experiment.options import RunOptions
from sc2agents.spec.seeds import Purpose
from sc2agents.spec.view import Moment
from sc2agents.viewing.live import LiveView
from sc2agents.viewing.painter import Painter
from sc2agents.viewing.videos import gif_of

_CLIP_STEPS = 60
_CLIP_WIDTH = 240


class Watching(Callback):
    """Follows the first game."""

    def __init__(
        self, env: TaskEnv, run: RunOptions, player: str, write_clip: Callable[[bytes], None]
    ) -> None:
        self._env, self._run, self._player, self._write_clip = env, run, player, write_clip
        self._recent = deque[Moment](maxlen=_CLIP_STEPS if run.log == "tensorboard" else 0)
        self._window = (
            LiveView(env.shown_interface, env.name, env.backend_label) if run.render else None
        )

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        activity, steps, every = (
            algorithm.activity,
            algorithm.counters.steps,
            self._run.replay_every,
        )
        self._recent.extend(activity.moments)
        if self._window:
            self._window.show(activity.moments)
        if every and steps // every > (steps - activity.steps) // every:
            self.record(algorithm, f"{self._player} at {steps:,} steps")
        if self._recent and "eval_score" in metrics:
            painter = Painter(
                self._env.shown_interface, self._env.name, algorithm.env.game, _CLIP_WIDTH
            )
            self._write_clip(gif_of(map(painter.paint, self._recent)))

    def record(self, algorithm: Algorithm, player: str) -> None:
        seed = algorithm.config.seed
        try:  # With Ray, the game may be elsewhere.
            env = self._env.for_evaluation(1, seed, Purpose.REPORTING).here()
            record(algorithm.agent(seed, explaining=True), player, env, 1, self._run.replay_dir)
        except UsageError as error:  # The run itself is safe.
            warn(f"No episode was recorded. {error}")

    def close(self) -> None:
        if self._window:
            self._window.close()
