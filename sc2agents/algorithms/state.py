"""An algorithm's state, stored as one `.npz` of plain arrays and JSON. None of it needs pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.errors import GameError, UsageError
from sc2agents.files import UNREADABLE, read_arrays, replacing
from sc2agents.migrations import RUN_FORMAT, check_format
from sc2agents.spec.batches import Arrays, prefixed, section


class DamagedError(UsageError):
    """A file is no checkpoint, or cannot be read whole."""


@dataclass
class Counters:
    """How far a run has come."""

    steps: int = 0
    updates: int = 0
    episodes: int = 0  # The learner's.
    seconds: float = 0.0  # Of playing and learning, without compiling and callbacks.
    best_score: float | None = None

    def progress(self, timesteps: float, minutes: float) -> float:
        """Returns the share that is done, by whichever limit is nearer. A limit of 0 is none."""
        pairs = (self.steps, timesteps), (self.seconds, 60 * minutes)
        return min(max((done / limit for done, limit in pairs if limit), default=1.0), 1.0)


@dataclass(frozen=True)
class State:
    """An algorithm's weights and counters, and what else it needs to resume."""

    weights: Arrays
    counters: Counters
    # The rest is for resuming.
    training: Arrays = field(default_factory=dict)
    random_state: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path, **description: Any) -> None:
        """Writes the file in one step, with `description` as JSON beside the arrays."""
        for name, array in self.weights.items():
            if not np.isfinite(array).all():
                raise GameError(
                    f"The weights of {name} are not finite, so they were not saved. Lower --lr."
                )
        description |= {"format": RUN_FORMAT, "counters": asdict(self.counters)}
        arrays: dict[str, Any] = prefixed("model", self.weights)
        arrays |= prefixed("training", self.training)
        arrays["description"] = json.dumps(description | {"random_state": self.random_state})
        with replacing(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> tuple["State", dict[str, Any]]:
        """Returns the state in a file, and its description."""
        try:
            arrays = read_arrays(path)
            stored = json.loads(str(arrays["description"]))
            check_format(path, stored["format"], RUN_FORMAT)
            counters, training = Counters(**stored["counters"]), section("training", arrays)
            return cls(section("model", arrays), counters, training, stored["random_state"]), stored
        except UsageError:
            raise
        except FileNotFoundError:
            raise UsageError(f"There is no checkpoint {path}. Check the path.") from None
        except UNREADABLE as error:
            raise DamagedError(f"{path} is damaged or is not a checkpoint ({error}).") from None
