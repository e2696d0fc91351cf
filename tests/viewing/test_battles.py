"""What is recorded of a battle on either backend, and the lines that are drawn from it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from sc2agents import IQL, MAPPO, evaluate, make_env
from sc2agents.cli.main import main
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.envs.teams.team import Team
from sc2agents.evaluation.recordings import Recording, series_of
from sc2agents.spec.view import Moment
from sc2agents.viewing import viewer
from sc2agents.viewing.orders import LINES, lines_of, looking_ahead
from sc2agents.viewing.scene import events_of
from tests.viewing.staged import ENEMY, OWN, ROACH, unit, views


def record(folder, **options):
    scores = evaluate(save_replay=True, replay_dir=folder, **{"agent": "scripted"} | options)
    return scores, series_of(next(folder.iterdir()))


@pytest.fixture(scope="module")
def battle(tmp_path_factory):
    _, (path,) = record(tmp_path_factory.mktemp("battle"), map="MMM")
    return Recording.load(path)


def lines_by_unit(view):
    """Maps (alliance, number) to the kind of its line and its target's number."""
    numbers = dict(view.units[["tag", "number"]].tolist())
    return {
        (each["alliance"], each["number"] - 1): (LINES[kind], numbers.get(each["target"], 0) - 1)
        for each, kind in zip(view.units, lines_of(view), strict=True)
    }


def test_each_agents_line_is_the_action_that_is_listed_for_it(battle):
    kinds, met = {"attack": "shot", "heal": "heal", "stop": "", "dead": ""}, set()
    for moment in looking_ahead(battle.moments()):
        lines = lines_by_unit(moment.view)
        for agent, words in enumerate(moment.order.splitlines()):
            verb, _, target = words.partition(": ")[2].partition(" ")
            expected = kinds.get(verb, "order"), int(target or -1)
            assert lines.get((OWN, agent), ("", -1)) == expected
        met |= {(alliance, kind) for (alliance, _), (kind, _) in lines.items()}
    assert met >= {(OWN, "shot"), (OWN, "heal"), (ENEMY, "enemy_shot"), (ENEMY, "heal")}
    assert not lines_of(moment.view).any()  # Nothing follows the ending.


def test_a_frames_lines_are_the_next_steps_and_include_a_killing_blow():
    roaches = [unit(tag, ROACH, ENEMY, x=43) for tag in (2, 3)]
    steps = [unit(1, goal_x=5), *roaches], [unit(1, target=2), *roaches], [unit(1), roaches[1]]
    moments = looking_ahead([Moment(view, np.zeros(1)) for view in views(*steps)])
    assert [each.view.units["target"][0] for each in moments] == [2, 2, 0]
    assert not moments[0].view.units["goal_x"].any()


def test_a_death_names_its_unit(battle):
    moments = battle.moments()
    lost = [e for e in events_of([each.view for each in moments]) if e.kind == "loss"]
    for event in lost[:-1]:
        before, after = (moments[step].order.splitlines() for step in (event.step - 1, event.step))
        dead = {line.partition(":")[0] for line in {*after} - {*before} if line.endswith("dead")}
        assert event.text == "Lost " + ", ".join(sorted(dead))
    assert len(lost) > 3


def test_over_the_protocol_all_is_the_same_but_the_enemys_targets_are_guessed(
    battle, protocol_server, tmp_path
):
    _, (path,) = record(tmp_path, map="MMM", backend="sc2")
    served = Recording.load(path)
    assert served.outcome == battle.outcome == "lost"
    for name in ("agent_actions", "agent_available", "agent_observations"):
        np.testing.assert_equal(served.arrays[name], battle.arrays[name])
    assert not served.has_enemy_orders
    right = []
    for true, guessed in zip(*(looking_ahead(r.moments()) for r in (battle, served)), strict=True):
        truths = lines_by_unit(true.view)
        for (alliance, number), line in lines_by_unit(guessed.view).items():
            assert alliance == ENEMY or line == truths[alliance, number]
            right += [line == truths[alliance, number]] * bool(alliance == ENEMY and line[0])
    assert len(right) > 100
    assert np.mean(right) > 0.8


def test_the_outcome_is_recorded(tmp_path):
    scores, paths = record(tmp_path / "script", map="3m", episodes=4)
    assert [Recording.load(path).outcome == "won" for path in paths] == list(scores.wins)

    def flee(step):
        return np.where(step.avail_actions[..., 5], 5, step.avail_actions.argmax(axis=2))

    _, (path,) = record(tmp_path / "west", map="2s_vs_1sc", agent=flee)
    assert Recording.load(path).outcome == "out of time"
    _, (path,) = record(tmp_path / "mini-game", map="MoveToBeacon", step_mul=960)
    assert Recording.load(path).outcome == "out of time"


@pytest.mark.usefixtures("without_xla")
@pytest.mark.parametrize(("algorithm", "measure"), [(MAPPO, "probability"), (IQL, "Q-value")])
def test_a_teams_thoughts_are_those_behind_its_actions(algorithm, measure, tmp_path):
    with algorithm(make_env("3m", num_envs=2), "rnn") as learner:
        _, (path,) = record(tmp_path, map="3m", agent=learner.agent())
    recording = Recording.load(path)
    weights, arrays = recording.arrays["weights"], recording.arrays
    assert recording.measure == measure
    np.testing.assert_equal(weights.argmax(axis=2), arrays["agent_actions"][:-1])
    if measure == "probability":
        np.testing.assert_allclose((weights * arrays["agent_available"][:-1]).sum(2), 1, atol=1e-5)
    else:
        assert arrays["values"][0] == pytest.approx(weights[0].max(axis=1).mean(), abs=1e-5)


@pytest.mark.parametrize("name", ["3m", "MMM", "2s3z", "protoss_5_vs_5"])
@pytest.mark.parametrize("flipped", [False, True])
def test_every_observed_value_has_a_name(name, flipped):
    usual = TeamOptions()
    flags = {key: value != flipped for key, value in vars(usual).items() if key.startswith("obs_")}
    flags |= {"obs_starcraft": True, "conic_fov": flipped}
    team = Team(load_map_task(name).game_map, replace(usual, **flags), 1, 1)
    counts = 1, team.n_enemies, team.n_agents - 1, 1
    assert np.dot([*map(len, team.observation_features.values())], counts) == team.obs_size


def test_a_file_brings_the_episodes_that_were_recorded_with_it(tmp_path, monkeypatch, caplog):
    _, paths = record(tmp_path, map="3m", episodes=3)
    evaluate(map="3m", agent="random", save_replay=True, replay_dir=tmp_path)
    (tmp_path / "damaged.sc2rec").write_text("no archive")
    shutil.copy(paths[0], tmp_path / "copy.sc2rec")
    paths[2] = paths[2].rename(tmp_path / "0 renamed.sc2rec")
    assert series_of(paths[0]) == paths
    assert viewer.page_of_files(paths[:1]) == viewer.page_of(map(Recording.load, paths))

    monkeypatch.setattr(viewer, "MOST_EPISODES", 2)
    assert viewer.page_of_files(paths[2:]) == viewer.page_of(map(Recording.load, paths[1:]), 1)
    assert "the nearest 2 of these 3" in caplog.text
    assert main(["watch", *map(str, paths), "--out", str(tmp_path / "all.html")]) == 2
