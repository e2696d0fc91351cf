"""Noise on a teacher's labels.

A script never wavers, so a policy that imitates it well has nothing left to explore with: its other
choices become too unlikely for an entropy bonus to revive. Noise keeps the nearby ones alive.
"""

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.actions import ActionLayout, Actions

_DEVIATION = 1.5 / 32  # Of a moved click, in image widths.
_FUNCTION_SHARE = 0.2  # Functions are swapped this much less often than clicks are moved.


def blurred(
    labels: Actions,
    available: NDArray[np.bool_],
    layout: ActionLayout,
    share: float,
    random: np.random.Generator,
) -> Actions:
    labels, shape = labels.copy(), labels.shape[:-1]
    moved = random.random((*shape, 1)) < share
    for argument in layout.arguments.values():
        if len(argument.sizes) == 2:
            offsets = np.rint(random.normal(0, _DEVIATION * argument.sizes[0], (*shape, 2)))
            points = labels[..., argument.columns] + moved * offsets
            labels[..., argument.columns] = points.clip(0, np.subtract(argument.sizes, 1))
    swapped = random.random(shape) < _FUNCTION_SHARE * share
    # The new function may take arguments that the teacher's did not. Left at 0, they would teach
    # a click in the corner.
    missing = swapped[..., None] & ~layout.used_columns[labels[..., 0]]
    labels[missing] = random.integers(layout.sizes, size=labels.shape)[missing]
    labels[swapped, 0] = (random.random(available.shape) + available).argmax(axis=-1)[swapped]
    return labels
