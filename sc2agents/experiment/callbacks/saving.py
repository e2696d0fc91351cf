"""Keeps a run folder's checkpoints."""

from collections.abc import Callable
from dataclasses import replace

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.algorithms.state import State
from sc2agents.experiment.callbacks.evaluation import merit
from sc2agents.experiment.checkpoints import Checkpoint
from sc2agents.experiment.options import Experiment
from sc2agents.experiment.run_folder import RunFolder


class Saving(Callback):
    """The best by its evaluation, and the latest every `save_every` seconds and at any end."""

    def __init__(
        self, experiment: Experiment, folder: RunFolder, flush: Callable[[], None]
    ) -> None:
        self._experiment, self._folder, self._flush_logs = experiment, folder, flush

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        counters, score = algorithm.counters, merit(metrics) if "eval_score" in metrics else None
        is_best = score is not None and (
            counters.best_score is None or score >= counters.best_score
        )
        if is_best:
            counters.best_score = score
            self._folder.evaluation.unlink(missing_ok=True)  # It is of the best one until now.
            weights = State(algorithm.get_weights(), replace(counters))
            self._checkpoint(algorithm, weights).save(self._folder.best)
        if is_best or counters.seconds - self._saved_at >= self._experiment.run.save_every:
            self.save(algorithm)

    def on_end(self, algorithm: Algorithm) -> None:
        self.save(algorithm)

    def save(self, algorithm: Algorithm) -> None:
        self._flush_logs()
        self._folder.save_latest(self._checkpoint(algorithm, algorithm.state()))
        self._saved_at = algorithm.counters.seconds

    def _checkpoint(self, algorithm: Algorithm, state: State) -> Checkpoint:
        game = getattr(algorithm.env, "game", None) or self._game  # A new env has yet to open.
        self._game: str = game
        return Checkpoint(self._experiment, algorithm.network.interface, game, state)
