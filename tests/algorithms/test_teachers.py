"""Learning from something besides the reward: scripts, a user's agent, and other checkpoints."""

import numpy as np
import pytest
import tensorflow as tf

from sc2agents import A2C, A2CConfig, UsageError, load_agent, make_env, train
from sc2agents.algorithms.teachers import add_label_noise
from sc2agents.rl.rollouts import flatten_batch
from sc2agents.run.checkpoint import RunFolder
from tests.helpers import first_observation, learning, probe, resolved

pytestmark = pytest.mark.usefixtures("without_xla")


@pytest.mark.slow
def test_a_users_agent_plays_its_own_games_and_only_those_have_labels():
    options = {
        "script": "pysc2.agents.scripted_agent.MoveToBeacon",
        "num_agents": 3,
        "num_scripts": 1,
    }
    with learning(map="MoveToBeacon", network="mlp", nsteps=30, **options) as a2c:
        rollout, _ = a2c.collect()
    layout = a2c.env.interface.actions
    assert rollout.labelled.tolist() == [[False, False, False, True]] * 30
    assert rollout.labels[:2, 3, 0].tolist() == [
        layout.index("select_army"),
        layout.index("Move_screen"),
    ]
    assert rollout.rewards[:, 3].sum() > 0
    batch = tf.nest.map_structure(tf.constant, flatten_batch(a2c.make_batch(rollout)))
    loss = a2c.loss(batch, a2c.forward(batch))[1]["imitation_loss"]
    played = a2c.forward(batch | {"actions": batch["labels"]}).log_probs.numpy()
    assert float(loss) == pytest.approx(-played[3::4].mean())


def test_noise_moves_its_share_of_clicks_a_little_and_picks_only_available_functions():
    layout = first_observation("MoveToBeacon")[1].actions
    labels = layout.rows(20_000, "Move_screen", screen=(16, 0))
    available = np.tile([True, False, True], (20_000, 1))
    noisy = add_label_noise(labels, available, layout, 0.5, np.random.default_rng(0))
    x, y = noisy[:, layout.arguments["screen"].columns].T
    assert (x != 16).mean() == pytest.approx(0.5 * 0.74, abs=0.02)  # The rest round to 0.
    assert (np.abs(x - 16).max() < 8, y.min()) == (True, 0)
    assert np.bincount(noisy[:, 0]) / 20_000 == pytest.approx([0.05, 0, 0.95], abs=0.01)


def test_a_function_that_noise_swaps_in_gets_arguments_drawn_evenly():
    layout = first_observation("MoveToBeacon")[1].actions
    labels, available = layout.rows(50_000, "no_op"), np.tile([False, False, True], (50_000, 1))
    noisy = add_label_noise(labels, available, layout, 1.0, np.random.default_rng(0))
    clicks = noisy[noisy[:, 0] == 2][:, layout.arguments["screen"].columns]
    assert clicks.mean(axis=0) == pytest.approx([15.5, 15.5], abs=0.4)


def test_any_object_that_acts_on_a_batch_can_teach():
    class Teacher:
        def act(self, observation, first):
            return observation[:, 1:2]  # The opposite of what pays.

    config = A2CConfig(lr=0.01, rl_weight=0)
    with A2C(make_env(probe("Match"), 8), "mlp", config, Teacher()) as a2c:
        agent = a2c.learn(1500).agent(greedy=True)
    assert agent.act(np.float32([[1, 0, 0], [0, 1, 0]]), np.ones(2, bool)).tolist() == [[0], [1]]


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_fine_tuning_through_pysc2_starts_from_the_weights_and_remembers_the_script(tmp_path):
    options = {
        "num_agents": 1,
        "nsteps": 4,
        "timesteps": 4,
        "episodes": 1,
        "vec_env": "dummy",
        "lr": 1e-12,
    }
    run = train(
        map="MoveToBeacon", init_from="pretrained", run_dir=tmp_path, save_replay=False, **options
    )
    tuned = RunFolder(tmp_path).load("latest").experiment
    assert run.scores.mean > 20
    assert (tuned.env.backend, tuned.run.teacher) == ("sc2", "none")
    assert RunFolder(tmp_path).closing_evaluation()["learned_from_script"]
    assert resolved(init_from=tmp_path).task.name == "MoveToBeacon"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 48}, "trained with resolution 64, not 48"),
        ({"network": "atari"}, "trained with network polar, not atari"),
        ({"algorithm": "deepq"}, "has a policy, and deepq needs Q-values"),
        ({"init_from": "nowhere"}, "holds no checkpoint"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_with_the_difference(options, message):
    with pytest.raises(UsageError, match=message):
        resolved(**{"map": "DefeatRoaches", "init_from": "pretrained"} | options)


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_a_script_is_an_ordinary_pysc2_agent():
    from pysc2.env import run_loop

    from sc2agents.envs.sc2.env import launch
    from sc2agents.sim.scenarios import load_scenario

    agent = load_agent("scripted", map="DefeatRoaches")
    with launch(load_scenario("DefeatRoaches"), agent.interface_format, agent.step_mul, 0) as env:
        run_loop.run_loop([agent], env, max_frames=60)
    assert agent.reward > 20
