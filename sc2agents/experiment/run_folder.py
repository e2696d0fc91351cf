"""Where a run keeps its files."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sc2agents.algorithms.state import DamagedError
from sc2agents.envs.sc2.real_maps import GameMap
from sc2agents.errors import UsageError, choose, warn
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.experiment.checkpoints import PRETRAINED, Checkpoint, load_pretrained
from sc2agents.experiment.options import Experiment, Values
from sc2agents.files import typed_path, write_json
from sc2agents.version import VERSION

FORMAT_VERSION = 1
CHECKPOINTS = ("best", "latest")
_OLDER_ONES = 2


def default_name(experiment: Experiment) -> str:
    played = Path(experiment.name.rpartition(":")[2]).stem[:40]
    algorithm = re.split("[.:]", experiment.run.algorithm)[-1]
    return f"{played}-{algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"


def load_start(asked: Values, game_map: GameMap | None) -> Checkpoint:
    """The checkpoint that `--init_from` names."""
    if (typed := asked["init_from"]).lower() != PRETRAINED:
        return RunFolder(typed).load("best", "--init_from a run's folder, or pretrained")
    if game_map is None:
        raise UsageError("Name the mini-game whose pretrained agent to start from, with --map.")
    return load_pretrained(game_map, asked)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = typed_path(path)
        self.name, self._is_new = self.path.resolve().name, False
        self.config = self.path / "config.json"
        self.progress = self.path / "progress.csv"
        self.monitor = self.path / "monitor.csv"
        self.evaluation = self.path / "evaluation.json"
        self.best, self.latest = (self.path / f"{name}.npz" for name in CHECKPOINTS)
        older = (self.path / f"previous-{age}.npz" for age in range(1, _OLDER_ONES + 1))
        self.newest_first = [self.latest, *older]

    @classmethod
    def under_runs(cls, name: str) -> "RunFolder":
        for number in count(1):
            folder = cls(Path("runs", f"{name}-{number}" if number > 1 else name))
            with suppress(FileExistsError):
                folder._create(exist_ok=False)
                folder._is_new = True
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
    def held(self) -> Iterator["RunFolder"]:
        """The system frees the lock however we end. A folder that nothing came of is removed."""
        if self.path.is_file():
            raise UsageError(f"{self.path} is a file. Give --run_dir a folder, such as its own.")
        is_new = self._is_new or not self.path.exists()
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
            yield self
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

    def write_config(self, experiment: Experiment, game: str, setting: dict[str, str]) -> None:
        stamp = {"format": FORMAT_VERSION, "version": VERSION, "game": game}
        stamp |= {"rules_version": rules_version_of(game), "setting": setting}
        write_json(self.config, stamp | experiment.to_json())

    def closing_evaluation(self) -> dict[str, Any]:
        return dict(json.loads(self.evaluation.read_bytes()))

    def save_latest(self, checkpoint: Checkpoint) -> None:
        """The older ones move down only once the new one is whole on the disk."""
        arriving = self.path / ".arriving.npz"
        checkpoint.save(arriving)
        for older, newer in pairwise([*reversed(self.newest_first), arriving]):
            with suppress(FileNotFoundError):
                newer.replace(older)

    def load(
        self, which: str, advice: str = "--run_dir the folder that training printed"
    ) -> Checkpoint:
        """Until the first evaluation has chosen a best checkpoint, the latest stands in for it."""
        wants_best = choose("checkpoint", which, CHECKPOINTS) == "best"
        if self.path.is_file():
            return Checkpoint.load(self.path)
        present = [path for path in self.newest_first if path.is_file()]
        if wants_best and self.best.is_file():
            try:
                return Checkpoint.load(self.best)
            except DamagedError as error:
                whole = next(filter(_is_whole, present), None)
                raise DamagedError(f"{error} {_instead(whole)}") from None
        if not present and (seeds := sorted(self.path.glob("seed-*"))):
            raise UsageError(
                f"{self.path} holds several seeds. Name one, as in {seeds[0]}, "
                "or resume them with --seeds."
            )
        if not present:
            raise UsageError(f"{self.path} holds no checkpoint {self.latest.name}. Give {advice}.")
        for path in present:
            with suppress(DamagedError):
                checkpoint = Checkpoint.load(path)
                if path != present[0]:
                    warn(f"{present[0]} is damaged. Taking the checkpoint before it, {path.name}.")
                return checkpoint
        whole = next(filter(_is_whole, [self.best]), None)
        raise DamagedError(f"{present[0]} is damaged, as is any before it. {_instead(whole)}")


def _is_whole(path: Path) -> bool:
    with suppress(UsageError):
        return bool(Checkpoint.load(path))
    return False


def _instead(whole: Path | None) -> str:
    if whole is None:
        return "The run has no whole checkpoint: restore a copy of it, or train again."
    return f"{whole} is whole: give that file to eval as --run_dir, or to train as --init_from."
