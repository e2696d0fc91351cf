"""A checkpoint is one `.npz` of plain arrays, with its description as JSON. None needs pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import GameError, UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import UNREADABLE, check_format, read_arrays, replacing
from sc2agents.spec.batches import prefixed, section
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
from sc2agents.training.config import Config

FORMAT_VERSION = 1
_DESCRIPTION = "description"


class DamagedError(UsageError):
    pass


@dataclass
class Counters:
    steps: int = 0
    updates: int = 0
    episodes: int = 0  # The learner's.
    seconds: float = 0.0
    best_score: float | None = None


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    interface: Interface | GymInterface
    game: str
    counters: Counters
    model: dict[str, NDArray[Any]]  # Weights, and the normalisers' statistics.
    # The rest is for resuming, and only the latest checkpoint has it.
    training: dict[str, NDArray[Any]] = field(default_factory=dict)
    random_state: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        for name, array in self.model.items():
            if not np.isfinite(array).all():
                raise GameError(
                    f"The weights of {name} are not finite, so they were not saved. Lower --lr."
                )
        description = self.config.to_json() | {
            "format": FORMAT_VERSION,
            "game": self.game,
            "rules_version": rules_version_of(self.game),
            "interface": asdict(self.interface),
            "counters": asdict(self.counters),
            "random_state": self.random_state,
        }
        arrays = prefixed("model", self.model) | prefixed("training", self.training)
        arrays[_DESCRIPTION] = np.array(json.dumps(description))
        with replacing(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            arrays = read_arrays(path)
            stored = json.loads(str(arrays.pop(_DESCRIPTION)))
            check_format(path, stored["format"], FORMAT_VERSION)
            return cls(
                Config.from_json(stored),
                (Interface if stored["scenario"] else GymInterface).from_json(stored["interface"]),
                stored["game"],
                Counters(**stored["counters"]),
                section("model", arrays),
                section("training", arrays),
                stored["random_state"],
            )
        except UsageError:
            raise
        except UNREADABLE as error:
            raise DamagedError(
                f"{path} is damaged or is not a checkpoint ({error}). Try the run's other one."
            ) from None
