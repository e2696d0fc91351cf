import math

import numpy as np
import pytest
import tensorflow as tf

from sc2agents import A2C, A2CConfig, DeepQ, DeepQConfig, make_env
from sc2agents.networks import distributions
from sc2agents.networks.distributions import Given, Sampling
from sc2agents.networks.heads import POINT_ENTROPY
from sc2agents.networks.q_heads import NO_CHOICE, FourWays, FunctionsAndPixels
from sc2agents.spec.actions import Argument
from tests.helpers import first_observation, open_map, slow_but

pytestmark = pytest.mark.usefixtures("without_xla")
SEED = np.array([1, 2], np.int32)


def shards_policy(games, autoregressive=True, epsilon=0.0, **options):
    with make_env("CollectMineralShards", games, resolution="12x8", **options) as env:
        policy = A2C(env, "fullyconv-fast", A2CConfig(ar=autoregressive, epsilon=epsilon)).policy
        return policy, env.reset(), env.interface.actions


def follow(policy, observation, actions):
    inputs = policy.network.read(observation)
    return policy.decide(policy.network.encode(inputs), inputs, Given(actions))


def scramble(network):
    random = np.random.default_rng(0)
    for weight in network.weights:
        weight.assign_add(random.normal(0, 0.02, weight.shape).astype(np.float32))


@pytest.mark.parametrize("functions", slow_but(["map"], ["map", "all"]))
def test_an_unavailable_function_is_never_drawn_however_much_it_is_favoured(functions):
    policy, observation, _ = shards_policy(300, epsilon=0.5, functions=functions)
    available = observation["available"][0]
    policy.network.named_variables["function_logits/bias"].assign(
        1e6 * (1 - available.astype("float32"))
    )
    for decide in (policy.sample, policy.explore):
        drawn = decide(policy.network.read(observation), SEED)["actions"][:, 0]
        assert set(drawn) == set(np.flatnonzero(available))


def test_a_new_policy_is_even_over_what_each_function_uses():
    policy, observation, layout = shards_policy(2)
    actions = np.concatenate(
        [layout.rows(1, "no_op", screen=(5, 5)), layout.rows(1, "select_point")]
    )
    decision = follow(policy, observation, actions)
    functions, acts, pixels = math.log(3), math.log(4), math.log(12 * 8)
    assert decision.log_prob.numpy() == pytest.approx(
        [-functions, -functions - acts - pixels], abs=0.2
    )
    entropies = [functions, functions + acts + POINT_ENTROPY * pixels]
    assert decision.entropy.numpy() == pytest.approx(entropies, abs=0.02)


def test_unused_arguments_get_no_gradient():
    policy, observation, layout = shards_policy(2)
    with tf.GradientTape() as tape:
        decision = follow(policy, observation, layout.rows(2, "select_army", screen=(3, 4)))
        loss = decision.log_prob + decision.entropy
    sources = {name: weight.value for name, weight in policy.network.named_variables.items()}
    gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
    moved = {name.split("/")[0] for name, gradient in gradients.items() if np.any(gradient)}
    assert {name for name in moved if name.endswith("logits")} == {
        "function_logits",
        "select_add_logits",
    }


@pytest.mark.slow
@pytest.mark.parametrize("autoregressive", [True, False])
def test_a_click_depends_on_earlier_arguments_unless_the_heads_are_independent(autoregressive):
    policy, observation, layout = shards_policy(1, autoregressive)
    scramble(policy.network)

    def log_odds(act):
        rows = [layout.rows(1, "select_point", select_point_act=act, screen=(x, 2)) for x in (1, 9)]
        first, second = (follow(policy, observation, row).log_prob[0] for row in rows)
        return float(first - second)

    assert (abs(log_odds(0) - log_odds(1)) > 1e-4) == autoregressive


def test_points_are_drawn_by_their_probabilities_with_x_along_a_row():
    probabilities = np.array([[0.1, 0.2, 0.3], [0.4, 0.0, 0.0]], np.float32)
    logits = tf.tile(tf.math.log(probabilities.reshape(1, -1)), [20_000, 1])
    head = Argument("screen", 0, (3, 2))
    drawn = Sampling(SEED).index(logits, head)
    assert np.bincount(drawn, minlength=6) / 20_000 == pytest.approx(
        probabilities.ravel(), abs=0.01
    )
    clicked = distributions.categorical(logits[:1], head, Given(np.array([[2, 0]], np.int32)))
    assert float(clicked.log_prob[0]) == pytest.approx(math.log(0.3))


def test_the_barrier_still_pulls_where_the_entropy_no_longer_does():
    logits, clicked = tf.constant([[60.0, 0, 0, 0]]), Given(np.zeros((1, 2), np.int32))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        decision = distributions.point(logits, Argument("screen", 0, (2, 2)), clicked)
    assert float(decision.barrier[0]) == 45
    assert tape.gradient(decision.barrier, logits)[0].numpy().tolist() == [0.75, *[-0.25] * 3]
    assert np.abs(tape.gradient(decision.entropy, logits)).max() < 1e-20


def test_exploration_is_part_of_the_probability():
    logits = tf.constant([[math.log(9), 0, -np.inf]])
    mixed = tf.nn.softmax(distributions.with_exploration(logits, 0.2))[0].numpy()
    assert mixed == pytest.approx([0.8 * 0.9 + 0.1, 0.8 * 0.1 + 0.1, 0])


def test_the_gaussian_head_by_hand():
    means, log_deviations = tf.constant([[1.0, 0]]), tf.math.log([[2.0, 1]])
    decision = distributions.gaussian(means, log_deviations, Given(tf.constant([[5.0, 0]])))
    assert float(decision.log_prob[0]) == pytest.approx(-2 - math.log(2) - math.log(2 * math.pi))
    assert float(decision.entropy[0]) == pytest.approx(math.log(2) + math.log(2 * math.pi * math.e))


@pytest.mark.slow
@pytest.mark.parametrize("dueling", [True, False])
def test_q_values_cover_each_function_and_pixel_and_every_weight_gets_a_gradient(dueling):
    with make_env("FindAndDefeatZerglings", 1, resolution="12x8") as env:
        network = DeepQ(env, "fullyconv-fast", DeepQConfig(dueling=dueling)).online
        observation, choices = env.reset(), network.action_set
    scramble(network.network)
    everything = np.arange(2 + 4 * 12 * 8)
    actions = choices.actions(everything, observation)
    np.testing.assert_array_equal(choices.choices(actions), everything)
    observation["available"][:] = [1, 0, 1, 1, 0, 1]
    inputs = network.read(observation)
    offered = observation["available"][0, actions[:, 0]] > 0
    np.testing.assert_array_equal(np.isfinite(network.q_values(inputs)[0]), offered)
    assert offered[
        [choices.sample(inputs, 1, np.random.default_rng(seed)) for seed in range(50)]
    ].all()
    observation["available"][:] = 1
    with tf.GradientTape() as tape:
        loss = network.q_values(network.read(observation)) ** 2
    gradients = tape.gradient(loss, [weight.value for weight in network.network.weights])
    assert all(np.any(gradient) for gradient in gradients)


def test_an_action_that_no_q_value_stands_for_is_no_choice():
    interface = first_observation("BuildMarines")[1]
    layout, choices = interface.actions, FunctionsAndPixels(interface)
    plain = layout.rows(1, "select_point", screen=(3, 4))
    of_all_that_kind = layout.rows(1, "select_point", screen=(3, 4), select_point_act=2)
    np.testing.assert_array_equal(choices.actions(choices.choices(plain), None), plain)
    assert choices.choices(of_all_that_kind).tolist() == [NO_CHOICE]


@pytest.mark.parametrize(
    ("choice", "direction"), list(enumerate([(0, -1), (0, 1), (-1, 0), (1, 0)]))
)
def test_four_ways_selects_the_army_then_moves_it_and_keeps_it_in_the_middle(choice, direction):
    env, interface = open_map("MoveToBeacon", range(16), resolution=64)
    ways, observation, places = FourWays(interface), env.reset(), []
    for _ in range(3):
        observation = env.step(ways.actions(np.full(16, choice), observation)).observation
        places.append(
            [np.argwhere(game[1]).mean(0)[::-1] for game in observation["screen"] if game[1].any()]
        )
    assert np.median(np.subtract(places[2], places[1]), axis=0) == pytest.approx(
        3 * np.array(direction), abs=1
    )
    for relations, selected in ways.view(observation)["screen"]:
        assert np.argwhere(selected).mean(axis=0) == pytest.approx([32, 32], abs=1)
        assert (relations == 3).any()  # The beacon stays in view.
