import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers

from sc2agents import UsageError
from sc2agents.spec.batches import take
from tests.helpers import MAPS, assert_same

ROACHES, MINING = "sc2agents/DefeatRoaches-v0", "sc2agents/CollectMineralsAndGas-v0"
BEACON = "sc2agents/MoveToBeacon-v0"


def play(env, steps=12):
    """Seeded random actions, across endings."""
    space, history = copy.deepcopy(env.action_space), []
    space.seed(0)
    for _ in range(steps):
        history.append(env.step(space.sample()))
        done = np.logical_or(*history[-1][2:4])
        if isinstance(env, gymnasium.Env):
            history += [env.reset()] if done else []
        elif env.metadata["autoreset_mode"] is AutoresetMode.DISABLED and done.any():
            history.append(env.reset(options={"reset_mask": done})[0])
    return history


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MAPS)
def test_every_map_passes_gymnasiums_checker(name):
    check_env(gymnasium.make(f"sc2agents/{name}-v0", render_mode="rgb_array").unwrapped)


def test_pictures_show_each_game():
    env = gymnasium.make_vec("sc2agents/MoveToBeacon-v0", 2, render_mode="rgb_array")
    env.reset(seed=0)
    first, second = env.render()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert 0 < (first != second).any(axis=2).mean() < 0.2


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (ROACHES, {"step_mul": 64, "max_episode_steps": 7, "vary_rules": True}),
        (MINING, {"step_mul": 1024}),
    ],
)
def test_the_vector_env_plays_as_gymnasiums_own_over_single_ones(mode, name, options):
    ours = gymnasium.make_vec(name, 4, autoreset_mode=mode.value, resolution=8, **options)
    theirs = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, resolution=8, **options)
    assert (type(ours).__name__, ours.metadata["autoreset_mode"]) == ("MiniGameVectorEnv", mode)
    assert_same(ours.reset(seed=[9, 2, 7, 4])[0], theirs.reset(seed=[9, 2, 7, 4])[0])
    endings = 0
    for step, expected in zip(play(ours, 25), play(theirs, 25), strict=True):
        if isinstance(step, dict):  # A reset.
            assert_same(step, expected)
            continue
        np.testing.assert_equal(step[:4], expected[:4])
        info, their_info = step[4], expected[4]
        for row in np.flatnonzero(step[2] | step[3]):
            endings += 1
            if mode is AutoresetMode.SAME_STEP:
                assert_same(info["final_obs"][row], their_info["final_obs"][row])
            scores = [each.get("final_info", each)["map_score"][row] for each in (info, their_info)]
            assert scores[0] == scores[1]
    assert endings >= 12


def test_the_default_mode_is_same_step_and_is_not_shared():
    first = gymnasium.make_vec(BEACON, 1, autoreset_mode="next_step")
    assert gymnasium.make_vec(BEACON, 1).metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert first.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def test_gymnasiums_vector_wrappers_work():
    envs = gymnasium.make_vec(BEACON, 2, autoreset_mode=AutoresetMode.NEXT_STEP, step_mul=960)
    envs = vector_wrappers.FlattenObservation(vector_wrappers.FilterObservation(envs, ["screen"]))
    envs = vector_wrappers.RecordEpisodeStatistics(vector_wrappers.NormalizeObservation(envs))
    assert envs.reset(seed=0)[0].shape == (2, 2 * 32 * 32)
    assert play(envs, 5)[-1][4]["episode"]["l"].tolist() == [2, 2]


def test_a_seed_counts_up_and_a_game_without_one_goes_on():
    envs, twins = (gymnasium.make_vec(BEACON, 3) for _ in range(2))
    first, _ = envs.reset(seed=np.int64(5))
    assert_same(first, twins.reset(seed=np.array([5, 6, 7]))[0])
    mixed, _ = envs.reset(seed=[7, None, None])
    assert_same(take(mixed, 0), take(first, 2))
    assert_same(take(mixed, 1), take(twins.reset()[0], 1))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ROACHES, step_mul=64, max_episode_steps=7, vary_rules=True),
        lambda: gymnasium.make_vec(MINING, 2, threads=2, step_mul=1024, autoreset_mode="NextStep"),
    ],
)
def test_a_copy_goes_on_identically(make, duplicate):
    env = duplicate(make())  # Before a reset too.
    env.reset(seed=1)
    play(env, 7)
    twin = duplicate(env)
    np.testing.assert_equal(play(env), play(twin))


def test_a_snapshot_can_be_returned_to_again_and_again_and_fills_a_batch():
    env = gymnasium.make(ROACHES, step_mul=32).unwrapped
    env.reset(seed=1)
    seen = play(env, 3)[-1][0]
    snapshot = env.snapshot()
    future = play(env, 40)
    for _ in range(2):
        assert_same(env.restore(snapshot), seen)
        np.testing.assert_equal(play(env, 40), future)
    envs = gymnasium.make_vec(ROACHES, 3, step_mul=32)
    assert_same(take(envs.restore(snapshot), 2), seen)
    env.restore(snapshot)
    actions = envs.action_space.sample()
    assert_same(take(envs.step(actions)[0], 2), env.step(actions[2])[0])
    with pytest.raises(UsageError, match="holds 3 envs, and this one has 1"):
        env.restore(envs.snapshot())
    with pytest.raises(UsageError, match="another map or other options"):
        gymnasium.make_vec(ROACHES, 3).restore(snapshot)


def test_masks_hold_the_functions_and_then_every_value_of_every_argument():
    env, envs = gymnasium.make(BEACON, resolution=8), gymnasium.make_vec(BEACON, 2, resolution=8)
    env.reset(seed=0)
    assert env.get_wrapper_attr("action_masks")().tolist() == [True, True, False] + [True] * 20
    envs.reset(seed=0)
    envs.step(np.array([[0] * 5, [1, 0, 0, 0, 0]]))  # Only the second selects its Marine.
    assert envs.action_masks()[:, 2].tolist() == [False, True]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gymnasium.make(BEACON, resolutoin=8), "Did you mean resolution"),
        (lambda: gymnasium.make(BEACON, Layers="all"), "Did you mean layers"),
        (lambda: gymnasium.make(BEACON, threads=2), "Unknown option 'threads'"),
        (lambda: gymnasium.make(BEACON, vary_rules="no"), "True or False"),
        (lambda: gymnasium.make_vec(BEACON, autoreset="Disabled"), "mean autoreset_mode"),
        (lambda: gymnasium.make_vec(BEACON, autoreset_mode="never"), "NextStep, SameStep"),
        (lambda: gymnasium.make_vec(BEACON, max_episode_steps=0), "max_episode_steps must"),
        (lambda: gymnasium.make_vec(BEACON, 2).reset(seed=[1]), "a list of 2, not 1"),
        (lambda: gymnasium.make_vec(BEACON, 2).reset(seed=-1), "seed must"),
        (lambda: gymnasium.make_vec(BEACON, 2).reset(options={"reset_mask": [1]}), "2 booleans"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake()


def test_without_autoreset_a_finished_game_takes_no_step():
    envs = gymnasium.make_vec(BEACON, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample())[3].all()
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step(envs.action_space.sample())


def test_a_scenario_file_is_an_env_whose_score_keeps_its_fractions(tmp_path):
    path = tmp_path / "half.toml"
    group = '[[groups]]\ntype = "Marine"\nowner = "agent"\nat = [4, 4]'
    trigger = '[[triggers]]\non = "time"\nafter = 2\ndo = [{ score = 0.5 }]'
    path.write_text(f"format = 2\nsize = [8, 8]\ntime_limit = 5\n{group}\n{trigger}")
    env = gymnasium.make("sc2agents/Scenario-v0", map=path)
    env.reset(seed=0)
    steps = [env.step(0 * env.action_space.sample()) for _ in range(6)]
    assert sum(step[1] for step in steps) == steps[-1][-1]["map_score"] == 0.5
    with pytest.raises(UsageError, match="Name the scenario's file"):
        gymnasium.make("sc2agents/Scenario-v0")
