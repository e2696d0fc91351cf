import json
import zipfile
from contextlib import closing

import numpy as np
import psutil
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sc2agents
from sc2agents import UsageError
from sc2agents.cli.main import main
from sc2agents.evaluation.recordings import Recording
from sc2agents.scripted.teams import random_actions
from sc2agents.smac import BatchedEnv, StarCraft2Env, parallel_env
from sc2agents.viewing.viewer import page_of
from tests.helpers import ROOT, run_python


def episode(env, random):
    seen, ended = [np.ravel(env.reset()[0])], False
    while not ended:
        actions = random_actions(np.array(env.get_avail_actions(), np.int8), random)
        reward, ended, _ = env.step(actions)
        seen += [np.ravel(env.get_obs()), env.get_state(), [reward]]
    return np.concatenate(seen)


def test_both_backends_play_the_same_and_a_lost_game_is_replaced(protocol_server):
    arguments = {"seed": 3, "obs_pathing_grid": True, "obs_terrain_height": True}
    before = set(psutil.Process().children())
    with closing(StarCraft2Env("MMM", backend="sc2", **arguments)) as served:
        batched, randoms = (
            StarCraft2Env("MMM", **arguments),
            [np.random.default_rng(0) for _ in "ab"],
        )
        for _ in range(2):
            assert np.array_equal(*map(episode, (served, batched), randoms))
        served.reset()
        (game,) = (p for p in set(psutil.Process().children()) - before if "-port" in p.cmdline())
        game.kill()
        assert served.step([1] * 10) == (0, True, {})
        assert served.get_stats()["restarts"] == 1


def test_a_batchs_games_do_not_depend_on_its_size_and_begin_again():
    small, large, random = BatchedEnv("3m", 2), BatchedEnv("3m", 70), np.random.default_rng(0)
    first, step, endings = small.reset(), large.reset(), 0
    for _ in range(70):
        ended = (step.terminated | step.truncated)[0]
        actions = random_actions(step.avail_actions, random)
        step, few = large.step(actions), small.step(actions[:2])
        assert all(np.array_equal(a[:2], b) for a, b in zip(step, few, strict=True))
        if ended:
            endings += 1
            assert step.reward[0] == 0
            assert np.array_equal(step.obs[0], first.obs[0])
    assert endings


def test_an_unavailable_action_is_named_and_steps_nothing():
    env = BatchedEnv("3m", 2, copy=False)
    step = env.reset()
    before = step.state.copy()
    with pytest.raises(UsageError, match="Agent 2 of game 1 cannot take action 8"):
        env.step([[4, 4, 4], [4, 4, 8]])
    assert np.array_equal(step.state, before)


def test_either_side_sees_itself_in_the_west_and_neither_is_favoured():
    def charge(step):
        return np.where(step.avail_actions, [0, 1, 0, 0, 2, 0, 5, 4, 3], -1).argmax(axis=2)

    env = BatchedEnv("3m", 200, both_sides=True)
    step, wins = env.reset(), np.zeros(2)
    assert (env.opponent.state[:, 2] < 0).all()
    for _ in range(40):
        step = env.step(charge(step), charge(env.opponent))
        assert np.array_equal(step.terminated, env.opponent.terminated)
        wins += step.won.sum(), env.opponent.won.sum()
    assert wins.min() > 0.2 * wins.sum() > 30


@pytest.mark.parametrize("arguments", [{}, {"both_sides": True, "max_cycles": 9}])
def test_pettingzoos_own_tests_pass(arguments):
    parallel_api_test(parallel_env("2s3z", **arguments), 200)
    parallel_seed_test(lambda: parallel_env("MMM", **arguments), 20)
    env = parallel_env("2s3z", **arguments)
    observations, _ = env.reset(seed=0)
    assert env.agents[:3] == ["stalker_0", "stalker_1", "zealot_0"]
    assert all(env.observation_space(name).contains(observations[name]) for name in env.agents)


def test_a_users_battle_is_a_team_task_as_it_stands():
    step = BatchedEnv(ROOT / "maps" / "kiting.toml", 2).reset()
    assert step.avail_actions[..., 1].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"debug": True}, "debug is not supported"),
        ({"game_version": "4.6.2"}, "game_version '4.6.2' needs the real game"),
        ({"map_name": "3mm"}, "Did you mean 3m"),
        ({"map_name": ROOT / "maps" / "defence.toml"}, "no trigger may spawn more"),
        ({"obs_last_action": "False"}, "must be True or False"),
        ({"both_sides": True, "backend": "sc2"}, "cannot play both_sides"),
        ({"backend": "sc2"}, "StarCraft II was not found"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(arguments, message):
    with pytest.raises(UsageError, match=message):
        StarCraft2Env(**arguments)


def test_smacs_quirks_are_kept(capsys):
    env = StarCraft2Env("3m", heuristic_ai=True)
    env.reset()
    env.reset()
    assert env.max_reward == 365 + 135
    assert "makes all rewards smaller" in capsys.readouterr().err
    actions = [1, 1, 1]
    env.step(actions)
    assert min(actions) >= 6
    with pytest.raises(AssertionError, match="Agent 0 cannot perform action 9"):
        env.step([9, 1, 1])


def test_the_class_loads_no_tensorflow():
    program = (
        "import sys; from sc2agents.smac import MultiAgentEnv, StarCraft2Env; "
        "StarCraft2Env('3m').reset(); print('tensorflow' in sys.modules)"
    )
    assert run_python("-c", program).stdout == "False\n"


def test_the_script_beats_random_play(capsys):
    assert main(["eval", "--map", "8m", "--agent", "scripted", "--json"]) == 0
    scripted = json.loads(capsys.readouterr().out)
    random = sc2agents.evaluate(map="8m", agent="random")
    assert scripted["win_rate"] > 0.5 > 0.05 > random.win_rate
    assert scripted["game"] == random.game == "simulator"
    with pytest.raises(UsageError, match="8m is a team task"):
        sc2agents.make_vec_env("8m")


def test_a_saved_replay_is_the_episode_that_was_played(tmp_path):
    env, random = StarCraft2Env("MMM", replay_dir=tmp_path), np.random.default_rng(0)
    episode(env, random)
    episode(env, random)
    recording = Recording.load(env.save_replay())
    first, *_, last = recording.moments()
    enemies = last.view.units[last.view.units["alliance"] == 4]
    assert len(enemies)
    for unit in enemies:
        assert unit["x"] == env.enemies[unit["number"] - 1].pos.x
    assert first.order.splitlines()[-1].startswith("Medivac 9: ")
    assert not recording.arrays["player"].any()
    assert "Marauder 0: " in page_of(recording)
    assert env.render("rgb_array").shape[1:] == (720, 3)


def test_smacs_maps_go_into_their_own_folder(fake_game, tmp_path):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w") as pack:
        pack.writestr("SMAC_Maps/3m.SC2Map", b"MPQ")
    assert main(["install_maps", "--source", str(tmp_path / "pack.zip")]) == 0
    assert (fake_game / "Maps" / "SMAC_Maps" / "3m.SC2Map").read_bytes() == b"MPQ"
