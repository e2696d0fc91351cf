"""`evaluate`: picks the player and its task, then scores it, records it or shows it."""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sc2agents.envs.interfaces import EnvOptions
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.installation import game_label
from sc2agents.envs.sc2.maps import RealMap
from sc2agents.envs.task import GymTask, MapTask, Task, TeamTask
from sc2agents.envs.teams.battles import Battles, open_battles
from sc2agents.envs.teams.options import team_options
from sc2agents.envs.vector import GYMNASIUM, VecEnv, in_turn
from sc2agents.errors import UsageError, check_range, warn
from sc2agents.evaluation.datasets import DatasetWriter, dataset_path, dataset_writer
from sc2agents.evaluation.playing import Spectator, TeamEpisode, play_battles, play_episodes
from sc2agents.evaluation.recordings import Place, Recording, new_series
from sc2agents.evaluation.scores import Scores
from sc2agents.evaluation.taping import record_episodes, save_battle, watch_battles
from sc2agents.files import typed_path
from sc2agents.options import Values
from sc2agents.run.checkpoint import Checkpoint, RunFolder
from sc2agents.run.config import MAX_EPISODES, RunOptions
from sc2agents.run.players import (
    Player,
    TeamPlayer,
    named_player,
    named_team,
    opposing_team,
    team_of_agent,
    trained_player,
    trained_team,
)
from sc2agents.shell import command_line
from sc2agents.sim import SIMULATOR
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import GymInterface
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.viewing.live import LiveView
from sc2agents.viewing.orders import looking_ahead
from sc2agents.viewing.videos import film_episode

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm

_ONLY_FOR_CHECKPOINTS = "greedy and device have an effect only with --run_dir or pretrained."


class _Match(NamedTuple):
    """How an evaluation is played."""

    episodes: int
    seed: int
    options: EnvOptions  # Its backend, and whether the rules vary.
    replay_dir: str | Path | None = None  # Where each episode is recorded, if it is.
    render: bool = False
    dataset: Path | None = None  # Where the transitions are saved, if they are.


def evaluate(
    *,
    run_dir: str | Path | None = None,
    map: str | Path | None = None,
    agent: Any = None,
    checkpoint: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    device: str = "auto",
    backend: str = "auto",
    vary_rules: bool = False,
    resolution: int | str | None = None,
    step_mul: int | None = None,
    functions: Any = None,
    layers: Any = None,
    actions: str | None = None,
    order_steps: int | None = None,
    race: str | None = None,
    opponent: Any = None,
    difficulty: str | None = None,
    save_replay: bool = False,
    replay_dir: str | Path | None = None,
    render: bool = False,
    save_dataset: str | Path | None = None,
) -> Scores:
    """Scores the checkpoint in `run_dir`, or `agent` on `map`, as the `eval` command does.

    `agent` may also be any function from a batch of observations to a batch of actions, or an
    object with such a `predict`, or what `Algorithm.agent` gives. On a team task, such a function
    takes a `sc2agents.smac.TeamStep`, and `opponent` is another agent or run to play the enemies.
    """
    if (run_dir is None) == (agent is None) or (run_dir is None and map is None):
        raise UsageError(
            "Give either --run_dir, or --map with --agent random, scripted, pretrained or "
            "module.Class."
        )
    if checkpoint and (run_dir is None or typed_path(run_dir).is_file()):
        raise UsageError("checkpoint has an effect only with a folder as --run_dir. Leave it out.")
    if replay_dir is not None and not save_replay:
        raise UsageError("replay_dir has an effect only with --save_replay. Add that.")
    if render and save_replay:
        raise UsageError("Give either --render, or --save_replay and then `watch` the recording.")
    if save_dataset is not None and (render or save_replay):
        raise UsageError(
            "save_dataset goes with neither --render nor --save_replay. Run eval twice."
        )
    if episodes is None:
        episodes = 1 if save_replay or render else 100
    match = _Match(
        check_range("episodes", episodes, 1, MAX_EPISODES),
        check_range("seed", seed, 0, MAX_SEED),
        EnvOptions(backend, vary_rules=vary_rules),
        (replay_dir or RunOptions.replay_dir) if save_replay else None,
        render,
        None if save_dataset is None else dataset_path(save_dataset),
    )
    device = RunOptions(device=device).device
    view = _given(resolution=resolution, step_mul=step_mul, functions=functions, layers=layers)
    view |= _given(actions=actions, order_steps=order_steps)
    players = _given(race=race, opponent=opponent, difficulty=difficulty)

    name, loaded = "", None
    if run_dir is not None:
        name, loaded = RunFolder(run_dir).name, RunFolder(run_dir).load(checkpoint or "best")
    task = _task_of(loaded, map, players)
    changed = _given(vary_rules=vary_rules or None, backend=None if backend == "auto" else backend)
    if unused := sorted((view | players | changed).keys() & task.foreign_options.keys()):
        raise UsageError(f"{unused[0]} {task.foreign_options[unused[0]]}. Leave it out.")

    if isinstance(task, TeamTask):
        if loaded:
            teams = [trained_team(name, loaded, task, view, device)]
        else:
            teams = [named_team(agent, task, match.seed, view, device)]
        if opponent:
            teams.append(opposing_team(opponent, task, match.seed, view, device))
        if (greedy or device != "auto") and not any(team.step_mul for team in teams):
            raise UsageError(_ONLY_FOR_CHECKPOINTS)
        return _evaluate_teams(task, teams, match, step_mul)

    if loaded:
        player = trained_player(name, loaded, task, view, device)
    else:
        assert isinstance(task, MapTask)
        player = named_player(agent, task, view, device)
    if (greedy or device != "auto") and not player.checkpoint:
        raise UsageError(_ONLY_FOR_CHECKPOINTS)
    if player.is_pysc2_agent and not save_replay and view.keys() & {"functions", "layers"}:
        raise UsageError("A PySC2 agent gets all functions and layers. Leave those out.")
    return _evaluate_player(player, match, greedy)


def _given(**values: object) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _task_of(loaded: Checkpoint | None, map: str | Path | None, players: Values) -> Task:
    """Returns the task that `map` names, or else the checkpoint's own."""
    trained_on = loaded.experiment.task if loaded else None
    task = trained_on if map is None else load_map_task(map, isinstance(trained_on, TeamTask))
    assert task
    if not isinstance(task, MapTask):
        return task
    if str(players.get("opponent")).strip().lower() == "self":
        raise UsageError("A score against itself is always 0. Give opponent the computer's race.")
    before = trained_on.game_map if trained_on else None
    if isinstance(before, RealMap) and isinstance(task.game_map, RealMap):
        kept = ("race", "opponent", "difficulty") if before.opponent else ("race",)
        players = {name: getattr(before, name) for name in kept} | players
    return task.with_players(players)


# One agent.


def _evaluate_player(player: Player, match: _Match, greedy: bool) -> Scores:
    env = _env_for(player, match)
    if match.replay_dir:
        explaining = env.game_map is not None
        agent = None if player.is_pysc2_agent else player.make_agent(match.seed, greedy, explaining)
        return _record(agent or player.name, player.name, env, match.episodes, match.replay_dir)
    agent = player.make_agent(match.seed, greedy)
    if not match.render:
        with dataset_writer(match.dataset, env.interface) as dataset:
            scores = _score(player, agent, env, match.episodes, dataset=dataset)
            if dataset:
                how = {"greedy": greedy, "vary_rules": match.options.vary_rules}
                dataset.save(scores, agent=player.name, seed=match.seed, **how)
        return scores
    with closing(LiveView(env.interface, env.name, game_label(env.options.backend))) as window:
        scores = _score(player, agent, env, match.episodes, window.show)
        window.play_out()
    return scores


def _env_for(player: Player, match: _Match) -> TaskEnv:
    options = match.options
    if player.checkpoint and player.task.game_map is None:
        if match.render:
            raise UsageError("render is for maps. --save_replay films a Gymnasium env.")
        options = replace(player.checkpoint.experiment.env, ray_address="")
    if options.vary_rules and player.is_pysc2_agent:
        raise UsageError("vary_rules is for the batched simulator, where no PySC2 agent can play.")
    env = TaskEnv.of(player.task.for_evaluation(), options, 1, match.seed, player.interface)
    print(f"Playing {env}.", file=sys.stderr)
    env = env.for_evaluation(match.episodes, match.seed, Purpose.REPORTING)
    return env.but(watched=match.render, vary_rules=options.vary_rules)


def _score(
    player: Player,
    agent: Agent,
    env: TaskEnv,
    episodes: int,
    spectator: Spectator | None = None,
    dataset: DatasetWriter | None = None,
) -> Scores:
    envs: VecEnv = env
    if player.is_pysc2_agent:  # In this process, so that its errors and a debugger reach the user.
        env.prepare()
        envs = in_turn(env.played_by(player.name), env.seeds[:1])
    with envs:
        return play_episodes(agent, envs, episodes, env.name, spectator, dataset)


def _record(agent: Agent | str, name: str, env: TaskEnv, episodes: int, to: str | Path) -> Scores:
    """Records each episode, or films a Gymnasium env's. `agent` may be a PySC2 agent's path."""
    seeds, scores, lengths = derive_seeds(env.seed, env.purpose, episodes), [], []
    if isinstance(env.task, GymTask):
        assert not isinstance(agent, str)
        as_arrays = isinstance(env.interface, GymInterface)
        view = env.options.nstack, env.options.action_repeat, as_arrays
        for seed in seeds:
            score, length, path = film_episode(agent, env.task.spec, view, seed, to)
            print(f"Filmed an episode (score {score:g}): {path}", flush=True)
            scores.append(score)
            lengths.append(length)
        return Scores(env.name, GYMNASIUM, tuple(scores), lengths=tuple(lengths))

    for recording, path, replay in record_episodes(agent, name, env, seeds, to):
        _print_recorded(recording, path)
        if replay:
            print(f"  For StarCraft II {recording.game}: {replay}", flush=True)
        scores.append(recording.score)
        lengths.append(len(recording) - 1)  # The last frame follows the last step.
    if not replay:
        print("There is no .SC2Replay, since only the real game can make one.")
    return Scores(env.name, recording.game, tuple(scores), lengths=tuple(lengths))


def _print_recorded(recording: Recording, path: Path) -> None:
    about = f"{recording.game}, {recording.outcome}, score {recording.score:g}"
    print(f"Recorded episode {recording.place.number} ({about}). To watch it:")
    print(f"  {command_line('watch', path)}", flush=True)


# Teams. They play `Battles` and not a vec-env, since a script or a user's function reads more.


def _evaluate_teams(
    task: TeamTask, teams: Sequence[TeamPlayer], match: _Match, step_mul: int | None = None
) -> Scores:
    """Returns the first team's scores. A second one plays the enemies."""
    is_watched = match.render or match.replay_dir
    most = task.evaluation_budget(EnvOptions("sim")).num_envs
    num_envs = 1 if is_watched else min(match.episodes, most)
    with (
        closing(_start_battles(task, teams, match, num_envs, step_mul)) as battles,
        dataset_writer(match.dataset, battles.teams[0].interface) as dataset,
    ):
        where = "the simulator" if battles.game == SIMULATOR else f"StarCraft II {battles.game}"
        against = "".join(f", against {team.name}" for team in teams[1:])
        print(f"Playing {task.name} in {where}{against}.", file=sys.stderr)
        if match.replay_dir:
            played = _record_battles(battles, teams, match.episodes, match.replay_dir)
        elif match.render:
            played = _show_battles(battles, teams, match.episodes)
        else:
            played = play_battles(battles, [team.policy for team in teams], match.episodes, dataset)
        returns, lengths, wins = zip(*played, strict=True)
        scores = Scores(task.name, battles.game, returns, wins, teams[0].communicates, lengths)
        if dataset:
            names = dict(zip(("agent", "opponent"), (team.name for team in teams), strict=False))
            dataset.save(scores, **names, seed=match.seed, step_mul=battles.options.step_mul)
    return scores


def _start_battles(
    task: TeamTask,
    teams: Sequence[TeamPlayer],
    match: _Match,
    num_envs: int = 1,
    step_mul: int | None = None,
) -> Battles:
    paces = {step_mul, *(team.step_mul for team in teams)} - {None}
    if len(paces) > 1:
        raise UsageError("These teams were trained with different step_mul, and cannot meet.")
    options = team_options(task.game_map, **{"step_mul": paces.pop()} if paces else {})
    battles = open_battles(task.game_map, options, match.options.backend, num_envs, len(teams) > 1)
    try:
        opened = len(battles.teams[0].arrays.reports)  # The real game plays one at a time.
        battles.start(derive_seeds(match.seed, Purpose.REPORTING, opened))
    except BaseException:
        battles.close()
        raise
    return battles


def _record_battles(
    battles: Battles, teams: Sequence[TeamPlayer], episodes: int, to: str | Path
) -> list[TeamEpisode]:
    played, name = [], battles.scenario.name
    player = " against ".join(team.name for team in teams)
    watched = watch_battles(battles, [team.policy for team in teams], episodes, teams[0].explainer)
    for (episode, battle), place in zip(watched, new_series(), strict=False):
        saved = save_battle(battles, battle, player, to, name, place)
        _print_recorded(saved.recording, saved.path)
        played.append(episode)
    if battles.game != SIMULATOR:
        replay = battles.save_replay(typed_path(to).absolute(), name)
        print(f"  For StarCraft II {battles.game}: {replay}")
    return played


def _show_battles(
    battles: Battles, teams: Sequence[TeamPlayer], episodes: int
) -> list[TeamEpisode]:
    played = []
    with closing(LiveView(battles.interface, battles.scenario.name, battles.game)) as window:
        for episode, battle in watch_battles(battles, [team.policy for team in teams], episodes):
            window.show(looking_ahead(battle.moments))
            played.append(episode)
        window.play_out()
    return played


# Single recordings, for `train` and `watch`.


def record_learner(algorithm: "Algorithm", env: TaskEnv, name: str, to: str | Path) -> None:
    """Records one episode of a run's current weights. A failure only warns: the run is safe."""
    seed = algorithm.config.seed
    agent, task = algorithm.agent(seed, explaining=True), env.task.for_evaluation()
    options = env.for_evaluation(1, seed, Purpose.REPORTING).but(ray_address="").options
    try:  # With Ray, only the nodes may have the game.
        if isinstance(task, TeamTask):
            team = team_of_agent(name, agent, options.step_mul)
            _evaluate_teams(task, [team], _Match(1, seed, options, to))
        else:
            here = TaskEnv.of(task, options, 1, seed, env.interface)
            _record(agent, name, here.but(purpose=Purpose.REPORTING), 1, to)
    except UsageError as error:
        warn(f"No episode was recorded. {error}")


def record_run(run_dir: Path) -> Path:
    """Records one episode of a run's best checkpoint, and returns the recording's path."""
    folder, to = RunFolder(run_dir), RunOptions.replay_dir
    loaded = folder.load("best", "a recording or a run")
    match = _Match(1, 0, EnvOptions(backend="sim" if loaded.game == SIMULATOR else "auto"))
    task = loaded.experiment.task
    if task.game_map is None:
        raise UsageError(f"{run_dir} learned a Gymnasium env. Film it with eval --save_replay.")
    if isinstance(task, TeamTask):
        team = trained_team(folder.name, loaded, task, {}, "auto")
        with closing(_start_battles(task, [team], match)) as battles:
            ((_, battle),) = watch_battles(battles, [team.policy], 1, team.explainer)
            return save_battle(battles, battle, team.name, to, task.name, Place()).path
    player = trained_player(folder.name, loaded)
    env, agent = _env_for(player, match), player.make_agent(0, explaining=True)
    (saved,) = record_episodes(agent, player.name, env, env.seeds, to)
    return saved.path
