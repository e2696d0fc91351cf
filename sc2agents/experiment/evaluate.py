"""The `eval` command's work: picks the player and its games, then scores, records or shows it."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from sc2agents.envs.placement import in_turn
from sc2agents.envs.sc2.agent_env import AgentEnv
from sc2agents.envs.sc2.real_maps import PLAYER_CHOICES, RealMap, as_team_task, load_map
from sc2agents.envs.tasks import EnvOptions, TaskEnv, task_env
from sc2agents.envs.vec_env import GYMNASIUM
from sc2agents.errors import UsageError, check_range
from sc2agents.evaluation.playing import Spectator, play_episodes
from sc2agents.evaluation.recorder import record_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.experiment.checkpoints import Checkpoint
from sc2agents.experiment.evaluate_team import (
    evaluate_team,
    named_side,
    opposing_side,
    record_team,
    side_of_agent,
    team_scenario,
    trained_side,
)
from sc2agents.experiment.options import MAX_EPISODES, RunOptions, Values
from sc2agents.experiment.players import Player, named_player, trained_player
from sc2agents.experiment.run_folder import RunFolder
from sc2agents.files import typed_path
from sc2agents.shell import command_line
from sc2agents.sim.scenarios import Scenario, load_team_scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.viewing.env_videos import film_episode
from sc2agents.viewing.live import LiveView

_FOR_CHECKPOINTS = "greedy and device have an effect only with --run_dir or pretrained."


def evaluate(
    *,
    run_dir: str | Path | None = None,
    map: str | Path | None = None,
    agent: Any = None,
    checkpoint: str | None = None,
    backend: str = "auto",
    resolution: int | str | None = None,
    step_mul: int | None = None,
    functions: Any = None,
    layers: Any = None,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    vary_rules: bool = False,
    save_replay: bool = False,
    replay_dir: str | Path | None = None,
    render: bool = False,
    race: str | None = None,
    opponent: Any = None,
    difficulty: str | None = None,
    device: str = "auto",
    actions: str | None = None,
    order_steps: int | None = None,
) -> Scores:
    """Scores the checkpoint in `run_dir`, or `agent` on `map`, as the `eval` command does.

    `agent` may also be any function from a batch of observations to a batch of actions, or an
    object with such a `predict`, or what `Algorithm.agent` gives. On a team task, such a function
    takes a `sc2agents.smac.TeamStep`, and `opponent` is another agent or run to play the enemies.
    """
    episodes = (1 if save_replay or render else 100) if episodes is None else episodes
    episodes = check_range("episodes", episodes, 1, MAX_EPISODES)
    seed, device = check_range("seed", seed, 0, MAX_SEED), RunOptions(device=device).device
    if replay_dir is not None and not save_replay:
        raise UsageError("replay_dir has an effect only with --save_replay. Add that.")
    if render and save_replay:
        raise UsageError("Give either --render, or --save_replay and then `watch` the recording.")
    view = _given(resolution=resolution, step_mul=step_mul, functions=functions, layers=layers)
    view |= _given(actions=actions, order_steps=order_steps)
    sides = _given(race=race, opponent=opponent, difficulty=difficulty)
    if (run_dir is None) == (agent is None) or (run_dir is None and map is None):
        raise UsageError(
            "Give either --run_dir, or --map with --agent random, scripted, pretrained or "
            "module.Class."
        )
    if checkpoint and run_dir is None:
        raise UsageError("checkpoint has an effect only with --run_dir. Leave it out.")
    if checkpoint and RunFolder(str(run_dir)).path.is_file():
        raise UsageError(f"{run_dir} is one checkpoint already. Leave out checkpoint.")
    name = "" if run_dir is None else RunFolder(run_dir).name
    loaded = None if run_dir is None else RunFolder(run_dir).load(checkpoint or "best")
    if scenario := _team_task_of(loaded, map):
        unused = view | sides | {"vary_rules": vary_rules}
        for key in (key for key in unused if unused[key] and key not in ("step_mul", "opponent")):
            raise UsageError(f"{key} has no effect on a team task. Leave it out.")
        teams = [
            trained_side(name, loaded, scenario, view, device)
            if loaded
            else named_side(agent, scenario, seed, view, device)
        ]
        if not teams[0].step_mul and (greedy or device != "auto"):
            raise UsageError(_FOR_CHECKPOINTS)
        teams += [opposing_side(opponent, scenario, seed, view, device)] if opponent else []
        folder = (replay_dir or RunOptions.replay_dir) if save_replay else None
        return evaluate_team(scenario, teams, backend, episodes, seed, folder, render, step_mul)
    if str(opponent).strip().lower() == "self":
        raise UsageError("A score against itself is always 0. Give opponent the computer's race.")
    if loaded:
        player = _player_of_run(name, loaded, map, sides, view, device)
    else:
        player = named_player(agent, load_map(str(map), **sides), view, device)
    if not player.checkpoint and (greedy or device != "auto"):
        raise UsageError(_FOR_CHECKPOINTS)
    if view and player.game_map is None:
        raise UsageError(f"{next(iter(view))} is for maps, not for a Gymnasium env. Leave it out.")
    if player.is_pysc2_agent and not save_replay and view.keys() & {"functions", "layers"}:
        raise UsageError("A PySC2 agent gets all functions and layers. Leave those out.")
    env = _env_of(player, EnvOptions(backend, vary_rules=vary_rules), episodes, seed, render)
    if save_replay:
        recorded = (
            player.name
            if player.is_pysc2_agent
            else player.make_agent(seed, greedy, bool(env.game_map))
        )
        return record(recorded, player.name, env, episodes, replay_dir or RunOptions.replay_dir)
    if not render:
        return _score(player, player.make_agent(seed, greedy), env, episodes, None)
    with closing(LiveView(env.interface, env.name, env.backend_label)) as window:
        scores = _score(player, player.make_agent(seed, greedy), env, episodes, window.show)
        window.play_out()
    return scores


def _given(**values: Any) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _team_task_of(loaded: Checkpoint | None, map: str | Path | None) -> Scenario | None:
    if loaded is None:
        return team_scenario(str(map))
    trained_on = as_team_task(loaded.experiment.game_map)
    return load_team_scenario(map) if trained_on and map is not None else trained_on


def _player_of_run(
    name: str, loaded: Checkpoint, map: str | Path | None, sides: Values, view: Values, device: str
) -> Player:
    trained_on = loaded.experiment.game_map
    if isinstance(trained_on, RealMap) and (sides or map is not None):
        own = PLAYER_CHOICES if trained_on.opponent else ["race"]
        sides = {name: getattr(trained_on, name) for name in own} | sides
        map = map or trained_on.file or trained_on.name
    elif sides and map is None:
        raise UsageError(f"{next(iter(sides))} is for melee maps, and this run did not play one.")
    game_map = None if map is None else load_map(map, **sides)
    return trained_player(name, loaded, game_map, view, device)


def _env_of(player: Player, options: EnvOptions, episodes: int, seed: int, render: bool) -> TaskEnv:
    if player.game_map is None:
        if options != EnvOptions() or render:
            raise UsageError(
                "This run learned a Gymnasium env. Leave out backend, vary_rules and render; "
                "--save_replay films it."
            )
        assert player.checkpoint
        env = player.checkpoint.experiment.make_env(player.interface).but(ray_address="")
        return env.for_evaluation(episodes, seed, Purpose.REPORTING)
    if options.vary_rules and player.is_pysc2_agent:
        raise UsageError("vary_rules is for the batched simulator, where no PySC2 agent can play.")
    env = task_env(player.game_map, options, 2, seed, player.interface)
    print(f"Playing {env}.", file=sys.stderr)
    env = env.for_evaluation(episodes, seed, Purpose.REPORTING)
    return env.but(watched=render, vary_rules=options.vary_rules)


def _score(
    player: Player, agent: Agent, env: TaskEnv, episodes: int, spectator: Spectator | None
) -> Scores:
    games: Any = env
    if player.is_pysc2_agent:  # In this process, so that its errors and a debugger reach the user.
        env.prepare()
        games = in_turn(partial(AgentEnv, player.name, *env.map_games), env.seeds[:1])
    with games:
        return play_episodes(agent, games, episodes, env.name, spectator)


def record_run(run_dir: Path) -> Path:
    """Records one episode of a run's best checkpoint, for `watch`."""
    folder = RunFolder(run_dir)
    loaded = folder.load("best", "a recording or a run")
    if scenario := as_team_task(loaded.experiment.game_map):
        side = trained_side(folder.name, loaded, scenario, {}, "auto")
        return record_team(scenario, side, RunOptions.replay_dir)
    player = trained_player(folder.name, loaded, None, {})
    if player.game_map is None:
        raise UsageError(f"{run_dir} learned a Gymnasium env. Film it with eval --save_replay.")
    env = _env_of(player, EnvOptions(), episodes=1, seed=0, render=False)
    env.prepare()
    agent = player.make_agent(0, explaining=True)
    (saved,) = record_episodes(agent, player.name, env.map_games, env.seeds, RunOptions.replay_dir)
    return saved.path


def record(agent: Agent | str, player: str, env: TaskEnv, episodes: int, to: str | Path) -> Scores:
    """`agent` may be the path of a PySC2 agent's class. A Gymnasium env is filmed instead."""
    seeds, folder, scores = derive_seeds(env.seed, env.purpose, episodes), typed_path(to), []
    if isinstance(env.source, EnvSpec):
        assert not isinstance(agent, str)
        view = (
            env.options.nstack,
            env.options.action_repeat,
            isinstance(env.interface, GymInterface),
        )
        for seed in seeds:
            score, path = film_episode(agent, env.source, view, seed, folder)
            print(f"Filmed an episode (score {score:g}): {path}", flush=True)
            scores.append(score)
        return Scores(env.name, GYMNASIUM, tuple(scores))
    if env.team_task:
        assert not isinstance(agent, str)
        sides = [side_of_agent(player, agent, env.options.step_mul)]
        return evaluate_team(env.team_task, sides, env.options.backend, episodes, env.seed, to)
    env.prepare()
    for recording, path, replay in record_episodes(agent, player, env.map_games, seeds, folder):
        print(f"Recorded an episode ({recording.game}, score {recording.score:g}). To watch it:")
        print(f"  {command_line('watch', path)}", flush=True)
        if replay:
            print(f"  For StarCraft II {recording.game}: {replay}", flush=True)
        scores.append(recording.score)
    if not replay:
        print("There is no .SC2Replay, since only the real game can make one.")
    return Scores(env.name, recording.game, tuple(scores))
