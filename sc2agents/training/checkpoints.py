"""A checkpoint is one `.npz` of plain arrays, with its description as JSON. None needs pickle."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.spec.interface import Interface
from sc2agents.training.config import Config
from sc2agents.training.files import check_format, replacing

if TYPE_CHECKING:
    from sc2agents.algorithms.learner import Learner

FORMAT_VERSION = 1
_DESCRIPTION = "description"


@dataclass
class Counters:
    steps: int = 0
    updates: int = 0
    episodes: int = 0  # The learner's.
    seconds: float = 0.0
    best_score: float | None = None


def _variables(learner: "Learner") -> dict[str, Any]:
    groups = {"model": learner.model.variables, "training": learner.training_variables}
    return {
        f"{group}/{name}": variable
        for group, named in groups.items()
        for name, variable in named.items()
    }


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    interface: Interface
    game: str
    counters: Counters
    random_state: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    @staticmethod
    def arrays_of(learner: "Learner") -> dict[str, NDArray[Any]]:
        return {name: np.asarray(variable) for name, variable in _variables(learner).items()}

    def restore(self, learner: "Learner") -> None:
        for name, variable in _variables(learner).items():
            if name not in self.arrays or self.arrays[name].shape != tuple(variable.shape):
                raise UsageError(
                    "The checkpoint does not fit its network: "
                    f"it has no {name} of shape {tuple(variable.shape)}."
                )
            variable.assign(self.arrays[name])

    def save(self, path: Path) -> None:
        description = self.config.to_json() | {
            "format": FORMAT_VERSION,
            "game": self.game,
            "rules_version": rules_version_of(self.game),
            "interface": asdict(self.interface),
            "counters": asdict(self.counters),
            "random_state": self.random_state,
        }
        arrays: dict[str, Any] = self.arrays | {_DESCRIPTION: np.array(json.dumps(description))}
        with replacing(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with path.open("rb") as file:
                arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            stored = json.loads(str(arrays.pop(_DESCRIPTION)))
            check_format(path, stored["format"], FORMAT_VERSION)
            return cls(
                Config.from_json(stored),
                Interface.from_json(stored["interface"]),
                stored["game"],
                Counters(**stored["counters"]),
                stored["random_state"],
                arrays,
            )
        except UsageError:
            raise
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UsageError(
                f"{path} is damaged or is not a checkpoint ({error}). Try the run's other one."
            ) from None
