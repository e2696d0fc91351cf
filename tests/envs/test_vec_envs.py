import time
from functools import partial

import gymnasium
import numpy as np
import psutil
import pytest

from sc2agents import DummyVecEnv, GameError, SubprocVecEnv, UsageError, make_vec_env
from sc2agents.distributed.workers import LocalWorkers
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import assert_same, has_ended, probe, wait_until
from tests.probes import Broken, Fragile


def play(env, steps=40):
    with env:
        history = [env.reset()]
        for step in range(steps):
            env.step_async(np.full(env.num_envs, step % 5 > 0, int))
            observation, rewards, dones, infos = env.step_wait()
            history += [observation, rewards, dones, list(infos)]
    return history


def test_subprocesses_match_serial_envs_step_for_step_and_reuse_no_array():
    serial = play(make_vec_env("CartPole-v1", 2, seed=5, vec_env="dummy"))
    np.testing.assert_equal(play(make_vec_env("cartpole-v1", 2, seed=5)), serial)
    ended = [info for infos in serial[4::4] for info in infos if info]
    assert ended
    for info in ended:
        assert info["episode"]["r"] == info["episode"]["l"]
        assert abs(info["terminal_observation"][2]) > 0.2  # The pole has fallen.
        assert not info["TimeLimit.truncated"]


def test_env_i_gets_the_seed_plus_i():
    with make_vec_env("CartPole-v1", 3, seed=7, vec_env="dummy", nstack=2) as env:
        expected = [[gymnasium.make("CartPole-v1").reset(seed=seed)[0]] * 2 for seed in (7, 8, 9)]
        np.testing.assert_array_equal(env.reset(), expected)


def test_a_time_limit_is_marked_as_one():
    with make_vec_env(probe("Forever"), vec_env="dummy") as env:
        env.reset()
        infos = [env.step([0]).info[0] for _ in range(3)]
    assert [info.get("TimeLimit.truncated") for info in infos] == [None, None, True]


@pytest.mark.usefixtures("protocol_server")
def test_a_map_is_the_same_in_pysc2_processes_and_leaves_none_behind():
    before = set(psutil.Process().children(recursive=True))
    options = {"num_envs": 1, "seed": 3, "resolution": 16}
    with (
        make_vec_env("defeatroaches", backend="sim", **options) as batched,
        make_vec_env("DefeatRoaches", **options) as env,
    ):
        assert isinstance(env, SubprocVecEnv)
        assert_same(env.reset(), batched.reset())
        assert (env.game, env.interface) == ("simulator", batched.interface)
        started = set(psutil.Process().children(recursive=True)) - before
        started = [each for each in started if "resource_tracker" not in str(each.cmdline())]
    assert len(started) == 4  # A worker and its game, and a reaper for each parent.
    wait_until(lambda: all(map(has_ended, started)))


@pytest.mark.parametrize(
    ("action", "message"), [(1, "died with exit code -9"), (2, "did not answer")]
)
def test_a_worker_that_dies_or_hangs_is_an_error_and_ends_them_all(action, message):
    env = SubprocVecEnv([lambda: Fragile()] * 2)
    env.reset()
    env._workers._timeout = 1  # Only now: starting can take a busy machine longer.
    with pytest.raises(GameError, match=f"Worker 1 {message}"):
        env.step([0, action])
    assert not any(process.is_alive() for process in env._workers.runners.values())
    with pytest.raises(GameError, match="closed"):
        env.step([0, 0])


def test_a_workers_exception_arrives_with_its_traceback():
    with pytest.raises(GameError, match=r"(?s)in judge.*ZeroDivisionError: in the env"):
        play(SubprocVecEnv([Broken]))


def sleeper(seconds):
    while True:
        yield seconds
        time.sleep(seconds)


def test_a_quick_worker_does_not_wait_for_a_slow_one():
    workers = LocalWorkers([partial(sleeper, 1), partial(sleeper, 0)], threads=True)
    assert [workers.reply(0), workers.reply(1)] == [1, 0]
    workers.send(0, None)
    for _ in range(3):
        workers.send(1, None)
        assert workers.next_reply() == (1, 0)
    assert workers.next_reply() == (0, 1)
    workers.close()
    assert not any(thread.is_alive() for thread in workers.runners.values())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DummyVecEnv([]), "at least one"),
        (lambda: make_vec_env("CartPol-v1"), "Did you mean: `CartPole`"),
        (lambda: make_vec_env("CartPole-v1", resolution=8), "resolution is for maps"),
        (lambda: make_vec_env("MoveToBeacon", resolutoin=8), "Did you mean resolution"),
        (lambda: make_vec_env("CartPole-v1", 1000), "from 1 to 256"),
        (lambda: make_vec_env("MoveToBeacon", nstack=2), "need a Gymnasium id"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(UsageError, match=message):
        make()


def waiting(name, games, **conditions):
    scenario = load_scenario(name)
    interface = make_interface(scenario, 8, step_mul=480)
    env = SimVecEnv(scenario, interface, range(games), **conditions)
    env.reset()
    return env, partial(env.step, interface.actions.rows(games))


def test_staggering_cuts_only_first_episodes_and_gives_them_no_score():
    _, step = waiting("MoveToBeacon", 4, stagger=True)
    infos = [step().info for _ in range(8)]
    assert [info.truncated.nonzero()[0].tolist() for info in infos] == [[0], [1], [2], *[[]] * 5]
    assert [info.scored.nonzero()[0].tolist() for info in infos] == [
        [],
        [],
        [],
        [3],
        [0],
        [1],
        [2],
        [3],
    ]


def test_varied_rules_differ_by_game_and_episode_within_a_quarter():
    env, step = waiting("MoveToBeacon", 50, vary_rules=True)
    rules = env.games.state["rules"]
    first = rules.copy()
    [step() for _ in range(4)]
    assert (first["settle"] != rules["settle"]).all()
    assert (
        0.75 <= rules["settle"].min() / 0.0625 < 0.8 < 1.2 < rules["settle"].max() / 0.0625 <= 1.25
    )
    assert (set(rules["scan_loops"]), set(rules["magic_box"])) == ({6, 7, 8, 9, 10}, {6})
