import copy
import json
import shutil
import zipfile
from contextlib import closing

import numpy as np
import psutil
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sc2agents
from sc2agents import UsageError
from sc2agents.cli.main import main
from sc2agents.envs.sc2.installation import resolve_backend
from sc2agents.evaluation.recordings import Recording
from sc2agents.scripted.teams import random_actions
from sc2agents.sim.scenarios import load_scenario
from sc2agents.sim.server.install import install_sim
from sc2agents.smac import BatchedEnv, StarCraft2Env, parallel_env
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
    with pytest.raises(UsageError, match="Agent 2 of env 1 cannot take action 8"):
        env.step([[4, 4, 4], [4, 4, 8]])
    assert np.array_equal(step.state, before)


def test_either_side_sees_itself_in_the_west_and_wins_often():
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
        ({"difficulty": "1"}, "difficulty '1' needs the real game"),
        ({"map_name": ROOT / "maps" / "kiting.toml", "reward_win": 1}, "reward_win has no effect"),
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


def test_smacs_heuristic_and_its_assertion_are_kept():
    env = StarCraft2Env("3m", heuristic_ai=True)
    env.reset()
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
    assert last.view.outcome == "lost"
    np.testing.assert_allclose(last.agents.observations, env.get_obs(), atol=1e-3)
    assert first.agents.available[:, 1:6].all()
    assert env.render("rgb_array").shape[1:] == (720, 3)


def test_every_episode_since_the_last_save_is_recorded(tmp_path):
    env, random = StarCraft2Env("3m", seed=0, replay_dir=tmp_path), np.random.default_rng(0)
    lengths = []
    for env.episode_limit in 3, 9, 5:
        episode(env, random)
        lengths.append(env.episode_limit + 1)
    env.save_replay()
    episode(env, random)
    env.save_replay()
    assert sorted(len(Recording.load(path)) for path in tmp_path.iterdir()) == sorted([*lengths, 6])
    assert {Recording.load(path).outcome for path in tmp_path.iterdir()} == {"out of time"}


def test_a_new_game_begins_before_the_real_games_last_loop(protocol_server):
    with closing(StarCraft2Env("3m", seed=0, backend="sc2")) as env:
        env.reset()
        controller = env._battles.controller
        controller.step(2**19 - 40)
        env.step([1] * 3)
        episode(env, np.random.default_rng(0))
        assert 40 < controller.observe().observation.game_loop <= 60 * 8
        assert env.get_stats()["restarts"] == 0
        controller.step(2**19)
        assert controller.observe().observation.game_loop == 2**19
        assert controller.status_ended
        with pytest.raises(UsageError, match="cannot be copied"):
            copy.deepcopy(env)


def test_our_server_plays_a_team_file_as_the_batched_simulator_does(protocol_server):
    path = ROOT / "maps" / "skirmish.toml"
    with closing(StarCraft2Env(path, seed=1, backend="sc2")) as served:
        envs, randoms = (
            (served, StarCraft2Env(path, seed=1)),
            [np.random.default_rng(0) for _ in "ab"],
        )
        for _ in range(2):
            assert np.array_equal(*map(episode, envs, randoms))
    maze = str(ROOT / "maps" / "maze.toml")
    assert resolve_backend("sc2", load_scenario(maze)) == "sc2"


def test_smacs_maps_go_into_their_own_folder_and_a_pack_must_be_whole(fake_game, tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w") as pack:
        pack.writestr("SMAC_Maps/3m.SC2Map", b"MPQ")
    install, installed = (
        ["install_maps", "--source", pack.filename],
        fake_game / "Maps" / "SMAC_Maps",
    )
    assert main([*install, "--pack", "smac"]) == 2
    assert "lacks 3m, 8m, " in capsys.readouterr().err
    assert not installed.exists()
    assert main(install) == 0
    assert (installed / "3m.SC2Map").read_bytes() == b"MPQ"


def test_doctor_passes_and_launches_a_game_with_smacs_maps_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SC2PATH", str(install_sim(tmp_path / "game")))
    shutil.rmtree(tmp_path / "game" / "Maps" / "mini_games")
    assert main(["doctor"]) == 0
    assert "played a step of 3m" in capsys.readouterr().out
