"""The result of an evaluation."""

import statistics
from dataclasses import dataclass
from typing import Any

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
