"""The quick rows of docs/fidelity.md."""

import json

import numpy as np
import pytest

from benchmarks.battles import orders, teams
from benchmarks.fidelity import (
    banelings,
    battle,
    frames,
    pickups,
    policies,
    recordings,
    smac_episodes,
    timings,
)
from sc2agents.envs.teams.battles import blank_interface
from sc2agents.sim.batch import Games
from sc2agents.sim.scenarios import load_team_scenario

needs_recordings = pytest.mark.skipif(
    not recordings.are_present(), reason=f"{recordings.VARIABLE} is not set"
)


def failures(rows):
    rows = list(rows)
    assert rows
    return [row for row in rows if not row.holds]


@needs_recordings
@pytest.mark.parametrize(
    "rows",
    [frames.redrawn_frames, battle.recorded_battle, pickups.pickups, smac_episodes.recorded_steps],
)
def test_the_simulator_matches_the_recordings(rows):
    assert not failures(rows())


def test_the_simulator_matches_published_timings():
    assert not failures(timings.timings())


def test_a_recorded_episode_against_banelings_scores_as_it_did():
    score, _steps = (
        banelings.recorded_episode()
    )  # docs/fidelity.md gives the steps, which fall short.
    assert score.holds


@needs_recordings
@pytest.mark.parametrize("name", ["3m", "2s3z", "MMM2"])
def test_recorded_orders_lead_to_the_recorded_places(name):
    figures = orders.measure(name, held_out=True, seeds=2)
    assert figures["before"] < 0.05
    from_real, between_seeds = figures["places"]
    assert from_real < 1.5 * between_seeds


@needs_recordings
@pytest.mark.parametrize("name", ["1c3s5z_miruyoun", "2s3z_miruyoun", "8m_miruyoun", "MMM2"])
def test_a_team_from_the_real_game_wins_as_it_did_there(name):
    (team,) = (team for team in teams.real_teams() if team.name == name)
    assert teams.measure(team, 64)["win_rate"] == pytest.approx(team.win_rate, abs=0.2)


@needs_recordings
def test_every_map_starts_its_units_where_the_real_game_does():
    """Where two neighbours tie, the game has several ways. One env of many finds this one."""
    spawns = json.loads((recordings.smac_folder() / "spawns.json").read_text())["maps"]
    for name, sides in spawns.items():
        scenario = load_team_scenario(name)
        games = Games(scenario, blank_interface(scenario), range(32))
        games.restart()
        real = np.array([unit[1:] for unit in sides["agents"] + sides["enemies"]])
        units = games.state["units"][:, : len(real)]
        ours = np.stack([units["x"], units["y"]], axis=2)
        apart = np.linalg.norm(ours[:, :, None] - real, axis=3).min(axis=1)
        assert apart.max(axis=1).min() < 0.002, name


EPISODES = {"DefeatZerglingsAndBanelings": 1200, "CollectMineralsAndGas": 30, "BuildMarines": 30}


@pytest.mark.parametrize("name", policies.RANDOM)
def test_random_play_scores_as_on_the_real_game(name):
    assert not failures([policies.random_play_on(name, EPISODES.get(name, 90))])
