"""The `eval` command's work: picks the player and its games, then scores, films or shows it."""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from sc2agents.envs.conditions import Conditions
from sc2agents.envs.placement import in_turn
from sc2agents.envs.sc2.agent_env import AgentEnv
from sc2agents.envs.sc2.installation import (
    BACKENDS,
    describe_backend,
    prepare_backend,
    resolve_backend,
)
from sc2agents.envs.sc2.real_maps import GameMap, RealMap, load_map
from sc2agents.envs.vec_env import GYMNASIUM
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.evaluation.playing import Spectator, play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.training.audience import save_episodes
from sc2agents.training.config import MAX_EPISODES, Config
from sc2agents.training.players import Player, named_player, trained_player
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import GymTask, MapTask, score, task_of
from sc2agents.viewing.env_videos import film_episode
from sc2agents.viewing.live import LiveView


def evaluate(
    *,
    run_dir: str | Path | None = None,
    map: str | Path | None = None,
    agent: str | None = None,
    checkpoint: str | None = None,
    backend: str = "auto",
    resolution: int | str | None = None,
    step_mul: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    vary_rules: bool = False,
    save_replay: bool = False,
    replay_dir: str | Path | None = None,
    render: bool = False,
    race: str | None = None,
    opponent: str | None = None,
    difficulty: str | None = None,
) -> Scores:
    """Scores the checkpoint in `run_dir`, or `agent` on `map`, as the `eval` command does."""
    episodes = (1 if save_replay or render else 100) if episodes is None else episodes
    check_range("episodes", episodes, 1, MAX_EPISODES)
    check_range("seed", seed, 0, MAX_SEED)
    if replay_dir is not None and not save_replay:
        raise UsageError("replay_dir has an effect only with --save_replay. Add that.")
    if render and save_replay:
        raise UsageError("Give either --render, or --save_replay and then `watch` the recording.")
    sides = {"race": race, "opponent": opponent, "difficulty": difficulty}
    players = {name: value for name, value in sides.items() if value is not None}
    player = _player(run_dir, agent, checkpoint, map, players, resolution, step_mul)
    if greedy and not player.checkpoint:
        raise UsageError("greedy has an effect only with --run_dir or pretrained. Leave it out.")
    folder = Path(replay_dir or Config.replay_dir).expanduser() if save_replay else None
    if player.game_map is None:
        if backend != "auto" or any((resolution, step_mul, vary_rules, render)):
            raise UsageError(
                "This run learned a Gymnasium env. Leave out backend, resolution, step_mul, "
                "vary_rules and render; --save_replay films it."
            )
        return _score_on_env(player, episodes, seed, greedy, folder)
    conditions = Conditions(watched=render, vary_rules=vary_rules)
    task = _task(player, player.game_map, backend, conditions)
    if folder:
        seeds = derive_seeds(seed, Purpose.REPORTING, episodes)
        return _score_recorded(player, task, seeds, greedy, folder)
    if not render:
        return _score_on_map(player, task, episodes, seed, greedy, None)
    with closing(LiveView(task.interface, task.name, task.backend_label)) as window:
        scores = _score_on_map(player, task, episodes, seed, greedy, window.show)
        window.play_out()
    return scores


def _player(
    run_dir: str | Path | None,
    agent: str | None,
    checkpoint: str | None,
    map: str | Path | None,
    players: dict[str, str],
    resolution: int | str | None,
    step_mul: int | None,
) -> Player:
    if (run_dir is None) == (agent is None) or (run_dir is None and map is None):
        raise UsageError(
            "Give either --run_dir, or --map with --agent random, scripted, "
            "pretrained or module.Class."
        )
    if run_dir is None:
        if checkpoint:
            raise UsageError("checkpoint has an effect only with --run_dir. Leave it out.")
        return named_player(str(agent), load_map(str(map), **players), resolution, step_mul)
    folder = RunFolder(run_dir)
    loaded = folder.load(checkpoint or "best")
    trained_on = loaded.config.scenario
    if isinstance(trained_on, RealMap) and (players or map is not None):
        own = {"race": trained_on.race}
        if trained_on.opponent:
            own |= {"opponent": trained_on.opponent, "difficulty": trained_on.difficulty}
        map, players = map or trained_on.file or trained_on.name, own | players
    elif players and map is None:
        raise UsageError(f"{next(iter(players))} is for melee maps, and this run did not play one.")
    game_map = None if map is None else load_map(map, **players)
    return trained_player(folder.name, loaded, game_map, resolution, step_mul)


def _task(player: Player, game_map: GameMap, typed_backend: str, conditions: Conditions) -> MapTask:
    if conditions.vary_rules and choose("backend", typed_backend, BACKENDS) == "auto":
        typed_backend = "sim"
    backend = resolve_backend(typed_backend, game_map)
    if conditions.vary_rules and (backend != "sim" or player.is_outside):
        raise UsageError(
            "vary_rules is for the simulator's batched door, where only our own agents play."
        )
    print(f"Playing {game_map.name} in {describe_backend(backend)}.", file=sys.stderr)
    prepare_backend(backend)
    return MapTask(game_map, player.interface, backend, conditions=conditions)


def _score_on_map(
    player: Player,
    task: MapTask,
    episodes: int,
    seed: int,
    greedy: bool,
    spectator: Spectator | None,
) -> Scores:
    agent = player.agent(seed, greedy)
    if not player.is_outside:
        return score(agent, task, episodes, seed, Purpose.REPORTING, spectator)
    # In this process, so that the agent's own errors and a debugger reach the user.
    game = partial(AgentEnv, player.name, *task.games)
    with in_turn(game, derive_seeds(seed, Purpose.REPORTING, 1)) as env:
        return play_episodes(agent, env, episodes, task.name, spectator)


def _score_recorded(
    player: Player, task: MapTask, seeds: Sequence[int], greedy: bool, folder: Path
) -> Scores:
    agent = player.name if player.is_outside else player.agent(seeds[0], greedy, explaining=True)
    scores = []
    for saved in save_episodes(agent, player.name, task.games, seeds, folder):
        scores.append(saved.recording.score)
    return Scores(task.name, saved.recording.game, tuple(scores))


def _score_on_env(
    player: Player, episodes: int, seed: int, greedy: bool, folder: Path | None
) -> Scores:
    assert player.checkpoint
    task = task_of(replace(player.checkpoint.config, ray_address=""))
    agent = player.agent(seed, greedy)
    assert isinstance(task, GymTask)
    if not folder:
        return score(agent, task, episodes, seed, Purpose.REPORTING)
    scores = []
    for game_seed in derive_seeds(seed, Purpose.REPORTING, episodes):
        total, path = film_episode(
            agent, task.spec, task.nstack, task.action_repeat, game_seed, folder
        )
        print(f"Filmed an episode (score {total:g}): {path}", flush=True)
        scores.append(total)
    return Scores(task.name, GYMNASIUM, tuple(scores))
