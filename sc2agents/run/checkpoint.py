"""Checkpoints, the run folder that keeps them, and the pretrained agents."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from itertools import count, pairwise
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from sc2agents.algorithms.state import Counters, DamagedError, State
from sc2agents.envs.task import Task
from sc2agents.errors import UsageError, choose, warn
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import typed_path, write_json
from sc2agents.migrations import RUN_FORMAT, upgrade_run
from sc2agents.options import Values
from sc2agents.run.config import Experiment, RunOptions, family_of
from sc2agents.spec.interface import (
    AnyInterface,
    GymInterface,
    Interface,
    TeamInterface,
    interface_from_json,
)
from sc2agents.spec.smac_maps import TEAM_MAPS
from sc2agents.version import VERSION

PRETRAINED = "pretrained"
CHECKPOINTS = ("best", "latest")
_OLDER_ONES = 2
# Weights fit only a run that has the same values for these options.
_BINDING = (
    "network", "resolution", "step_mul", "functions", "layers", "ar", "dueling", "nstack",
    "action_repeat", "normalize_obs", "normalize_reward", "actions",
)  # fmt: skip
# The values that they predict are in these terms, so these are kept unless others are given.
_ADVISED = ("algorithm", "gamma", "reward_scale", "clip_reward", "env", "order_steps")
_HEADS = {
    "deepq": "Q-values",
    "async-q": "Q-values",
    "deepq-4way": "four Q-values",
    "qmix": "a mixer",
    "vdn": "Q-values that add up",
    "iql": "each agent's Q-values",
    "mappo": "a central critic",
    "ippo": "each agent's critic",
}


@dataclass(frozen=True)
class Checkpoint:
    """An algorithm's state, with the experiment and the game that it came from."""

    experiment: Experiment
    interface: AnyInterface
    game: str
    state: State

    def save(self, path: Path) -> None:
        """Writes one `.npz` file."""
        self.state.save(
            path,
            **self.experiment.to_json(),
            version=VERSION,
            game=self.game,
            rules_version=rules_version_of(self.game),
            interface=asdict(self.interface),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a checkpoint of this release or an earlier one."""
        state, stored = State.load(path)
        try:
            stored = upgrade_run(stored)
            interface = interface_from_json(stored["interface"])
            return cls(Experiment.from_json(stored), interface, stored["game"], state)
        except (LookupError, TypeError):
            raise DamagedError(f"{path} does not describe a run, as `train` would have.") from None

    def check_fits(self, task: Task) -> None:
        """Refuses a task that is no variation of its own."""
        trained_on = self.experiment.task.family
        if trained_on != task.family:
            raise UsageError(
                f"This checkpoint was trained on {trained_on}, and does not fit {task.family}."
            )

    def interface_on(self, task: Task) -> AnyInterface:
        """Returns its interface, fitted to the units and the clock of a task of its family."""
        trained, options = self.interface, self.experiment.env
        if isinstance(trained, TeamInterface):
            return task.interface(replace(options, opponent=""), trained)
        if isinstance(trained, GymInterface) or task.to_json() == self.experiment.task.to_json():
            return trained
        own = task.interface(options)
        assert isinstance(own, Interface)
        rows = max(trained.max_units, own.max_units)
        return replace(trained, max_units=rows, episode_loops=own.episode_loops)

    def inherited_options(self, asked: Values) -> Values:
        """Returns the options that a run takes over with the weights, and refuses a clash."""
        stored = self.experiment.options
        for name in _BINDING:
            if name in stored and asked.get(name, stored[name]) != stored[name]:
                raise UsageError(
                    f"The checkpoint was trained with {name} {stored[name]}, not {asked[name]}. "
                    f"Leave {name} out."
                )
        old, new = stored["algorithm"], (stored | asked)["algorithm"]
        has, needs = (_HEADS.get(family_of(each), "a policy") for each in (old, new))
        if has != needs:
            raise UsageError(
                f"The checkpoint's {old} has {has}, and {new} needs {needs}. Leave algorithm out."
            )
        return {name: stored[name] for name in ("map", *_BINDING, *_ADVISED) if name in stored}


def pretrained_path(map_name: str) -> Path:
    """Returns where the package keeps a map's pretrained agent, if it has one."""
    return Path(__file__).parent.parent / PRETRAINED / f"{map_name}.npz"


def load_pretrained(task: Task) -> Checkpoint:
    """Returns the pretrained agent of the map that `task` is, or varies."""
    base = task.game_map.base if task.game_map else None
    if not base:
        raise UsageError(
            f"Only the seven mini-games have a pretrained agent, not {task.name}. So do some "
            "of SMAC's maps."
        )
    if not pretrained_path(base).exists():
        teams = ", ".join(name for name in TEAM_MAPS if pretrained_path(name).exists())
        raise UsageError(f"{task.name} has no pretrained team. Train one, or play {teams}.")
    return Checkpoint.load(pretrained_path(base))


def load_start(init_from: str, task: Task | None) -> Checkpoint:
    """Returns the checkpoint that `--init_from` names."""
    if init_from.lower() != PRETRAINED:
        return RunFolder(init_from).load("best", "--init_from a run's folder, or pretrained")
    if task is None:
        raise UsageError("Name the mini-game whose pretrained agent to start from, with --map.")
    return load_pretrained(task)


def default_name(experiment: Experiment) -> str:
    """Returns a name for a run's folder: the task, the algorithm and the time."""
    played = Path(experiment.task.name).stem[:40]
    algorithm = re.split("[.:]", experiment.run.algorithm)[-1]
    return f"{played}-{algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"


class RunFolder:
    """The paths of a run's files, and the saving and loading of its checkpoints."""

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
    def under_runs(cls, name: str) -> Self:
        """Creates `runs/NAME`, with a number added if that is taken."""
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
    def held(self) -> Iterator[Self]:
        """Locks the folder against other runs. One that nothing came of is removed afterwards."""
        if self.path.is_file():
            raise UsageError(f"{self.path} is a file. Give --run_dir a folder, such as its own.")
        is_new = self._is_new or not self.path.exists()
        self._create()
        lock = FileLock(self.path / ".lock", blocking=False)  # The system frees it however we end.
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
        """Refuses a folder in which a new run would overwrite something."""
        if self.config.exists():
            raise UsageError(
                f"{self.path} already holds a run. "
                "Add --resume to continue it, or choose another --run_dir."
            )
        ours = (self.progress, self.monitor, self.evaluation, self.best, *self.newest_first)
        if taken := [path.name for path in ours if path.exists()]:
            raise UsageError(
                f"A run in {self.path} would overwrite {taken[0]}. Choose another --run_dir."
            )

    def has_finished(self, run: RunOptions, done: Counters) -> bool:
        """Whether the run has reached its length or its `stop_score`, and has been scored."""
        best, goal = done.best_score, run.stop_score
        is_good_enough = best is not None and goal is not None and best >= goal
        has_ended = is_good_enough or done.progress(run.timesteps, run.minutes) == 1
        return has_ended and self.evaluation.exists()

    def write_config(self, experiment: Experiment, game: str, setting: dict[str, str]) -> None:
        """Writes `config.json`, which is for people and their programs. We never read it."""
        stamp = {"format": RUN_FORMAT, "version": VERSION, "game": game}
        stamp |= {"rules_version": rules_version_of(game), "setting": setting}
        write_json(self.config, stamp | experiment.to_json())

    def closing_evaluation(self) -> Values:
        """Returns the content of `evaluation.json`."""
        return dict(json.loads(self.evaluation.read_bytes()))

    def save_latest(self, checkpoint: Checkpoint) -> None:
        """Saves `latest.npz`. The older ones move down only once it is whole on the disk."""
        arriving = self.path / ".arriving.npz"
        checkpoint.save(arriving)
        for older, newer in pairwise([*reversed(self.newest_first), arriving]):
            with suppress(FileNotFoundError):
                newer.replace(older)

    def load(
        self, which: str, advice: str = "--run_dir the folder that training printed"
    ) -> Checkpoint:
        """Returns the "best" or "latest" checkpoint. `advice` is what to give if there is none.

        Until an evaluation has chosen a best one, the latest stands in for it. A damaged latest
        one gives way to the one before.
        """
        wants_best = choose("checkpoint", which, CHECKPOINTS) == "best"
        if self.path.is_file():
            return Checkpoint.load(self.path)
        present = [path for path in self.newest_first if path.is_file()]
        if wants_best and self.best.is_file():
            try:
                return Checkpoint.load(self.best)
            except DamagedError as error:
                raise DamagedError(f"{error} {_advice_after_damage(present)}") from None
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
        advice = _advice_after_damage([self.best])
        raise DamagedError(f"{present[0]} is damaged, as is any before it. {advice}")


def _advice_after_damage(others: Iterable[Path]) -> str:
    for path in others:
        with suppress(UsageError):
            Checkpoint.load(path)
            return (
                f"{path} is whole: give that file to eval as --run_dir, or to train as --init_from."
            )
    return "The run has no whole checkpoint: restore a copy of it, or train again."
