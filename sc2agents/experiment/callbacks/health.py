"""Watches a run for the ways in which it can go wrong without failing."""

import math

from sc2agents.algorithms.base import Algorithm, Callback, Metrics
from sc2agents.errors import GameError, warn
from sc2agents.spec.actions import FUNCTIONS

MOST_SKIPPED_UPDATES = 20
WINDOW = 10_000  # Steps. BuildMarines' script waits much, but never for a tenth of this.
_IDLE_SHARE = 0.995
_ENTROPY_LEFT = 0.1  # Of the first update's.
_ENTROPIES = {"entropy": "its entropy", "entropy/screen": "the entropy of its clicks"}


class Health(Callback):
    def __init__(self) -> None:
        self._skipped = self._steps = self._no_ops = 0
        self._first, self._has_warned = Metrics(), False

    def on_update(self, algorithm: Algorithm, metrics: Metrics) -> None:
        if "gradient_norm" in metrics:
            self._check_gradient(metrics["gradient_norm"])
        self._first = metrics | self._first
        self._steps += algorithm.activity.functions.total() or algorithm.activity.steps
        self._no_ops += algorithm.activity.functions[FUNCTIONS.no_op.name]
        if self._steps >= WINDOW:
            sign = self._sign_of_collapse(metrics)
            if sign and not self._has_warned:
                more = "exploration_fraction" if "epsilon" in metrics else "ent_coef"
                warn(
                    f"The policy has probably collapsed: {sign}. Start again with a higher "
                    f"--{more}, a lower --lr, or more --num_agents."
                )
            self._has_warned, self._steps, self._no_ops = bool(sign), 0, 0

    def _check_gradient(self, norm: float) -> None:
        self._skipped = 0 if math.isfinite(norm) else self._skipped + 1
        if self._skipped == 1:
            warn("The loss is not finite, so this update was skipped.")
        if self._skipped >= MOST_SKIPPED_UPDATES:
            raise GameError(
                f"The loss was not finite {self._skipped} times in a row; the weights are as they "
                "were before. Check the env's rewards and observations for NaN, or lower --lr."
            )

    def _sign_of_collapse(self, now: Metrics) -> str:
        if self._no_ops >= _IDLE_SHARE * self._steps:
            return f"it chose no_op in {self._no_ops:,} of its last {self._steps:,} steps"
        if now["imitation_weight"] or "learner_score" not in now:
            return ""  # A teacher makes it certain, and rightly so.
        if (score := now["learner_score"]) > self._first["learner_score"]:
            return ""
        for name, what in _ENTROPIES.items():
            first = self._first.get(name, 0)
            if now.get(name, first) < _ENTROPY_LEFT * first:
                return (
                    f"{what} fell from {first:.2f} to {now[name]:.2f}, and it scores {score:.1f}, "
                    "no more than in its first episodes"
                )
        return ""
