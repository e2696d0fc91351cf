"""A whole run, from options to the closing evaluation, out of the library's public parts."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sc2agents.envs.tasks import TaskEnv
from sc2agents.errors import GameError, UsageError
from sc2agents.evaluation.paths import replay_folder
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.experiment.checkpoints import Checkpoint
from sc2agents.experiment.interrupts import stop_requests
from sc2agents.experiment.memory import check_memory
from sc2agents.experiment.options import Experiment, RunOptions
from sc2agents.experiment.resolving import resolve, resumed
from sc2agents.experiment.run_folder import RunFolder, default_name
from sc2agents.files import write_json
from sc2agents.shell import command_line, quoted
from sc2agents.sim.warm_up import start_compiling
from sc2agents.spec.actions import ALL_FUNCTIONS
from sc2agents.spec.interface import Interface
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.spec.team_interface import TeamInterface
from sc2agents.version import VERSION

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm

_SHAPING = ("wound_reward", "worth_reward", "win_reward", "death_penalty")


@dataclass(frozen=True)
class Run:
    """A finished run."""

    run_dir: Path
    scores: Scores  # The closing evaluation of the best checkpoint.


def train(
    *,
    run_dir: str | Path | None = None,
    resume: bool = False,
    callbacks: Iterable[Any] = (),
    **options: Any,
) -> Run:
    """Trains an agent. `options` are the flags of the `train` command, under the same names.

    `algorithm`, `network` and `teacher` may also be classes. `callbacks` are as for
    `Algorithm.learn`. Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`.
    """
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder of the run.")
    with ExitStack() as opened:
        if resume:
            folder = opened.enter_context(RunFolder(str(run_dir)).held())
            experiment, algorithm, latest = _resume(folder, options)
        else:
            (experiment, start), latest = resolve(options), None
            if run_dir is not None:
                folder = opened.enter_context(RunFolder(run_dir).held())
                folder.check_unused()
            algorithm = _algorithm_of(experiment, start)
            if run_dir is None:
                folder = opened.enter_context(RunFolder.under_runs(default_name(experiment)).held())
        env = algorithm.env
        assert isinstance(env, TaskEnv)
        fell_back = not resume and options.get("backend", "auto") == "auto" and env.is_batched
        _announce(experiment, algorithm, folder, fell_back)
        opened.enter_context(env.connected())
        opened.enter_context(_explaining_stops(folder))
        scores = _run(experiment, algorithm, env, folder, latest, callbacks)
    _suggest(experiment, folder, algorithm.counters.steps)
    return Run(folder.path, scores)


def _resume(
    folder: RunFolder, options: dict[str, Any]
) -> tuple[Experiment, "Algorithm", Checkpoint]:
    latest = folder.load("latest")
    experiment, done = resumed(latest.experiment, options), latest.state.counters
    if (
        done.progress(experiment.run.timesteps, experiment.run.minutes) == 1
        and folder.evaluation.exists()
    ):
        raise UsageError(
            f"The run in {folder.path} has finished, after {done.steps:,} steps and "
            f"{done.seconds / 60:.1f} minutes. To go on, give a greater --timesteps or --minutes."
        )
    return experiment, _algorithm_of(experiment, latest, done.updates), latest


def _algorithm_of(
    experiment: Experiment, start: Checkpoint | None, updates: int = 0
) -> "Algorithm":
    env, run = experiment.make_env(start.interface if start else None), experiment.run
    env.watched = bool(env.game_map) and (run.render or run.log == "tensorboard")
    if updates:  # Games that cannot go on where they were meet new episodes, not their first ones.
        env.seed = derive_seeds(env.seed, Purpose.TRAINING, 1, updates)[0]
    check_memory(experiment, env.interface)
    if env.game_map and env.is_batched:
        start_compiling()  # While TensorFlow loads.
    algorithm = experiment.make_algorithm(env)
    if run.replay_dir != RunOptions.replay_dir and (run.save_replay or run.replay_every):
        replay_folder(run.replay_dir)  # Now, rather than after the training.
    if start:
        algorithm.set_weights(start.state.weights)
    return algorithm


def _run(
    experiment: Experiment,
    algorithm: "Algorithm",
    env: TaskEnv,
    folder: RunFolder,
    latest: Checkpoint | None,
    own_callbacks: Iterable[Any],
) -> Scores:
    from sc2agents.experiment import callbacks  # They need TensorFlow.

    run, seed = experiment.run, experiment.config.seed
    logger = callbacks.Logger(folder.path, run.log == "tensorboard")
    saving = callbacks.Saving(experiment, folder, logger.flush)
    watching = callbacks.Watching(env, run, folder.name, logger.write_clip)
    episodes = run.eval_episodes or min(env.pace.episodes, run.episodes)
    evaluation = callbacks.Evaluation(run.eval_every, episodes, run.stop_score)
    with closing(watching), algorithm:
        if latest:
            algorithm.restore(latest.state)
            algorithm.counters.best_score = None  # If it is lost, the next evaluation replaces it.
            with suppress(UsageError):  # The best can be newer than the one that we resume from.
                algorithm.counters.best_score = folder.load("best").state.counters.best_score
        algorithm.start()
        saving.save(algorithm)  # Before the config, so that a folder with one can always resume.
        folder.write_config(experiment, env.game, setting_of(experiment, algorithm))
        with stop_requests() as stop:
            followers = [callbacks.Health(), evaluation, watching, *own_callbacks, logger, saving]
            followers += [callbacks.ProgressBar(run.log != "stdout")]
            followers += [lambda *_: algorithm.stop() if stop.is_set() else None]
            if algorithm.counters.progress(run.timesteps, run.minutes) < 1:
                algorithm.learn(run.timesteps, followers, minutes=run.minutes)
    if stop.is_set() and algorithm.progress < 1:
        print(f"Stopped and saved at {algorithm.counters.steps:,} steps. To continue:")
        print(f"  {_command(folder, '--resume')}", flush=True)
        raise KeyboardInterrupt
    print(f"Evaluating the best checkpoint over {run.episodes} unseen episodes.", flush=True)
    algorithm.set_weights(folder.load("best").state.weights)
    with env.for_evaluation(run.episodes, seed, Purpose.REPORTING) as games:
        scores = play_episodes(algorithm.agent(seed), games, run.episodes, env.name)
    setting = setting_of(experiment, algorithm)
    taught = {"learned_from_script": experiment.had_a_teacher, "setting": setting}
    write_json(folder.evaluation, scores.as_dict() | taught)
    print(f"{scores}. The learner played alone. Its teacher: {setting['teacher']}.")
    if run.save_replay and env.game_map:
        watching.record(algorithm, folder.name)
    return scores


def setting_of(experiment: Experiment, algorithm: "Algorithm") -> dict[str, str]:
    """What a reader needs to know beside a score."""
    interface, teacher = algorithm.network.interface, experiment.run.teacher
    if isinstance(interface, Interface):
        count = f"{len(interface.functions)} of PySC2's {len(ALL_FUNCTIONS)} functions"
        actions = f"{count}, one every {interface.step_mul} game loops"
        if interface.orders:
            verbs = ", ".join(verb.name for verb in interface.orders.verbs)
            actions = f"orders ({verbs}), carried out in {actions}"
    elif isinstance(interface, TeamInterface):
        agents, loops = interface.n_agents, experiment.env.step_mul
        actions = f"SMAC's, one for each of {agents} agents every {loops} game loops"
    else:
        actions = f"the env's, as {interface.action_space()}"
    if teacher == "script":
        teacher = f"our script for {experiment.game_map and experiment.game_map.base}"
    if experiment.inherited_a_teacher:
        teacher += ", after starting from weights that had a teacher"
    setting = {"sees": algorithm.network.describe_inputs(), "actions": actions, "teacher": teacher}
    if isinstance(interface, TeamInterface) and experiment.env.opponent:
        setting["enemies"] = "its earlier checkpoints in training, and the map's own in evaluation"
    rewards = {name: getattr(experiment.config, name, 0) for name in _SHAPING}
    shaping = ", ".join(f"{name} {reward:g}" for name, reward in rewards.items() if reward)
    return setting | ({"shaping": f"{shaping}, in learning only"} if shaping else {})


@contextmanager
def _explaining_stops(folder: RunFolder) -> Iterator[None]:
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
    run, config, setting = experiment.run, experiment.config, setting_of(experiment, algorithm)
    why = ", since no installed StarCraft II plays it" if fell_back else ""
    taught = f" and {config.num_scripts} of the teacher's" if config.num_scripts else ""
    print(f"Training {run.algorithm} on {algorithm.env}{why}.")
    print(
        f"{run.num_agents} learner games{taught}, network {run.network}, "
        f"learning rate {config.lr:g}, seed {config.seed}, sc2agents {VERSION}."
    )
    print("\n".join(f"  {name.capitalize() + ':':9}{text}" for name, text in setting.items()))
    print(f"Run folder: {folder.path}", flush=True)


def _command(folder: RunFolder, *words: str) -> str:
    return command_line(*words, "--run_dir", folder.path)


def _suggest(experiment: Experiment, folder: RunFolder, steps: int) -> None:
    print(f"Next:\n  {_command(folder, 'eval')}\n  {command_line('plot', folder.path)}")
    if experiment.run.log == "tensorboard":
        print(f"  {quoted('tensorboard', '--logdir', folder.path)}")
    print(f"  {_command(folder, '--resume', '--timesteps', str(2 * steps))}")
