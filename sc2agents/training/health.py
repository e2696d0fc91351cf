"""Watches a run for the ways in which it can go wrong without failing."""

import math

from sc2agents.errors import GameError, warn
from sc2agents.training.pool import Activity

MOST_SKIPPED_UPDATES = 20
IDLE_STEPS = 10_000  # BuildMarines' script waits much, but never for a tenth of this.
_IDLE_SHARE = 0.995


class Health:
    def __init__(self) -> None:
        self._skipped = self._steps = self._no_ops = 0
        self._warned_of_idling = False

    def check(self, activity: Activity, metrics: dict[str, float]) -> None:
        if "gradient_norm" in metrics:
            self._check_gradient(metrics["gradient_norm"])
        self._steps += activity.functions.total()
        self._no_ops += activity.functions["no_op"]
        if self._steps >= IDLE_STEPS:
            self._check_idling()

    def _check_gradient(self, norm: float) -> None:
        self._skipped = 0 if math.isfinite(norm) else self._skipped + 1
        if self._skipped == 1:
            warn("The loss is not finite, so this update was skipped.")
        if self._skipped >= MOST_SKIPPED_UPDATES:
            raise GameError(
                f"The loss was not finite {self._skipped} times in a row; the weights are as they "
                "were before. Check the env's rewards and observations for NaN, or lower --lr."
            )

    def _check_idling(self) -> None:
        idles = self._no_ops >= _IDLE_SHARE * self._steps
        if idles and not self._warned_of_idling:
            warn(
                f"The policy chose no_op in {self._no_ops:,} of its last {self._steps:,} steps. "
                "It has probably collapsed: start again with a higher --ent_coef or a lower --lr."
            )
        self._warned_of_idling, self._steps, self._no_ops = idles, 0, 0
