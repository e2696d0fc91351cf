import zlib

import numpy as np
import pytest

from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import A2CSettings
from sc2agents.networks import NETWORKS
from sc2agents.networks.model import Model
from sc2agents.networks.policy import Policy
from sc2agents.spec.batches import stack
from tests.helpers import first_observation

pytestmark = pytest.mark.usefixtures("without_xla")
SEED = np.zeros(2, np.int32)
FOR_MAPS = [name for name, network in NETWORKS.items() if "maps" in network.reads]
DIGESTS = {
    "entity": 2666940761,
    "fullyconv-fast": 2627277375,
    "fullyconv": 127145962,
    "fullyconv-lstm": 4048618300,
    "atari": 4014302273,
    "mlp": 3452085132,
}


class Pointing:
    """Episodes of two steps on a 10 x 8 screen. The second should click where a dot is or was."""

    def __init__(self, network, dot_stays):
        self.blank, interface = first_observation("MoveToBeacon", 16, resolution="10x8")
        self.blank["available"][:] = 1
        self.layout = interface.actions
        self.dot_stays = dot_stays
        self.random = np.random.default_rng(0)
        settings = A2CSettings(lr=5e-3, lr_decay="none", imitation_weight=10)
        self.learner = A2C(Model(interface, network, 0), settings, self.random)

    def play(self):
        dots = self.random.choice([(1, 6), (8, 2), (6, 1)], 16)
        seen = [self.blank | {"screen": np.zeros_like(self.blank["screen"])} for _ in range(3)]
        for observation in seen[: 1 + self.dot_stays]:
            observation["screen"][range(16), 0, dots[:, 1], dots[:, 0]] = 3
        first = np.tile([[True], [False], [True]], 16)
        inputs = [self.learner.inputs(observation) for observation in seen]
        actions, notes = zip(
            *(self.learner.act(inputs[t], seen[t], first[t], 0) for t in (0, 1)), strict=True
        )
        labels = stack([self.layout.rows(16, "Move_screen", screen=dots)] * 2)
        nothing = np.zeros((2, 16), np.float32)
        rollout = Rollout(
            stack(inputs),
            first,
            stack(actions),
            labels,
            nothing,
            first[1:],
            nothing > 0,
            {},
            stack(notes),
            0,
        )
        self.learner.update(rollout, 0)
        return (actions[1] == labels[1]).all(axis=1).mean()

    def hits_after_training(self):
        hits = []
        while len(hits) < 100 and sum(hits[-5:]) < 4.75:
            hits.append(self.play())
        return np.mean(hits[-5:])


@pytest.mark.parametrize(
    "network", [name for name in FOR_MAPS if name not in ("entity", "fullyconv-lstm")]
)
def test_every_network_of_pixels_learns_to_click_on_a_dot(network):
    assert Pointing(network, dot_stays=True).hits_after_training() > 0.9


def test_only_the_lstm_learns_to_click_where_a_dot_was():
    assert Pointing("fullyconv-lstm", dot_stays=False).hits_after_training() > 0.9
    assert Pointing("mlp", dot_stays=False).hits_after_training() < 0.6


def test_the_lstm_forgets_at_an_episodes_start():
    observation, interface = first_observation("MoveToBeacon", 2, resolution=8)
    policy = Policy(Model(interface, "fullyconv-lstm", 0), autoregressive=True)
    model, first = policy.model, np.array([True, False])
    fresh = policy.sample(model.with_memory(model.inputs(observation), first, None), SEED)
    later = policy.sample(
        model.with_memory(model.inputs(observation), first, fresh["memory"]), SEED
    )
    assert (later["values"] == fresh["values"]).tolist() == [True, False]


def test_the_lstms_memory_is_restored_only_if_its_games_go_on():
    pointing = Pointing("fullyconv-lstm", dot_stays=True)
    learner, seen = pointing.learner, pointing.blank
    step = learner.inputs(seen), seen, np.zeros(16, bool), 0
    learner.act(*step)
    state = learner.state()
    for games_go_on in (True, False):
        learner.restore(state, games_go_on)
        np.testing.assert_array_equal(
            learner.act(*step)[1]["memory_before"], state["memory"] * games_go_on
        )
    assert state["memory"].any()


def test_xla_computes_what_plain_tensorflow_does(monkeypatch):
    observation, interface = first_observation("DefeatRoaches", 4)
    results = []
    for uses_xla in (False, True):
        monkeypatch.setattr(Model, "uses_xla", uses_xla)
        policy = Policy(Model(interface, "fullyconv-fast", 0), autoregressive=True)
        results.append(policy.most_likely(policy.model.inputs(observation), SEED))
    for name in results[0]:
        np.testing.assert_allclose(results[0][name], results[1][name], atol=1e-4)


@pytest.mark.parametrize("network", FOR_MAPS)
def test_stored_weights_keep_their_names_and_shapes(network):
    """Users' checkpoints depend on these. A changed network needs a new name, or a migration."""
    _, interface = first_observation("FindAndDefeatZerglings", resolution=16, layers="all")
    weights = Policy(Model(interface, network, 0), autoregressive=True).model.weights
    described = sorted((name, tuple(weight.shape)) for name, weight in weights.items())
    assert zlib.crc32(str(described).encode()) == DIGESTS[network]
