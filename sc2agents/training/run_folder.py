"""Where a run keeps its files."""

import time
from itertools import count
from pathlib import Path

from sc2agents.errors import UsageError, choose
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import Config
from sc2agents.training.files import write_json

FORMAT_VERSION = 1
CHECKPOINTS = ("best", "latest")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.json"
        self.progress = self.path / "progress.csv"
        self.monitor = self.path / "monitor.csv"
        self.evaluation = self.path / "evaluation.json"
        self.tensorboard = self.path / "tensorboard"
        self.best, self.latest = (self.path / f"{name}.npz" for name in CHECKPOINTS)

    @classmethod
    def unused(cls, path: str | Path | None, config: Config) -> "RunFolder":
        """A place for a new run; by default a new folder under `runs`. Writes nothing yet."""
        if path is None:
            played = Path(config.name.rpartition(":")[2] if config.env else config.map).stem
            name = f"{played}-{config.algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"
            paths = (
                Path("runs", f"{name}-{number}" if number > 1 else name) for number in count(1)
            )
            return cls(next(path for path in paths if not path.exists()))
        folder = cls(path)
        if folder.config.exists():
            raise UsageError(
                f"{folder.path} already holds a run. "
                "Add --resume to continue it, or choose another --run_dir."
            )
        ours = (folder.progress, folder.monitor, folder.evaluation, folder.best, folder.latest)
        for taken in filter(Path.exists, ours):
            raise UsageError(
                f"A run in {folder.path} would overwrite {taken.name}. Choose another --run_dir."
            )
        return folder

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot create {self.path}: {error.strerror}. Choose another --run_dir."
            ) from None

    def write_config(self, config: Config, game: str, rules_version: int | None) -> None:
        stamp = {"format": FORMAT_VERSION, "game": game, "rules_version": rules_version}
        write_json(self.config, stamp | config.to_json())

    def load(self, which: str) -> Checkpoint:
        """Until the first evaluation has chosen a best checkpoint, the latest stands in for it."""
        wants_best = choose("checkpoint", which, CHECKPOINTS) == "best"
        if wants_best and self.best.is_file():
            return Checkpoint.load(self.best)
        if not self.latest.is_file():
            raise UsageError(
                f"{self.path} holds no {self.latest.name}. "
                "Give --run_dir the folder that training printed."
            )
        return Checkpoint.load(self.latest)
