"""A whole run, from options to the closing evaluation."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import Scores
from sc2agents.networks import prepare_tensorflow
from sc2agents.spec.seeds import Purpose
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import Config
from sc2agents.training.files import write_json
from sc2agents.training.resolving import new_config, resumed_config
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import Task, score, task_of


@dataclass(frozen=True)
class Run:
    run_dir: Path
    scores: Scores  # The closing evaluation of the best checkpoint.


def train(*, run_dir: str | Path | None = None, resume: bool = False, **options: Any) -> Run:
    """Trains an agent. `options` are the flags of the `train` command, under the same names.

    Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`.
    """
    config, folder, resumed = (
        _resumed_run(run_dir, options) if resume else _new_run(run_dir, options)
    )
    task = task_of(config, resumed.interface if resumed else None)
    _announce(config, task, folder, options.get("backend", "auto") == "auto" and not resume)
    task.prepare()
    prepare_tensorflow(config.network)
    from sc2agents.training.loop import Trainer  # Loads TensorFlow, which takes seconds.

    trainer = Trainer(config, task, folder, resumed)
    trainer.run()
    if not trainer.finished:
        print(f"Stopped and saved at {trainer.counters.steps:,} steps. To continue:")
        print(f"  {_command(folder, '--resume')}", flush=True)
        raise KeyboardInterrupt
    print(f"Evaluating the best checkpoint over {config.episodes} unseen episodes.", flush=True)
    scores = score(trainer.best_agent(), task, config.episodes, config.seed, Purpose.REPORTING)
    write_json(folder.evaluation, scores.as_dict() | {"learned_from_script": config.imitates})
    teacher = "with" if config.imitates else "without"
    print(f"{scores}. The learner played alone, and learned {teacher} a script.")
    _suggest(config, folder, trainer.counters.steps)
    return Run(folder.path, scores)


def _new_run(run_dir: str | Path | None, options: dict[str, Any]) -> tuple[Config, RunFolder, None]:
    config = new_config(options)
    return config, RunFolder.unused(run_dir, config), None


def _resumed_run(
    run_dir: str | Path | None, options: dict[str, Any]
) -> tuple[Config, RunFolder, Checkpoint]:
    if run_dir is None:
        raise UsageError("To resume, give --run_dir the folder of the run.")
    folder = RunFolder(run_dir)
    checkpoint = folder.load("latest")
    config, done = resumed_config(checkpoint.config, options), checkpoint.counters
    if config.progress(done.steps, done.seconds) == 1:
        raise UsageError(
            f"The run in {folder.path} has finished, after {done.steps:,} steps and "
            f"{done.seconds / 60:.1f} minutes. To go on, give a greater --timesteps or --minutes."
        )
    return config, folder, checkpoint


def _announce(config: Config, task: Task, folder: RunFolder, chosen_automatically: bool) -> None:
    fell_back = chosen_automatically and config.backend == "sim"
    why = " (--backend auto found no game that plays it)" if fell_back else ""
    scripted = f" and {config.num_scripts} scripted" if config.num_scripts else ""
    print(f"Training {config.algorithm} on {task}{why}.")
    print(
        f"{config.num_agents} learner games{scripted}, network {config.network}, "
        f"learning rate {config.settings.lr:g}, seed {config.seed}."
    )
    print(f"Run folder: {folder.path}", flush=True)


def _command(folder: RunFolder, *words: str) -> str:
    """In the form in which the user started us."""
    script = sys.argv[0]
    program = ["python", script] if Path(script).name == "run_agents.py" else ["sc2agents"]
    return shlex.join([*program, *words, "--run_dir", str(folder.path)])


def _suggest(config: Config, folder: RunFolder, steps: int) -> None:
    print(f"Next:\n  {_command(folder, 'eval')}")
    if config.log == "tensorboard":
        print(f"  {shlex.join(['tensorboard', '--logdir', str(folder.path)])}")
    print(f"  {_command(folder, '--resume', '--timesteps', str(2 * steps))}")
