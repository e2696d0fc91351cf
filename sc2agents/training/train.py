"""A whole run, from options to the closing evaluation."""

import errno
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sc2agents.envs.cluster import connected
from sc2agents.envs.sc2.installation import resolve_backend
from sc2agents.errors import GameError, UsageError, warn
from sc2agents.evaluation.scores import Scores
from sc2agents.files import write_json
from sc2agents.networks import prepare_tensorflow
from sc2agents.shell import command_line
from sc2agents.spec.seeds import Purpose
from sc2agents.training.audience import record
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import Config
from sc2agents.training.memory import check_memory
from sc2agents.training.resolving import new_run, resumed_config
from sc2agents.training.run_folder import RunFolder, default_name
from sc2agents.training.task import MapTask, Task, score, task_of

if TYPE_CHECKING:
    from sc2agents.training.loop import Trainer


@dataclass(frozen=True)
class Run:
    run_dir: Path
    scores: Scores  # The closing evaluation of the best checkpoint.


def train(*, run_dir: str | Path | None = None, resume: bool = False, **options: Any) -> Run:
    """Trains an agent. `options` are the flags of the `train` command, under the same names.

    Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`.
    """
    if resume:
        return _resume(run_dir, options)
    config, start = new_run(options)
    task = _checked_task(config, start)
    folder = RunFolder.under_runs(default_name(config)) if run_dir is None else RunFolder(run_dir)
    with folder.held():
        folder.check_unused()
        fell_back = options.get("backend", "auto") == "auto" and config.backend == "sim"
        _announce(config, task, folder, fell_back)
        return _run(config, task, folder, start, None)


def _resume(run_dir: str | Path | None, options: dict[str, Any]) -> Run:
    if run_dir is None:
        raise UsageError("To resume, give --run_dir the folder of the run.")
    folder = RunFolder(run_dir)
    with folder.held():
        resumed = folder.load("latest")
        config, done = resumed_config(resumed.config, options), resumed.counters
        if config.progress(done.steps, done.seconds) == 1 and folder.evaluation.exists():
            raise UsageError(
                f"The run in {folder.path} has finished, after {done.steps:,} steps and "
                f"{done.seconds / 60:.1f} minutes. "
                "To go on, give a greater --timesteps or --minutes."
            )
        task = _checked_task(config, resumed)
        _announce(config, task, folder, fell_back=False)
        return _run(config, task, folder, None, resumed)


def _checked_task(config: Config, checkpoint: Checkpoint | None) -> Task:
    task = task_of(config, checkpoint.interface if checkpoint else None)
    if checkpoint and task.interface != checkpoint.interface:
        raise UsageError(
            f"The checkpoint was made for {checkpoint.interface}, "
            f"and {task.name} has {task.interface}."
        )
    check_memory(config, task.interface)
    return task


def _run(
    config: Config,
    task: Task,
    folder: RunFolder,
    start: Checkpoint | None,
    resumed: Checkpoint | None,
) -> Run:
    with connected(config.ray_address, task.check_node), _explaining_stops(folder):
        task.prepare()
        prepare_tensorflow(config.network)
        from sc2agents.training.loop import Trainer  # Loads TensorFlow, which takes seconds.

        trainer = Trainer(config, task, folder)
        if start:
            trainer.learner.adopt(start.model)
        trainer.run(resumed)
        if not trainer.finished:
            print(f"Stopped and saved at {trainer.counters.steps:,} steps. To continue:")
            print(f"  {_command(folder, '--resume')}", flush=True)
            raise KeyboardInterrupt
        scores = _close(trainer)
    _suggest(config, folder, trainer.counters.steps)
    return Run(folder.path, scores)


@contextmanager
def _explaining_stops(folder: RunFolder) -> Iterator[None]:
    resuming = f"The run is saved. To continue: {_command(folder, '--resume')}"
    try:
        yield
    except GameError as error:
        raise GameError(f"{error}\n{resuming}" if folder.config.exists() else error) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UsageError(
            f"The disk of {folder.path} is full. Its last checkpoint is whole: free some space, "
            f"and run {_command(folder, '--resume')}"
        ) from None


def _close(trainer: "Trainer") -> Scores:
    config, task, folder, learner = trainer.config, trainer.task, trainer.folder, trainer.learner
    print(f"Evaluating the best checkpoint over {config.episodes} unseen episodes.", flush=True)
    learner.adopt(folder.load("best").model)
    agent = learner.agent(config.seed, greedy=False)
    scores = score(agent, task, config.episodes, config.seed, Purpose.REPORTING)
    taught = config.learned_from_script
    write_json(folder.evaluation, scores.as_dict() | {"learned_from_script": taught})
    print(
        f"{scores}. The learner played alone, "
        f"and learned {'with' if taught else 'without'} a script."
    )
    if config.save_replay and isinstance(task, MapTask):
        try:
            resolve_backend(task.backend, task.scenario)  # With Ray, the game may be elsewhere.
            record(learner, folder.name, config, task)
        except UsageError as error:  # The run itself is safe.
            warn(f"No episode was recorded. {error}")
    return scores


def _announce(config: Config, task: Task, folder: RunFolder, fell_back: bool) -> None:
    why = ", since no installed StarCraft II plays it" if fell_back else ""
    scripted = f" and {config.num_scripts} scripted" if config.num_scripts else ""
    print(f"Training {config.algorithm} on {task}{why}.")
    print(
        f"{config.num_agents} learner games{scripted}, network {config.network}, "
        f"learning rate {config.settings.lr:g}, seed {config.seed}."
    )
    print(f"Run folder: {folder.path}", flush=True)


def _command(folder: RunFolder, *words: str) -> str:
    return command_line(*words, "--run_dir", folder.path)


def _suggest(config: Config, folder: RunFolder, steps: int) -> None:
    print(f"Next:\n  {_command(folder, 'eval')}\n  {command_line('plot', folder.path)}")
    if config.log == "tensorboard":
        print(f"  {shlex.join(['tensorboard', '--logdir', str(folder.path)])}")
    print(f"  {_command(folder, '--resume', '--timesteps', str(2 * steps))}")
