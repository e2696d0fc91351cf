"""Summaries over seeds that a few lucky runs do not sway."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000
_BATCH = 50  # Resamples held in memory at a time.


def interquartile_mean(values: ArrayLike, axis: int = 0) -> Any:
    """The mean of the middle half of `values` along `axis`.

    A quarter of them, rounded down, is dropped from each end, as by SciPy's `trim_mean`. With
    fewer than four values this is the plain mean.
    """
    ordered = np.sort(np.asarray(values, np.float64), axis)
    count = ordered.shape[axis]
    return ordered.take(range(count // 4, count - count // 4), axis).mean(axis)


def bootstrap_interval(
    values: ArrayLike, statistic: Callable[..., Any] = np.mean, confidence: float = 0.95
) -> tuple[Any, Any]:
    """The percentile bootstrap's (low, high) for `statistic`, over the first axis of `values`.

    `statistic` takes an array and `axis=0`. The resampling is seeded, so the same values give the
    same interval. It never reaches past the values, and so is too narrow for a handful of them.
    """
    samples = np.asarray(values, np.float64)
    if not len(samples) or not 0 < confidence < 1:
        raise ValueError("An interval needs at least one value, and a confidence between 0 and 1.")
    picks = np.random.default_rng(0).integers(len(samples), size=(len(samples), _RESAMPLES))
    estimates = np.concatenate(
        [statistic(samples[batch], axis=0) for batch in np.hsplit(picks, _RESAMPLES // _BATCH)]
    )
    low, high = np.quantile(estimates, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return low, high
