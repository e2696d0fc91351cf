"""The `eval` command's work on a team task."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sc2agents.envs.sc2.real_maps import as_team_task
from sc2agents.envs.tasks import TEAM_GAMES, EnvOptions, checked_team_interface
from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.opening import check_equal_sides, open_battles
from sc2agents.envs.teams.options import team_options
from sc2agents.errors import UsageError, choose
from sc2agents.evaluation.scores import Scores
from sc2agents.evaluation.teams import Episode, Policy, play_battles, save_recording, watch_battle
from sc2agents.experiment.checkpoints import PRETRAINED, Checkpoint, load_pretrained
from sc2agents.experiment.options import Values
from sc2agents.experiment.players import trained_player
from sc2agents.experiment.run_folder import RunFolder
from sc2agents.files import typed_path
from sc2agents.scripted.teams import focus_fire, random_actions
from sc2agents.shell import command_line
from sc2agents.sim import SIMULATOR
from sc2agents.sim.scenarios import Scenario, load_any_scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.spec.smac_maps import SMAC_MAPS
from sc2agents.viewing.live import LiveView

_NAMES = ("random", "scripted", PRETRAINED)


class Side(NamedTuple):
    name: str
    policy: Policy
    step_mul: int | None = None  # That it was trained with.


def team_scenario(typed: str) -> Scenario | None:
    """If that names one of SMAC's maps, or a file with a `[team]` table."""
    name = typed.strip().casefold()
    if name.endswith(".toml") or name in map(str.casefold, SMAC_MAPS):
        return as_team_task(load_any_scenario(typed))
    return None


def side_of_agent(name: str, agent: Agent, step_mul: int | None = None) -> Side:
    def policy(team: Any) -> Any:
        return agent.act(team.observation(), team.arrays.reports["steps"] == 0)

    return Side(name, policy, step_mul)


def trained_side(
    name: str, checkpoint: Checkpoint, scenario: Scenario, view: Values, device: str
) -> Side:
    player = trained_player(name, checkpoint, scenario, view, device)
    checked_team_interface(scenario, EnvOptions(), checkpoint.interface)
    return side_of_agent(name, player.make_agent(), checkpoint.experiment.env.step_mul)


def named_side(agent: Any, scenario: Scenario, seed: int, view: Values, device: str) -> Side:
    """`agent` is one of our names, an algorithm's agent, or a function of a `TeamStep`."""
    if hasattr(agent, "act"):
        return side_of_agent("policy", agent)
    if callable(agent):
        name = getattr(agent, "__name__", type(agent).__name__)
        return Side(name, lambda team: agent(team.seen()))
    if (name := choose("agent for a team", agent, _NAMES)) == PRETRAINED:
        return trained_side(name, load_pretrained(scenario, {}), scenario, view, device)
    if name == "random":
        random = np.random.default_rng(seed)
        return Side("random play", lambda team: random_actions(team.arrays.avail_actions, random))
    return Side(
        "the script",
        lambda team: focus_fire(team.arrays.fighters, team.arrays.avail_actions, scenario.types),
    )


def opposing_side(typed: Any, scenario: Scenario, seed: int, view: Values, device: str) -> Side:
    """`typed` is a run's folder, or what `named_side` takes."""
    check_equal_sides(scenario)
    if not isinstance(typed, str | Path) or str(typed).strip().casefold() in _NAMES:
        return named_side(typed, scenario, seed + 1, view, device)
    folder = RunFolder(typed)
    checkpoint = folder.load("best", f"--opponent a run's folder, or {', '.join(_NAMES)}")
    return trained_side(folder.name, checkpoint, scenario, view, device)


def evaluate_team(
    scenario: Scenario,
    sides: Sequence[Side],
    backend: str,
    episodes: int,
    seed: int,
    replay_dir: str | Path | None = None,
    render: bool = False,
    step_mul: int | None = None,
) -> Scores:
    """The first side's scores. A second one plays the enemies."""
    if len(paces := {step_mul, *(side.step_mul for side in sides)} - {None}) > 1:
        raise UsageError("These teams were trained with different step_mul, and cannot meet.")
    options = team_options(**{"step_mul": paces.pop()} if paces else {})
    games = 1 if render or replay_dir else min(episodes, TEAM_GAMES)
    with closing(open_battles(scenario, options, backend, games, len(sides) > 1)) as battles:
        battles.start(derive_seeds(seed, Purpose.REPORTING, len(battles.teams[0].arrays.reports)))
        where = "the simulator" if battles.game == SIMULATOR else f"StarCraft II {battles.game}"
        against = "".join(f", against {side.name}" for side in sides[1:])
        print(f"Playing {scenario.name} in {where}{against}.", file=sys.stderr)
        if render or replay_dir:
            played = _watch(battles, sides, episodes, replay_dir)
        else:
            played = play_battles(battles, [side.policy for side in sides], episodes)
    scores, _, wins = zip(*played, strict=True)
    return Scores(scenario.name, battles.game, scores, wins)


def record_team(scenario: Scenario, side: Side, folder: str | Path) -> Path:
    """One episode, for `watch`."""
    with closing(open_battles(scenario, team_options(step_mul=side.step_mul), "auto")) as battles:
        battles.start(derive_seeds(0, Purpose.REPORTING, 1))
        moments = watch_battle(battles, [side.policy])
        return save_recording(battles, moments, side.name, folder, scenario.name)


def _watch(
    battles: Battles, sides: Sequence[Side], episodes: int, replay_dir: str | Path | None
) -> list[Episode]:
    """Records each episode, or with no `replay_dir` shows it."""
    played, name = [], battles.scenario.name
    player = " against ".join(side.name for side in sides)
    with ExitStack() as stack:
        if not replay_dir:
            window = stack.enter_context(closing(LiveView(battles.interface, name, battles.game)))
        for episode in range(episodes):
            if episode:
                battles.restart()
            moments = [*watch_battle(battles, [side.policy for side in sides])]
            score, won = moments[-1].view.score, battles.teams[0].arrays.reports["won"].item()
            played.append(Episode(score, len(moments) - 1, won))
            if replay_dir:
                path = save_recording(battles, moments, player, replay_dir, name)
                print(f"Recorded an episode ({battles.game}, score {score:g}). To watch it:")
                print(f"  {command_line('watch', path)}", flush=True)
            else:
                window.show(moments)
        if not replay_dir:
            window.play_out()
        elif battles.game != SIMULATOR:
            replay = battles.save_replay(typed_path(replay_dir).absolute(), name)
            print(f"  For StarCraft II {battles.game}: {replay}")
    return played
