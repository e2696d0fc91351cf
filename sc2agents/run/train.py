"""`train`: resolve the settings, build the envs and the algorithm, learn, save and evaluate.

A checkpoint goes from `callbacks.Saving` through `RunFolder` and `Checkpoint` to `State.save`.
"""

import errno
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from sc2agents.algorithms.configs import SHAPING
from sc2agents.envs.make import TaskEnv
from sc2agents.errors import GameError, UsageError
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.files import replay_folder, write_json
from sc2agents.options import Values
from sc2agents.run.checkpoint import Checkpoint, RunFolder, default_name
from sc2agents.run.config import Experiment, RunOptions
from sc2agents.run.evaluate import record_learner
from sc2agents.run.memory import check_memory
from sc2agents.run.resolve import CHOSEN, Resolved, resolve, resolve_resumed
from sc2agents.shell import command_line, quoted
from sc2agents.sim.warm_up import start_compiling
from sc2agents.spec.actions import ALL_FUNCTIONS
from sc2agents.spec.interface import AnyInterface, Interface, TeamInterface
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.version import VERSION

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm, Callbacks


@dataclass(frozen=True)
class Run:
    """A finished run."""

    run_dir: Path
    scores: Scores  # The closing evaluation of the best checkpoint.


@overload
def train(*, dry_run: Literal[True], **options: Any) -> None: ...
@overload
def train(**options: Any) -> Run: ...
def train(
    *,
    run_dir: str | Path | None = None,
    resume: bool = False,
    dry_run: bool = False,
    callbacks: "Callbacks" = (),
    **options: Any,
) -> Run | None:
    """Trains an agent. `options` are the `train` command's flags, by name, but for `seeds`.

    `algorithm`, `network` and `teacher` may also be classes. `callbacks` are as for
    `Algorithm.learn`. Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`. `dry_run`
    only prints each setting and where it came from, and returns None.
    """
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder of the run.")
    folder = None if run_dir is None else RunFolder(run_dir)
    if dry_run:
        print(_resolve(options, folder, resume).table())
        return None

    with ExitStack() as opened:
        if folder:
            opened.enter_context(folder.held())
        experiment, start, origins = _resolve(options, folder, resume)
        # `start` is the checkpoint of --resume or --init_from. The latter gives only its weights.
        latest = start if resume else None
        if folder:
            _check_folder(folder, experiment, latest)

        env = _build_env(experiment, start, resume)
        algorithm = experiment.make_algorithm(env)
        if start:
            algorithm.set_weights(start.state.weights)
        if not folder:  # Only now, so that a refused run leaves nothing behind.
            folder = opened.enter_context(RunFolder.under_runs(default_name(experiment)).held())
        needs_simulator = experiment.env.stagger or experiment.env.vary_rules
        fell_back = env.is_batched and origins["backend"] == CHOSEN and not needs_simulator
        _announce(experiment, algorithm, folder, fell_back)

        opened.enter_context(env.connected())  # To any Ray cluster. The envs open later.
        opened.enter_context(_explaining_failures(folder))
        _learn(experiment, algorithm, env, folder, latest, callbacks)
        scores = _evaluate_best(experiment, algorithm, env, folder)
    _suggest_next(experiment, folder, algorithm.counters.steps)
    return Run(folder.path, scores)


def _resolve(options: Values, folder: RunFolder | None, resume: bool) -> Resolved:
    if folder and resume:
        return resolve_resumed(folder.load("latest"), options)
    return resolve(options)


def _check_folder(folder: RunFolder, experiment: Experiment, latest: Checkpoint | None) -> None:
    """Refuses to start over another run, or to resume one that has finished."""
    if latest is None:
        folder.check_unused()
        return
    done, run = latest.state.counters, experiment.run
    if folder.has_finished(run, done):
        limits = "--timesteps or --minutes" + ", and --stop_score" * (run.stop_score is not None)
        raise UsageError(
            f"The run in {folder.path} has finished, after {done.steps:,} steps and "
            f"{done.seconds / 60:.1f} minutes. To go on, give a greater {limits}."
        )


def _build_env(experiment: Experiment, start: Checkpoint | None, resume: bool) -> TaskEnv:
    """Returns the envs, unopened, once it is clear that the run fits this machine."""
    trained = start.interface_on(experiment.task) if start else None
    env, run = experiment.make_env(trained), experiment.run
    env.watched = run.render
    if resume and start and start.state.counters.updates:
        # Envs that cannot go on where they were meet new episodes, not their first ones again.
        env.seed = derive_seeds(env.seed, Purpose.TRAINING, 1, start.state.counters.updates)[0]
    check_memory(experiment, env.interface)
    if run.replay_dir != RunOptions.replay_dir:
        replay_folder(run.replay_dir)  # Tried now, and not only after the training.
    if env.is_batched:
        start_compiling()  # While TensorFlow loads.
    return env


def _learn(
    experiment: Experiment,
    algorithm: "Algorithm",
    env: TaskEnv,
    folder: RunFolder,
    latest: Checkpoint | None,
    own_callbacks: "Callbacks",
) -> None:
    """Calls `learn` with our callbacks, which evaluate, log and save, and then closes the envs."""
    from sc2agents.algorithms.base import listed_callbacks  # These three need TensorFlow.
    from sc2agents.run import callbacks
    from sc2agents.run.logs import Logger

    run, own_callbacks = experiment.run, listed_callbacks(own_callbacks)
    logger = Logger(folder.path, run.log == "tensorboard")
    saving = callbacks.Saving(experiment, folder, logger.flush)
    watching = callbacks.Watching(env, run, folder.name, logger.write_clip)
    episodes = run.eval_episodes or min(env.evaluation_budget.episodes, run.episodes)
    evaluation = callbacks.Evaluation(run.eval_every, episodes, run.stop_score, watching.spectator)
    with closing(watching), algorithm:
        if latest:
            algorithm.restore(latest.state)
            algorithm.counters.best_score = None  # If it is lost, the next evaluation replaces it.
            # A run that evaluates only at its end keeps its last weights, when it is extended too.
            if run.eval_every <= max(run.timesteps, algorithm.counters.steps):
                with suppress(UsageError):  # The best can be newer than the one we resume from.
                    best = Checkpoint.load(folder.best)
                    algorithm.counters.best_score = best.state.counters.best_score
        algorithm.start()
        saving.save(algorithm)  # Before the config, so that a folder with one can always resume.
        folder.evaluation.unlink(missing_ok=True)  # An extended run has not finished.
        folder.write_config(experiment, algorithm.env.game, describe_setting(experiment, algorithm))
        with stop_requests() as stop:
            in_order = [  # Later ones read the score that the evaluation adds to the metrics.
                callbacks.Health(),
                evaluation,
                watching,
                *own_callbacks,
                logger,
                saving,
                callbacks.ProgressBar(run.log != "stdout"),
                lambda *_: algorithm.stop() if stop.is_set() else None,
            ]
            if algorithm.counters.progress(run.timesteps, run.minutes) < 1:
                algorithm.learn(run.timesteps, in_order, minutes=run.minutes)
    if stop.is_set():
        print(f"Stopped and saved at {algorithm.counters.steps:,} steps. To continue:")
        print(f"  {_command(folder, '--resume')}", flush=True)
        raise KeyboardInterrupt


def _evaluate_best(
    experiment: Experiment, algorithm: "Algorithm", env: TaskEnv, folder: RunFolder
) -> Scores:
    """Scores the best checkpoint on unseen episodes, and writes `evaluation.json`.

    It plays `env`, which the run began with, whatever a curriculum has moved on to. A policy
    samples its actions, and a team plays greedily.
    """
    run, seed = experiment.run, experiment.config.seed
    print(f"Evaluating the best checkpoint over {run.episodes} unseen episodes.", flush=True)
    algorithm.set_weights(folder.load("best").state.weights)
    with env.for_evaluation(run.episodes, seed, Purpose.REPORTING) as unseen:
        scores = play_episodes(algorithm.agent(seed), unseen, run.episodes, env.name)
    setting = describe_setting(experiment, algorithm)
    taught = {"learned_from_script": experiment.had_a_teacher, "setting": setting}
    write_json(folder.evaluation, scores.as_dict() | taught)
    print(f"{scores}. The learner played alone. Its teacher: {setting['teacher']}.")
    if run.save_replay and env.game_map:
        record_learner(algorithm, env, folder.name, run.replay_dir)
    return scores


def describe_setting(experiment: Experiment, algorithm: "Algorithm") -> dict[str, str]:
    """Returns what a reader needs to know beside a score: inputs, actions, teacher and any help."""
    network, teacher, game_map = algorithm.network, experiment.run.teacher, experiment.task.game_map
    if teacher == "script" and game_map:
        teacher = f"our script for {game_map.base}"
    if experiment.inherited_a_teacher:
        teacher += ", after starting from weights that had a teacher"
    setting = {
        "sees": network.describe_inputs(),
        "actions": _describe_actions(network.interface, experiment.env.step_mul),
        "teacher": teacher,
    }
    if network.communicates:
        setting["talks"] = "its agents communicate, so execution is not decentralised"
    if isinstance(network.interface, TeamInterface) and experiment.env.opponent:
        setting["enemies"] = "its earlier checkpoints in training, and the map's own in evaluation"
    rewards = {name: getattr(experiment.config, name, 0) for name in SHAPING}
    if shaping := [f"{name} {reward:g}" for name, reward in rewards.items() if reward]:
        setting["shaping"] = f"{', '.join(shaping)}, in learning only"
    return setting


def _describe_actions(interface: AnyInterface, step_mul: int) -> str:
    if isinstance(interface, TeamInterface):
        return f"SMAC's, one for each of {interface.n_agents} agents every {step_mul} game loops"
    if not isinstance(interface, Interface):
        return f"the env's, as {interface.action_space()}"
    count = f"{len(interface.functions)} of PySC2's {len(ALL_FUNCTIONS)} functions"
    functions = f"{count}, one every {interface.step_mul} game loops"
    if not interface.orders:
        return functions
    verbs = ", ".join(verb.name for verb in interface.orders.verbs)
    return f"orders ({verbs}), carried out in {functions}"


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Puts off Ctrl-C and SIGTERM: the first sets the event, and only a second one interrupts."""
    requested = threading.Event()

    def on_signal(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    # Only the main thread gets signals, or may ask for them.
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _explaining_failures(folder: RunFolder) -> Iterator[None]:
    """Adds how to resume to the error of a failed game or a full disk."""
    resume = _command(folder, "--resume")
    try:
        yield
    except GameError as error:
        saved = f"\nThe run is saved. To continue: {resume}" if folder.config.exists() else ""
        raise GameError(f"{error}{saved}") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = "Free some space, or choose another --run_dir."
        if folder.config.exists():
            advice = f"Its last checkpoint is whole: free some space, and run {resume}"
        raise UsageError(f"The disk of {folder.path} is full. {advice}") from None


def _announce(
    experiment: Experiment, algorithm: "Algorithm", folder: RunFolder, fell_back: bool
) -> None:
    run, config = experiment.run, experiment.config
    why = ", since no installed StarCraft II plays it" if fell_back else ""
    taught = f" and {config.num_scripts} of the teacher's" if config.num_scripts else ""
    print(f"Training {run.algorithm} on {algorithm.env}{why}.")
    shards = getattr(algorithm, "num_shards", 1)
    cut = f" in {shards} shards" if shards > 1 else ""
    print(
        f"{run.num_envs} learner envs{taught}{cut}, network {run.network}, "
        f"learning rate {config.lr:g}, seed {config.seed}, sc2agents {VERSION}."
    )
    for name, text in describe_setting(experiment, algorithm).items():
        print(f"  {name.capitalize() + ':':9}{text}")
    print(f"Run folder: {folder.path}", flush=True)


def _command(folder: RunFolder, *words: str) -> str:
    return command_line(*words, "--run_dir", folder.path)


def _suggest_next(experiment: Experiment, folder: RunFolder, steps: int) -> None:
    print(f"Next:\n  {_command(folder, 'eval')}\n  {command_line('plot', folder.path)}")
    if experiment.run.log == "tensorboard":
        print(f"  {quoted('tensorboard', '--logdir', folder.path)}")
    print(f"  {_command(folder, '--resume', '--timesteps', str(2 * steps))}")
