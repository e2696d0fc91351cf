import numpy as np
import pytest
import tensorflow as tf
from pysc2.lib.features import FeatureUnit

from sc2agents.networks.distributions import Axis, Mixture
from sc2agents.networks.entity import entity_inputs
from sc2agents.networks.entity_features import UNIT_FEATURES
from sc2agents.scripted import make_expert
from sc2agents.spec.minigames import MARINE, ROACH
from tests.helpers import MAPS, assert_same, first_observation, open_map


def mixture(rows=1):
    """On 5 x 4 pixels: half on (3, 1), a quarter around a place off the image, a quarter free."""

    def each(*values):
        return tf.constant([values] * rows, tf.float32)

    x, y = Axis(each(3, -1), each(0, 0, 0, 0, 1)), Axis(each(1, 1.5), each(0.5, 0, 0, 0.5))
    return Mixture(each(0.5, 0.25, 0.25), each(0.02, 1), x, y)


def test_a_mixtures_probabilities_by_hand():
    chances = np.exp(mixture().logits()).reshape(4, 5)
    sigmoid = lambda value: 1 / (1 + np.exp(-value))  # noqa: E731
    assert chances.sum() == pytest.approx(1)
    assert chances[0, 0] == pytest.approx(0.25 * sigmoid(1.5) * sigmoid(-1))  # Both tails.
    assert chances[1, 3] == pytest.approx(
        0.5 + 0.25 * (sigmoid(4.5) - sigmoid(3.5)) * (0.5 - sigmoid(-1))
    )
    assert chances[3, 4] == pytest.approx(0.125 + 0.25 * sigmoid(-4.5) * sigmoid(-1))
    y, x = np.divmod(np.arange(20, dtype=np.int32), 5)
    np.testing.assert_allclose(np.exp(mixture(20).log_prob(x, y)), chances.ravel(), rtol=1e-4)


def test_a_mixture_is_drawn_by_its_probabilities():
    uniform = np.random.default_rng(0).random((40_000, 3), np.float32)
    shares = np.bincount(mixture(40_000).sample(uniform), minlength=20) / 40_000
    np.testing.assert_allclose(shares, np.exp(mixture().logits()[0]), atol=0.008)


@pytest.mark.parametrize("name", MAPS)
def test_the_inputs_ignore_the_order_of_units(name):
    env, interface = open_map(name, range(4))
    expert = make_expert(name, interface)
    observation = env.reset()
    random = np.random.default_rng(0)
    for _ in range(60):
        observation = env.step(expert.act(observation, None)).observation
        shuffled = observation["units"].copy()
        for units in shuffled:
            random.shuffle(units[: np.count_nonzero(units[:, 0])])
        inputs = entity_inputs(observation, interface)
        assert_same(inputs, entity_inputs(observation | {"units": shuffled}, interface))
        assert all(np.abs(array).max() < 10 for array in inputs.values())


def test_kinds_share_the_rows_and_those_nearest_to_a_foe_come_first():
    observation, interface = first_observation("DefeatRoaches")
    units = observation["units"]
    units[:] = 0
    columns = [FeatureUnit.unit_type, FeatureUnit.alliance, FeatureUnit.x, FeatureUnit.y]
    units[0, :31, columns] = np.transpose(
        [*((MARINE, 1, x, 8) for x in range(30)), (ROACH, 4, 31, 8)]
    )
    rows = entity_inputs(observation, interface)["units"].view(UNIT_FEATURES)[0, :, 0]
    assert ((rows["x"] + 1) * 16 - 0.5).round().tolist() == [29, 31, *range(28, 6, -1)]
    assert rows["rival"][0].tolist()[:3] == (-1, 0, 0.25)  # Two pixels are 1.5 world units.
