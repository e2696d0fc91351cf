import zlib

import numpy as np
import pytest

from sc2agents import A2C, A2CConfig, Network, make_env
from sc2agents.networks import NETWORKS
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.batches import stack
from tests.helpers import slow_but

pytestmark = pytest.mark.usefixtures("without_xla")
SEED = np.zeros(2, np.int32)
DIGESTS = {
    "polar": 3298039252,
    "polar-routes": 488823002,
    "entity": 2666940761,
    "fullyconv-fast": 2627277375,
    "fullyconv": 127145962,
    "fullyconv-sc2le": 752303594,
    "fullyconv-lstm": 4048618300,
    "atari": 4014302273,
    "mlp": 3452085132,
}


def a2c_and_observation(name, games, network, config=None, **options):
    with make_env(name, games, **options) as env:
        return A2C(env, network, config), env.reset()


class Pointing:
    """Episodes of two steps on a 10 x 8 screen. The second should click where a dot is or was."""

    def __init__(self, network, dot_stays):
        self.learner, self.blank = a2c_and_observation(
            "MoveToBeacon", 16, network, A2CConfig(lr=5e-3), resolution="10x8"
        )
        self.learner.imitation_weight.assign(10)
        self.blank["available"][:] = 1
        self.layout = self.learner.env.interface.actions
        self.dot_stays = dot_stays
        self.random = np.random.default_rng(0)

    def play(self):
        dots = self.random.choice([(1, 6), (8, 2), (6, 1)], 16)
        seen = [self.blank | {"screen": np.zeros_like(self.blank["screen"])} for _ in range(3)]
        for observation in seen[: 1 + self.dot_stays]:
            observation["screen"][range(16), 0, dots[:, 1], dots[:, 0]] = 3
        first = np.tile([[True], [False], [True]], 16)
        inputs = [self.learner.read(observation) for observation in seen]
        actions, extras = zip(
            *(self.learner.act(inputs[t], seen[t], first[t]) for t in (0, 1)), strict=True
        )
        labels = stack([self.layout.rows(16, "Move_screen", screen=dots)] * 2)
        nothing = np.zeros((2, 16), np.float32)
        never = nothing > 0
        played = stack(inputs), first, stack(actions), nothing, first[1:], never, ~never
        extras = stack(extras) | {"next_values": nothing}
        self.learner.update(Rollout(*played, extras, {}, labels, labelled=~never))
        return (actions[1] == labels[1]).all(axis=1).mean()

    def hits_after_training(self):
        hits = []
        while len(hits) < 100 and sum(hits[-5:]) < 4.75:
            hits.append(self.play())
        return np.mean(hits[-5:])


@pytest.mark.parametrize(
    "network", slow_but(["fullyconv-fast"], ["fullyconv-fast", "fullyconv", "atari", "mlp"])
)
def test_every_network_of_pixels_learns_to_click_on_a_dot(network):
    assert Pointing(network, dot_stays=True).hits_after_training() > 0.9


@pytest.mark.slow
def test_only_the_lstm_learns_to_click_where_a_dot_was():
    assert Pointing("fullyconv-lstm", dot_stays=False).hits_after_training() > 0.9
    assert Pointing("mlp", dot_stays=False).hits_after_training() < 0.6


def test_the_lstm_forgets_at_an_episodes_start_and_is_restored_only_if_its_games_go_on():
    a2c, observation = a2c_and_observation("MoveToBeacon", 2, "fullyconv-lstm", resolution=8)

    def act(*first):
        return a2c.act(a2c.read(observation), observation, np.array(first))[1]

    fresh, before_its_games = act(True, True), a2c.state()
    with a2c:
        a2c.start()
        with_its_games = a2c.state()
        assert (act(True, False)["values"] == fresh["values"]).tolist() == [True, False]
        for state, memory in ((with_its_games, fresh["hidden_state"]), (before_its_games, 0)):
            a2c.restore(state)
            np.testing.assert_array_equal(act(False, False)["previous_hidden_state"], memory)
    assert fresh["hidden_state"].any()


@pytest.mark.slow
def test_xla_computes_what_plain_tensorflow_does(monkeypatch):
    results = []
    for use_xla in (False, True):
        monkeypatch.setattr(Network, "use_xla", use_xla)
        a2c, observation = a2c_and_observation("DefeatRoaches", 4, "fullyconv-fast")
        results.append(a2c.policy.most_likely(a2c.read(observation), SEED))
    for name in results[0]:
        np.testing.assert_allclose(results[0][name], results[1][name], atol=1e-4)


@pytest.mark.parametrize(
    "network",
    slow_but(
        ["entity", "fullyconv-fast"],
        sorted(NETWORKS.keys() - {"nature", "sets", "sets-gru", "rnn"}),
    ),
)
def test_stored_weights_keep_their_names_and_shapes(network):
    """Users' checkpoints depend on these. A changed network needs a new name, or a migration."""
    env = make_env("FindAndDefeatZerglings", resolution=16, layers="all")
    weights = A2C(env, network).get_weights()
    described = sorted((name, tuple(weight.shape)) for name, weight in weights.items())
    assert zlib.crc32(str(described).encode()) == DIGESTS[network]
