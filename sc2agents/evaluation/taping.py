"""Plays whole episodes, of one agent or of teams, and records them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.env import AgentEnv, GymStep, PySC2Env, in_functions
from sc2agents.envs.sc2.maps import GameMap
from sc2agents.envs.sim import SimVecEnv
from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.views import ENDINGS, view_of_first
from sc2agents.evaluation.playing import TeamEpisode, TeamPolicy, choose_actions
from sc2agents.evaluation.recordings import SUFFIX, Place, Recording, Tape, new_series
from sc2agents.files import new_replay_file, replacing, replay_folder, write_json, writing
from sc2agents.sim import SIMULATOR
from sc2agents.sim.enums import Outcome
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.actions import Actions
from sc2agents.spec.agent import Agent, Explaining, Thought
from sc2agents.spec.batches import stack, take
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.view import Ending, Moment, View

# One agent.


class Saved(NamedTuple):
    """A recorded episode, and its files."""

    recording: Recording
    path: Path
    replay_path: Path | None  # The game's own, which only the real one makes.


class _SimulatedGame:
    """One env of the batched simulator, with as much of `PySC2Env` as recording needs."""

    game = SIMULATOR

    def __init__(self, scenario: Scenario, interface: Interface, vary_rules: bool) -> None:
        self._scenario, self._interface, self._vary_rules = scenario, interface, vary_rules

    def reset(self, *, seed: int) -> tuple[Observation, dict[str, Any]]:
        self._env = SimVecEnv(self._scenario, self._interface, [seed], vary_rules=self._vary_rules)
        return take(self._env.reset(), 0), {}

    def step(self, action: Actions) -> GymStep:
        self._env.step_async([action])
        observation, reward = self._env.play()
        return take(observation, 0), float(reward[0]), bool(self._env.games.over[0]), False, {}

    def view(self) -> View:
        return view_of_first(self._env.games)

    @property
    def result(self) -> int:
        return int(self._env.games.outcomes[0])

    def close(self) -> None:
        pass


def record_episodes(
    agent: Agent | str, player: str, env: TaskEnv, seeds: Sequence[int], folder: str | Path
) -> Iterator[Saved]:
    """Plays and saves an episode for each seed, on `env`'s map and backend, a frame per function.

    `agent` may be the path of a PySC2 agent's class. `player` names it in the recordings. Each
    seed gets a new game, since a restarted one would go on recording into the same replay.
    """
    game_map, options = env.game_map, env.options
    assert game_map
    explainer = agent if isinstance(agent, Explaining) else None
    playing = None if isinstance(agent, str) else in_functions(agent, game_map, env.interface)
    interface, folder = env.interface.in_functions, replay_folder(folder)
    env.prepare()
    game: PySC2Env | _SimulatedGame
    if isinstance(agent, str):
        game = AgentEnv(agent, game_map, interface, options.backend, options.game_timeout)
    elif env.is_batched and isinstance(game_map, Scenario):
        game = _SimulatedGame(game_map, interface, options.vary_rules)
    else:
        game = PySC2Env(game_map, interface, options.game_timeout)
    with closing(game):
        for seed, place in zip(seeds, new_series(), strict=False):
            tape = _tape_episode(playing, explainer, game, interface, seed)
            recording, replay_path = tape.finish(game_map.name, game.game, player), None
            outcome = _ending_of(game.result, recording, game_map)
            recording = replace(recording, outcome=outcome, place=place)
            with new_replay_file(folder, game_map.name, SUFFIX) as path:
                recording.save(path)
            if isinstance(game, PySC2Env) and game.game != SIMULATOR:
                replay_path = _save_replay(game, path)
            yield Saved(recording, path, replay_path)


def _tape_episode(
    agent: Agent | None,
    explainer: Explaining | None,
    game: PySC2Env | _SimulatedGame,
    interface: Interface,
    seed: int,
) -> Tape:
    """With no `agent`, the game plays by itself."""
    tape, no_op = Tape(interface), interface.actions.rows(1)[0]
    observation, _ = game.reset(seed=seed)
    for step in count():
        view = game.view()
        action = agent.act(stack([observation]), np.array([step == 0]))[0] if agent else no_op
        thought = explainer.explain() if explainer else None
        following, _, terminated, truncated, info = game.step(action)
        moment = Moment(view, info.get("played", action), getattr(agent, "words", ""))
        tape.add(observation, moment, thought)
        observation = following
        if terminated or truncated:
            break
    tape.add(observation, Moment(game.view(), no_op), None)
    return tape


def _ending_of(result: int, recording: Recording, game_map: GameMap) -> Ending:
    """`result` is the protocol's. A mini-game calls it a victory when its time is up."""
    loops_left = game_map.time_limit * LOOPS_PER_SECOND - recording.arrays["loops"][-1]
    is_undecided = result == Outcome.TIE or (result == Outcome.VICTORY and game_map.base)
    if result not in ENDINGS or (is_undecided and loops_left <= recording.interface.step_mul):
        return Ending.OUT_OF_TIME
    return ENDINGS[Outcome(result)]


def _save_replay(game: PySC2Env, beside: Path) -> Path:
    """Saves the game's own replay. It opens only in the version that made it, so that is noted."""
    path, controller = beside.with_suffix(".SC2Replay"), game.sc2_env.controller
    replay, version = controller.save_replay(), controller.ping()
    about = {
        name: getattr(version, name) for name in ("game_version", "base_build", "data_version")
    }
    map_path = game.sc2_env.game_info[0].local_map_path
    with writing(path.parent, "replay_dir"):
        with replacing(path) as file:
            file.write(replay)
        write_json(beside.with_suffix(".json"), about | {"map_path": map_path, "format": 1})
    return path


# Teams.


class Battle(NamedTuple):
    """A battle as a spectator saw it. The last moment is the ending, and has no thought."""

    moments: list[Moment]
    thoughts: Sequence[Thought] = ()


def watch_battles(
    battles: Battles,
    policies: Sequence[TeamPolicy],
    episodes: int,
    explainer: Explaining | None = None,
) -> Iterator[tuple[TeamEpisode, Battle]]:
    """Plays `episodes` in a single battle that has just started, and yields each with its steps.

    `explainer` is the agent behind the first policy.
    """
    team = battles.teams[0]
    report = team.arrays.reports[0]
    for episode in range(episodes):
        if episode:
            battles.restart()
        score, moments, thoughts = 0.0, [], []
        while not (report["decided"] or report["timed_out"]):
            choose_actions(battles, policies)
            moments.append(battles.moment(score, team.arrays.actions[0]))
            thoughts += [explainer.explain()] if explainer else []
            battles.step()
            score += float(report["reward"])
        yield (
            TeamEpisode(score, len(moments), bool(report["won"])),
            Battle([*moments, battles.moment(score)], thoughts),
        )


def save_battle(
    battles: Battles, battle: Battle, player: str, folder: str | Path, stem: str, place: Place
) -> Saved:
    """Saves an episode as a recording."""
    tape, arrays = Tape(battles.interface), battles.interface.empty_observation(1)
    blank = {name: np.zeros_like(batch[0]) for name, batch in arrays.items()}
    for moment, thought in zip_longest(battle.moments, battle.thoughts):
        if thought:  # As in `agents_of`.
            thought = thought._replace(
                weights=np.delete(thought.weights, battles.teams[0].turns, 1)
            )
        tape.add(blank, moment, thought)
    recording = tape.finish(battles.scenario.name, battles.game, player)
    recording = replace(recording, features=battles.teams[0].observation_features, place=place)
    with new_replay_file(replay_folder(folder), stem, SUFFIX) as path:
        recording.save(path)
    return Saved(recording, path, None)
