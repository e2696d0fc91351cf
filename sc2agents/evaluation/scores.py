"""The result of an evaluation, and summaries over seeds that a few lucky runs do not sway."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # It loads `stats` on first use.
from numpy.typing import ArrayLike, NDArray

from sc2agents.sim import RULES_VERSION, SIMULATOR


def rules_version_of(game: str) -> int | None:
    """Returns the version of the simulator's rules, or None for any other game."""
    return RULES_VERSION if game == SIMULATOR else None


@dataclass(frozen=True)
class Scores:
    """The episodes of one evaluation."""

    map: str
    game: str  # "simulator", batched or through PySC2, or else the real game's version.
    scores: tuple[float, ...]
    wins: tuple[bool, ...] = ()  # Of a team task.
    communicates: bool = False  # Whether the team's agents talked to each other.
    lengths: tuple[int, ...] = ()  # In the game's steps, of which an order may take several.

    @property
    def mean(self) -> float:
        """The mean score."""
        return statistics.fmean(self.scores)

    @property
    def std(self) -> float:
        """The standard deviation of the scores."""
        return statistics.pstdev(self.scores)

    @property
    def win_rate(self) -> float | None:
        """The share of episodes that a team won; None on other tasks."""
        return statistics.fmean(self.wins) if self.wins else None

    def as_dict(self) -> dict[str, Any]:
        """Returns what `eval --json` prints."""
        result: dict[str, Any] = {
            "map": self.map,
            "game": self.game,
            "rules_version": rules_version_of(self.game),
            "episodes": len(self.scores),
            "mean": self.mean,
            "std": self.std,
            "min": min(self.scores),
            "max": max(self.scores),
            "scores": list(self.scores),
            "lengths": list(self.lengths),
        }
        if self.wins:
            result |= {"won": list(self.wins), "win_rate": self.win_rate}
            result |= {"communicates": self.communicates}
        return result

    def __str__(self) -> str:
        team = f", {self.win_rate:.0%} won" if self.wins else ""
        team += ", with communication" if self.communicates else ""
        if len(self.scores) == 1:
            return f"{self.map} ({self.game}): score {self.mean:g} in one episode{team}"
        return (
            f"{self.map} ({self.game}): mean score {self.mean:.1f}, sd {self.std:.1f}, "
            f"{min(self.scores):g} to {max(self.scores):g} over {len(self.scores)} episodes{team}"
        )


def interquartile_mean(values: ArrayLike, axis: int = 0) -> Any:
    """Returns the mean of the middle half along `axis`. Under four values all count."""
    return scipy.stats.trim_mean(values, 0.25, axis=axis)


def interquartile_mean_across(*tasks: ArrayLike, axis: int = -1) -> Any:
    """Returns the interquartile mean of all tasks' runs together, as rliable does.

    Each of `tasks` has its runs along `axis`. A task weighs the same however many runs it has.
    """
    samples = [np.moveaxis(np.asarray(each, np.float64), axis, -1) for each in tasks]
    values = np.concatenate(samples, axis=-1)
    counts = np.array([each.shape[-1] for each in samples])
    order = values.argsort(axis=-1)
    weights = np.repeat(1 / counts / len(counts), counts)[order]
    cut = counts.sum() // 4 / counts.sum()  # Whole runs, as in `interquartile_mean`.
    ends = weights.cumsum(axis=-1)
    kept = ends.clip(cut, 1 - cut) - (ends - weights).clip(cut, 1 - cut)
    return np.average(np.take_along_axis(values, order, axis=-1), axis=-1, weights=kept)


def bootstrap_interval(
    values: ArrayLike, statistic: Callable[..., Any] = np.mean, confidence: float = 0.95
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the percentile bootstrap's (low, high) for `statistic`, over the first axis.

    The resampling is seeded, so the same values give the same interval. It never reaches past the
    values, and so is too narrow for a handful of them.
    """
    samples = np.asarray(values, np.float64)
    if len(samples) == 1:
        return samples[0], samples[0]
    return stratified_interval([samples], statistic, confidence)


def stratified_interval(
    samples: Sequence[ArrayLike], statistic: Callable[..., Any], confidence: float = 0.95
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """As `bootstrap_interval`, for `statistic(*samples)`. Each is resampled within itself."""
    result = scipy.stats.bootstrap(
        samples,
        statistic,
        n_resamples=2000,
        batch=50,
        confidence_level=confidence,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return result.confidence_interval.low, result.confidence_interval.high
