"""From what a user typed to an `Experiment`.

A setting comes from the last of these that has it:

1. the default in its config class, or the task's own;
2. the one preset that the task picks for the learner;
3. the checkpoint of `--init_from`;
4. `--preset`;
5. the flags.

Whatever a user sets, in 4 or 5, takes effect or is refused with the reason.
"""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sc2agents.algorithms.configs import (
    CONFIGS,
    Config,
    PolicyConfig,
    TeamConfig,
    WorkerConfig,
    check_players,
)
from sc2agents.envs.interfaces import GROUND_LAYERS, EnvOptions
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.sc2.env import import_agent_class
from sc2agents.envs.sc2.maps import PLAYER_CHOICES, RealMap, has_enemies
from sc2agents.envs.task import GymTask, Task, TeamTask
from sc2agents.errors import UsageError
from sc2agents.files import typed_path
from sc2agents.networks import NETWORKS, POLAR
from sc2agents.options import Values, options_of
from sc2agents.run import presets
from sc2agents.run.checkpoint import Checkpoint, load_start
from sc2agents.run.config import (
    Experiment,
    RunOptions,
    checked_options,
    config_class,
    family_of,
    foreign_options,
)
from sc2agents.run.memory import game_processes_that_fit
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.interface import ALL_SCREEN_LAYERS

_MAY_CHANGE_ON_RESUME = (
    "timesteps", "minutes", "stop_score", "eval_every", "eval_episodes", "episodes", "log",
    "device", "vec_env", "game_timeout", "ray_address", "save_every", "save_replay",
    "replay_every", "replay_dir", "render", "eager", "cores",
)  # fmt: skip
_IMITATION_SWITCHES = ("num_scripts", "imitation_weight")
_RECURRENT = ("fullyconv-lstm", "sets-gru", "rnn")
_LEAST_EVALUATIONS = 8  # For stop_score.
_FLAG = "flag"
CHOSEN = "chosen for the task"


class Settings(dict[str, Any]):
    """Values by option, which remember where each came from. The options are fixed at the start."""

    def __init__(self, values: Values, origin: str) -> None:
        super().__init__(values)
        self.origins = dict.fromkeys(values, origin)

    def set(self, values: Values, origin: str) -> None:
        """Takes those of `values` that the run has. Our presets hold several algorithms'."""
        for name in values.keys() & self.keys():
            self[name], self.origins[name] = values[name], origin

    def adjust(self, values: Values, origin: str) -> None:
        """Like `set`, but a value that stays the same keeps its origin."""
        self.set({name: values[name] for name in values if values[name] != self.get(name)}, origin)


class Resolved(NamedTuple):
    """A run's settings, the checkpoint that it starts from, and where each setting came from."""

    experiment: Experiment
    start: Checkpoint | None
    origins: dict[str, str]

    def table(self) -> str:
        """Returns what `--dry_run` prints: a line for each setting."""
        return "\n".join(
            f"{name:<28}{value!r:<24} {self.origins[name]}"
            for name, value in self.experiment.options.items()
        )


def resolve(typed: Values) -> Resolved:
    """Returns the run that `train`'s keywords ask for."""
    typed = dict(typed)
    typed_preset = str(typed.pop("preset", ""))
    preset = presets.load_named(typed_preset, typed.get("algorithm"))
    flags = checked_options(typed, preset.values.get("algorithm"))
    if flags.keys() & {"map", "env"}:  # Either flag replaces a preset's task.
        others = {key: preset.values[key] for key in preset.values.keys() - {"map", "env"}}
        preset = preset._replace(values=others)

    # First what decides which presets and tables apply.
    asked = preset.values | flags
    task, start = _task_and_start(asked)
    inherited = start.inherited_options(asked) if start else {}
    chosen = _choose_learner(task, inherited | asked, _teacher(task, flags, preset.values, start))
    tables = _fitting_tables(task, chosen, fine_tunes=start is not None)

    known = options_of(RunOptions, EnvOptions, config_class(chosen["algorithm"]))
    settings = Settings({name: entry.default for name, entry in known.items()}, "default")
    settings.set(task.env_defaults, CHOSEN)
    tuned = presets.load_tuned(task.preset(family_of(chosen["algorithm"]), chosen["network"]))
    for values, origin in tuned.layers(tables):
        settings.set(values, origin)
    _fit_wound_reward(settings, task)
    settings.set(_own_defaults(chosen["algorithm"]), "your config class")
    settings.set(inherited, "init_from")
    settings.set({"seed": secrets.randbelow(10**6)}, "drawn at random")
    usual = dict(settings)

    for values, origin in preset.layers(tables):
        settings.set(values, origin)
    settings.set(flags, _FLAG)
    own = preset.for_run(tables) | flags
    if preset.file and not typed_preset.lower().endswith(".toml") and not preset.for_run(tables):
        raise UsageError(f"The preset {typed_preset} has nothing for this run. Leave it out.")
    if start:
        start.inherited_options(own)  # A preset's tables, too, have to fit the weights.
    settings.adjust(chosen, CHOSEN)

    _fit_counts(settings, own)
    _evaluate_for_stop_score(settings, own, task)
    had_a_teacher = start is not None and start.experiment.had_a_teacher
    experiment = Experiment.of(task, settings, had_a_teacher)
    if isinstance(task, GymTask) and experiment.config.normalize_obs:
        experiment = replace(experiment, task=replace(task, as_arrays=True))
    _refuse_unused(experiment, start, own, flags, usual)
    return Resolved(experiment, start, settings.origins)


def _task_and_start(asked: Values) -> tuple[Task, Checkpoint | None]:
    """Returns the task, which by default is that of `init_from`, and that checkpoint."""
    task: Task | None = None
    if "env" in asked:
        task = GymTask(asked["env"])
    elif "map" in asked:
        for_team = "algorithm" in asked and issubclass(config_class(asked["algorithm"]), TeamConfig)
        task = load_map_task(asked["map"], for_team)
    start = load_start(asked["init_from"], task) if asked.get("init_from") else None
    task = task or (start.experiment.task if start else load_map_task(RunOptions.map))
    task = task.with_players({name: asked[name] for name in PLAYER_CHOICES if asked.get(name)})
    if start:
        start.check_fits(task)
    return task, start


def _teacher(task: Task, flags: Values, preset: Values, start: Checkpoint | None) -> str:
    """Returns "none", "script" or a class's path.

    Where `teacher` is not given, `num_scripts` and `imitation_weight` say whether there is one.
    """
    own = preset | flags
    # In fine-tuning, the script would undo what the checkpoint has gained.
    imitates = (
        task.has_script and not start and family_of(own.get("algorithm", "a2c")) != "deepq-4way"
    )
    teacher = "script" if imitates else "none"
    for layer in (preset, flags):
        switches = [layer[name] for name in _IMITATION_SWITCHES if name in layer]
        if "teacher" in layer:
            teacher = layer["teacher"]
        elif switches and not any(switches):
            teacher = "none"
        elif switches and teacher == "none":
            teacher = "script"
    if teacher == "none":
        return teacher
    if flags.get("imitation_weight") == 0:
        raise UsageError("With imitation_weight 0 a teacher's envs teach nothing: --teacher none.")
    leave_out = "Leave out teacher, num_scripts and imitation_weight."
    if isinstance(task, TeamTask):
        raise UsageError(f"Teams learn without one. {leave_out}")
    if teacher == "script" and not task.has_script:
        raise UsageError(f"{task.name} has no script. {leave_out}")
    if teacher != "script":
        import_agent_class(teacher)
    return teacher


def _choose_learner(task: Task, asked: Values, teacher: str) -> Values:
    """Returns the settings that decide which preset and which of its tables apply."""
    if "algorithm" in asked:
        is_team = isinstance(task, TeamTask)
        check_players(asked["algorithm"], config_class(asked["algorithm"]), is_team)
    algorithm, network = task.default_learner(asked, has_teacher=teacher != "none")
    chosen: Values = {"algorithm": algorithm, "network": network, "teacher": teacher}
    if teacher == "none":
        chosen |= {"num_scripts": 0, "imitation_weight": 0.0}
    if isinstance(task, GymTask):
        return chosen | {"env": task.id}

    path = typed_path(asked.get("map", task.name))
    is_file = Path(task.name).suffix and path.is_file()
    chosen["map"] = str(path.absolute()) if is_file else task.name  # To repeat it from any folder.
    chosen["backend"] = task.resolve_backend(EnvOptions.picked(asked))
    if isinstance(task.game_map, RealMap):
        chosen |= {name: getattr(task.game_map, name) for name in PLAYER_CHOICES}
    can_give_orders = (
        isinstance(task.game_map, Scenario)
        and issubclass(config_class(algorithm), PolicyConfig)
        and teacher in ("none", "script")
    )
    gives_orders = network in POLAR and can_give_orders
    return chosen | {"actions": asked.get("actions", "orders" if gives_orders else "functions")}


def _fitting_tables(task: Task, chosen: Values, fine_tunes: bool) -> set[str]:
    """Returns the names of the tables that apply to the run, in any preset."""
    teacher, network = chosen["teacher"], chosen["network"]
    fits = {
        "with-teacher": teacher != "none",
        "without-teacher": teacher == "none",
        "own-teacher": teacher not in ("none", "script"),
        "orders": chosen.get("actions") == "orders",
        "fine-tuning": fine_tunes,
        "polar": network in POLAR,
        "own-network": network not in NETWORKS,
    }
    learner = {family_of(chosen["algorithm"]), network, chosen.get("backend", "")}
    return task.preset_tables | learner | {name for name in fits if fits[name]}


def _own_defaults(algorithm: str) -> Values:
    """Returns the defaults that a user's config class adds or changes. They beat our tuning."""
    ours = options_of(CONFIGS.get(family_of(algorithm), Config))
    return {
        name: entry.default
        for name, entry in options_of(config_class(algorithm)).items()
        if name not in ours or entry.default != ours[name].default
    }


def _fit_wound_reward(settings: Settings, task: Task) -> None:
    """Our presets' `wound_reward` is for a kill that pays 1, so it is scaled to the task's."""
    if task.game_map and not has_enemies(task.game_map):
        settings.adjust({"wound_reward": 0.0}, "the map has no enemies")
    elif isinstance(task.game_map, Scenario) and task.game_map.kill_reward:
        fitted = round(settings["wound_reward"] * task.game_map.kill_reward, 6)
        settings.adjust({"wound_reward": min(fitted, 1e6)}, "fitted to the reward for a kill")


def _fit_counts(settings: Settings, own: Values) -> None:
    """Makes a preset's counts give way to the user's own, and to this machine's memory."""
    if settings["backend"] == "sc2" and not settings["ray_address"] and "num_envs" not in own:
        room = game_processes_that_fit() - settings["num_scripts"]
        sides = 2 if settings["opponent"] == "self" else 1
        fitting = max(min(settings["num_envs"], room) // sides, 1) * sides
        settings.adjust({"num_envs": fitting}, "fitted to this machine's memory")
    if "num_workers" in settings:
        counts = settings["num_workers"], settings["num_envs"]
        if "num_workers" not in own:
            settings.adjust({"num_workers": min(counts)}, "fitted to num_envs")
        elif "num_envs" not in own:
            settings.adjust({"num_envs": max(counts)}, "fitted to num_workers")
    if "minibatches" in settings and "minibatches" not in own:
        steps = 1 if settings["network"] in _RECURRENT else settings["nsteps"]
        samples = (settings["num_envs"] + settings["num_scripts"]) * steps
        settings.adjust(
            {"minibatches": min(settings["minibatches"], samples)}, "fitted to a rollout"
        )


def _evaluate_for_stop_score(settings: Settings, own: Values, task: Task) -> None:
    """Some of our presets evaluate seldom or only at the end, where nothing is left to stop."""
    if settings["stop_score"] is None:
        return
    if task.metric == "win_rate" and not 0 <= settings["stop_score"] <= 1:
        raise UsageError("On a team task stop_score is a win rate. Give one from 0 to 1.")
    every, timesteps = settings["eval_every"], settings["timesteps"]
    if "eval_every" not in own and every * _LEAST_EVALUATIONS > timesteps:
        settings.adjust({"eval_every": 0}, "so that stop_score can stop the run")
    elif every >= timesteps > 0:
        raise UsageError(
            "stop_score needs an evaluation before the run ends. "
            f"Set eval_every below the {timesteps:,} timesteps."
        )


def _refuse_unused(
    experiment: Experiment, start: Checkpoint | None, own: Values, flags: Values, usual: Values
) -> None:
    """Refuses the first of the user's `own` values that can have no effect.

    One that equals the `usual` value is let through, since `config.json` lists those too.
    """
    if experiment.run.teacher == "none":
        given = flags if flags.keys() & {"teacher", *_IMITATION_SWITCHES} else own
        if any(map(given.get, _IMITATION_SWITCHES)):
            raise UsageError("With --teacher none, leave out num_scripts and imitation_weight.")
    if experiment.task.game_map is None:
        usual = usual | {"save_replay": False, "map": None}
    unused = _unused_options(experiment)
    for name in own.keys() - usual.keys():
        unused[name] = f"has no effect on {experiment.run.algorithm}"
    for name, value in own.items():
        if name in unused and (name not in usual or value != usual[name]):
            raise UsageError(_refusal(name, unused[name], name in flags))

    trained = start.interface_on(experiment.task) if start else None
    interface = experiment.make_env(trained).interface
    for name, reason in experiment.config.unused(experiment.setup(interface)).items():
        if own.get(name, usual[name]) != usual[name]:
            raise UsageError(_refusal(name, reason, name in flags))


def _refusal(name: str, reason: str, is_flag: bool) -> str:
    fix = "Leave it out" if is_flag else "In the preset, move it to a table that fits"
    return f"{name} {reason}. {fix}."


def _unused_options(experiment: Experiment) -> dict[str, str]:
    """Returns the options that can have no effect in this run, each with the reason."""
    task, run, env = experiment.task, experiment.run, experiment.env
    has_workers = isinstance(experiment.config, WorkerConfig)
    in_process = env.backend == "sim" or (task.game_map is None and env.vec_env == "dummy")
    has_own_teacher = run.teacher not in ("none", "script")
    unused: dict[str, str] = {}

    def add(reason: str, *names: str) -> None:
        unused.update(dict.fromkeys(names, reason))

    if run.teacher == "none":
        add("has no effect without imitation", "rl_weight")
    if env.actions != "orders":
        add("is for --actions orders", "order_steps", "worth_reward")
    if task.game_map and not has_enemies(task.game_map):
        add("has no effect on a map without enemies", "wound_reward")
    if isinstance(task, TeamTask):
        add("has no effect on a team task", "wound_reward", "worth_reward", "ar")
    if unread := _unread_layers(run.network, env.layers):
        add(f"has {unread[0]}, which {run.network} does not read", "layers")
    if env.backend == "sim":
        add("has no effect on the simulator's backend", "vec_env")
    if has_workers:
        add("has no effect where workers host the envs; see --workers", "vec_env")
    if env.ray_address:
        add("has no effect with ray_address", "vec_env", "workers")
    if in_process and not (has_workers or has_own_teacher or env.ray_address):
        add("has no effect on envs in this process", "game_timeout")
    if env.opponent == "self" and isinstance(task.game_map, RealMap):
        add("cannot show self-play on a melee map", "render")
    if not (run.save_replay or run.replay_every):
        add("has no effect when nothing is recorded", "replay_dir")
    return unused | foreign_options(task)


def _unread_layers(network: str, layers: str) -> list[str]:
    """Returns the listed screen layers that a network of units would ignore."""
    if network not in ("entity", *POLAR) or layers in ("map", "ground", "none"):
        return []
    read = GROUND_LAYERS if network in POLAR else ()
    listed = ALL_SCREEN_LAYERS if layers == "all" else layers.split(",")
    return [name for name in listed if name in ALL_SCREEN_LAYERS and name not in read]


def resolve_resumed(latest: Checkpoint, typed: Values) -> Resolved:
    """Returns the run of `latest`, which keeps its settings but for its length and its display."""
    stored, typed = latest.experiment, dict(typed)
    task, kept = stored.task, stored.options
    preset = presets.load_named(typed.pop("preset", ""), stored.run.algorithm)
    tables = _fitting_tables(task, kept, fine_tunes=bool(stored.run.init_from))
    own = preset.for_run(tables) | checked_options(typed, stored.run.algorithm)
    if "map" in own and load_map_task(own["map"]).name == task.name:
        del own["map"]
    if own.get("backend") == "auto":
        del own["backend"]
    if own.get("lr") == 0:
        own["lr"] = replace(stored.config, lr=0).lr
    for name, value in own.items():
        if name not in _MAY_CHANGE_ON_RESUME and value != kept.get(name):
            raise UsageError(
                f"This run has {name} {kept.get(name)}, and cannot resume with {value}. "
                f"Only these can change: {', '.join(_MAY_CHANGE_ON_RESUME)}."
            )

    settings = Settings(kept, "the run's checkpoint")
    # The next sitting may have no display, no debugger, and other cores.
    settings.adjust({"render": False, "eager": False, "cores": 0}, "default")
    settings.set(own, _FLAG)
    if own.keys() & {"stop_score", "eval_every"}:
        _evaluate_for_stop_score(settings, own, task)
    experiment = Experiment.of(task, settings, stored.inherited_a_teacher)
    for name, reason in _unused_options(experiment).items():
        if name in own and own[name] != kept.get(name, False):
            raise UsageError(_refusal(name, reason, is_flag=True))
    return Resolved(experiment, latest, settings.origins)
