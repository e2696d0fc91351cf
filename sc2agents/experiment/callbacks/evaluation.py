"""Scores the agent during training."""

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.envs.tasks import TaskEnv
from sc2agents.errors import UsageError
from sc2agents.evaluation.playing import play_episodes
from sc2agents.spec.seeds import Purpose


class Evaluation(Callback):
    """Adds `eval_score` to the metrics `every` so many steps, and after the last update.

    The agent plays alone, on the same unseen episodes each time, in the env that `learn` began
    with. For 0, the task's speed decides. Training stops once the score reaches `stop_score`.
    A team task adds `eval_win_rate`, and `stop_score` is then a win rate.
    """

    def __init__(self, every: int = 0, episodes: int = 0, stop_score: float | None = None) -> None:
        self._every, self._episodes, self._stop_score = every, episodes, stop_score

    def on_start(self, algorithm: Algorithm) -> None:
        if not isinstance(algorithm.env, TaskEnv):
            raise UsageError("Evaluation opens games of its own, so it needs an env from make_env.")
        self._episodes = self._episodes or algorithm.env.pace.episodes
        seed = algorithm.config.seed
        self._env = algorithm.env.for_evaluation(self._episodes, seed, Purpose.CHOOSING_BEST)
        self._done = self._due(algorithm)

    def _due(self, algorithm: Algorithm) -> int:
        if self._every:
            return algorithm.counters.steps // self._every
        return int(algorithm.progress * self._env.pace.evaluations)

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        if self._due(algorithm) == self._done and algorithm.progress < 1:
            return
        self._done, agent = self._due(algorithm), algorithm.agent(algorithm.config.seed)
        with self._env as env:
            scores = play_episodes(agent, env, self._episodes, env.name)
        metrics["eval_score"] = scores.mean
        if scores.win_rate is not None:
            metrics["eval_win_rate"] = scores.win_rate
        if self._stop_score is not None and merit(metrics) >= self._stop_score:
            algorithm.stop()


def merit(metrics: Metrics) -> float:
    """Of an evaluation. A team can raise its return without winning, so there the wins count."""
    return metrics.get("eval_win_rate", metrics["eval_score"])
