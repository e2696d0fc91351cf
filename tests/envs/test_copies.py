"""Every env plays on alike as a deep copy, as a pickle and in a forked process."""

import copy
import multiprocessing
import os
import pickle
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from sc2agents import UsageError, make_env, make_vec_env
from sc2agents.smac import BatchedEnv, StarCraft2Env, parallel_env

ROACHES = "sc2agents/DefeatRoaches-v0"


def smac_step(env):
    assert env.agents[0].health == env.get_unit_by_id(0).health
    return env.step([4] * 3), env.get_obs(), env.get_state()


def steps_with(actions):
    return lambda env: tuple(env.step(actions))[:3]


def zeros(*shape):
    return steps_with(np.zeros(shape, int))


def gym_step(env):
    return env.step(np.zeros(env.action_space.shape, int))[:3]


ENVS = {
    "smac": (lambda: StarCraft2Env("3m"), smac_step),
    "batched": (lambda: BatchedEnv("3m", 64), steps_with(np.full((64, 3), 4))),
    "pettingzoo": (lambda: parallel_env("3m"), lambda env: env.step(dict.fromkeys(env.agents, 3))),
    "gymnasium": (lambda: gymnasium.make(ROACHES, actions="orders"), gym_step),
    "vector": (lambda: gymnasium.make_vec(ROACHES, 4, threads=2), gym_step),
    "team": (lambda: make_env("3m", 64, backend="sim"), steps_with(np.full((64, 3), 4))),
    "map": (lambda: make_env("MoveToBeacon", 64, backend="sim"), zeros(64, 5)),
    "dummy": (lambda: make_vec_env("CartPole-v1", 2, vec_env="dummy"), zeros(2)),
}


def copies_of(env):
    return [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]


def in_a_fork(function):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(function()))
    child.start()
    try:
        assert ours.poll(30)
        return ours.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", ENVS)
def test_copies_and_forks_play_on_like_the_original(name):
    make, step = ENVS[name]
    env = make()
    copies_of(env)[1].reset()
    env.reset()
    step(env)

    def play(env):
        return [step(env) for _ in range(4)]

    others = [*map(play, copies_of(env)), in_a_fork(lambda: play(env))]
    expected = play(env)
    assert all(data_equivalence(other, expected, exact=True) for other in others)


def test_a_pickled_parallel_env_obeys_its_seed():
    env = parallel_env("8m")
    for twin in copies_of(env):
        for seed in 1, 2:
            twin.reset(seed=seed)
            env.reset(seed=seed)
            assert np.array_equal(twin.state(), env.state())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("make", [make_vec_env, pytest.param(make_env, marks=pytest.mark.slow)])
def test_a_copy_has_workers_of_its_own_and_a_fork_leaves_them_alone(make):
    step = zeros(1) if make is make_vec_env else zeros(1, 1)

    def refusal():
        with closing(env), pytest.raises(UsageError) as caught:
            step(env)
        return str(caught.value)

    with make("CartPole-v1", 1, vec_env="subproc") as env:
        env.reset()
        step(env)
        assert "Make the env after the fork" in in_a_fork(refusal)
        with copy.deepcopy(env) as twin:
            assert data_equivalence(step(twin), step(env), exact=True)


def test_closing_a_vector_env_marks_it_closed():
    envs = gymnasium.make_vec(ROACHES, 2)
    envs.close()
    assert envs.closed
