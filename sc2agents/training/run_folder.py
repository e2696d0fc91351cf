"""Where a run keeps its files."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sc2agents.errors import UsageError, choose, warn
from sc2agents.files import write_json
from sc2agents.training.checkpoints import Checkpoint, DamagedError
from sc2agents.training.config import Config

FORMAT_VERSION = 1
CHECKPOINTS = ("best", "latest")
_OLDER_ONES = 2


def default_name(config: Config) -> str:
    played = Path(config.name.rpartition(":")[2] if config.env else config.map).stem
    return f"{played}-{config.algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.name = self.path.resolve().name
        self.config = self.path / "config.json"
        self.progress = self.path / "progress.csv"
        self.monitor = self.path / "monitor.csv"
        self.evaluation = self.path / "evaluation.json"
        self.tensorboard = self.path / "tensorboard"
        self.best, self.latest = (self.path / f"{name}.npz" for name in CHECKPOINTS)
        older = (self.path / f"previous-{age}.npz" for age in range(1, _OLDER_ONES + 1))
        self.newest_first = [self.latest, *older]

    @classmethod
    def under_runs(cls, name: str) -> "RunFolder":
        for number in count(1):
            folder = cls(Path("runs", f"{name}-{number}" if number > 1 else name))
            with suppress(FileExistsError):
                folder._create(exist_ok=False)
                break
        return folder

    def _create(self, exist_ok: bool = True) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=exist_ok)
        except OSError as error:
            if not exist_ok and self.path.exists():
                raise
            raise UsageError(
                f"Cannot create {self.path}: {error.strerror}. Choose another --run_dir."
            ) from None

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system frees the lock however we end. A folder that nothing came of is removed."""
        is_new = not self.path.exists()
        self._create()
        lock = FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(
                f"Another run is using {self.path}. Stop it, or choose another --run_dir."
            ) from None
        except OSError as error:
            raise UsageError(
                f"Cannot write to {self.path}: {error.strerror}. Copy it elsewhere."
            ) from None
        try:
            yield
        finally:
            lock.release()
            if is_new and [path.name for path in self.path.iterdir()] in ([], [".lock"]):
                Path(lock.lock_file).unlink(missing_ok=True)
                self.path.rmdir()

    def check_unused(self) -> None:
        if self.config.exists():
            raise UsageError(
                f"{self.path} already holds a run. "
                "Add --resume to continue it, or choose another --run_dir."
            )
        ours = (self.progress, self.monitor, self.evaluation, self.best, *self.newest_first)
        for taken in filter(Path.exists, ours):
            raise UsageError(
                f"A run in {self.path} would overwrite {taken.name}. Choose another --run_dir."
            )

    def write_config(self, config: Config, game: str, rules_version: int | None) -> None:
        stamp = {"format": FORMAT_VERSION, "game": game, "rules_version": rules_version}
        write_json(self.config, stamp | config.to_json())

    def closing_evaluation(self) -> dict[str, Any]:
        return dict(json.loads(self.evaluation.read_bytes()))

    def save_latest(self, checkpoint: Checkpoint) -> None:
        """The older ones move down only once the new one is whole on the disk."""
        arriving = self.path / ".arriving.npz"
        checkpoint.save(arriving)
        for older, newer in pairwise([*reversed(self.newest_first), arriving]):
            with suppress(FileNotFoundError):
                newer.replace(older)

    def load(self, which: str) -> Checkpoint:
        """Until the first evaluation has chosen a best checkpoint, the latest stands in for it."""
        wants_best = choose("checkpoint", which, CHECKPOINTS) == "best"
        if wants_best and self.best.is_file():
            return Checkpoint.load(self.best)
        present = [path for path in self.newest_first if path.is_file()]
        if not present and (seeds := sorted(self.path.glob("seed-*"))):
            raise UsageError(
                f"{self.path} holds several seeds. Name one, as in {seeds[0]}, "
                "or resume them with --seeds."
            )
        if not present:
            raise UsageError(
                f"{self.path} holds no {self.latest.name}. "
                "Give --run_dir the folder that training printed."
            )
        for path, fallback in pairwise(present):
            try:
                return Checkpoint.load(path)
            except DamagedError:
                warn(f"{path} is damaged. Taking the checkpoint before it, {fallback.name}.")
        return Checkpoint.load(present[-1])
