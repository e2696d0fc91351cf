"""The greedy tests that a team takes while it learns."""

import pytest

import sc2agents
from tests.helpers import assert_same
from tests.teams.toys import duel

pytestmark = pytest.mark.usefixtures("without_xla")


def learned(tmp_path, seed, callbacks, **limits):
    """Returns the weights, and the steps of the tests. An update takes 16 steps."""
    tested = []

    def note(algorithm, metrics):
        tested.extend([algorithm.counters.steps] * ("eval_win_rate" in metrics))
        if algorithm.counters.steps >= 640:
            algorithm.stop()

    env = sc2agents.make_env(duel(tmp_path, extra="[team]"), 4, seed)
    config = sc2agents.TeamPPOConfig(seed=seed, nsteps=4, epochs=1, minibatches=1)
    with sc2agents.IPPO(env, "mlp", config) as team:
        team.learn(callbacks=[*callbacks, note], **limits)
    return team.get_weights(), tested


def test_tests_come_at_twenty_fixed_steps_and_leave_the_training_as_it_was(tmp_path):
    weights, tested = learned(tmp_path, 1, [sc2agents.Evaluation(episodes=2)], timesteps=640)
    assert tested == list(range(32, 641, 32))
    assert_same(weights, learned(tmp_path, 1, [], timesteps=640)[0])


def test_a_run_by_the_clock_is_also_tested_by_its_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(sc2agents.Evaluation, "FIRST_TIMED_TEST", 16)
    _, tested = learned(tmp_path, 2, [sc2agents.Evaluation(episodes=2)], minutes=60)
    assert tested == [16 * n * n for n in range(1, 7)]
