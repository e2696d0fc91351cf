import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.utils.env_checker import check_env
from pysc2.lib.features import FeatureUnit

import sc2agents
from sc2agents import UsageError
from sc2agents.algorithms.collector import RewardScaler
from sc2agents.envs.gym_adapters import as_vec_env
from sc2agents.envs.sc2.env import launch
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.recordings import Recording
from sc2agents.networks import inputs as network_inputs
from sc2agents.networks import polar
from sc2agents.networks.base import inputs_for
from sc2agents.networks.distributions import Greedy, KeepingLogits
from sc2agents.rl.normalization import scaled_rewards
from sc2agents.rl.returns import generalized_advantages, order_rewards, potential_shaping
from sc2agents.scripted.agents import RandomOrders
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.batches import map_arrays
from sc2agents.spec.orders import GROUPS, NEVER_SEEN, POINTS, points_around
from sc2agents.viewing.viewer import page_of
from tests.helpers import ROOT, assert_same, learning, resolved, write_scenario

pytestmark = pytest.mark.usefixtures("without_xla")
SHARDS = "sc2agents/CollectMineralShards-v0"
ATTACK = 2  # Among the verbs of a battle.
BEACON = {"map": "MoveToBeacon", "backend": "sim", "teacher": "none", "num_agents": 32}


def test_credit_is_discounted_by_the_steps_of_the_game():
    """An order of two steps pays 1 and 2, then one of one step pays 4 and leads to a value of 8."""
    by_step, gamma = np.array([[[1, 2]], [[4, 0]]], np.float32), 0.5
    rewards = order_rewards(by_step.sum(axis=2), by_step, gamma)
    values, never = np.zeros((2, 1)), np.zeros((2, 1), bool)
    discounts = gamma ** np.array([[2], [1]])
    returns = generalized_advantages(
        rewards, values, np.array([[0], [8]]), never, never, discounts, 1
    )
    assert returns.tolist() == [[1 + 2 / 2 + 4 / 4 + 8 / 8], [4 + 8 / 2]]
    assert order_rewards(10 * by_step.sum(axis=2), by_step, gamma).tolist() == [[30], [40]]


def random_rollout(length, **options):
    """The rollout, its `Activity`, and the observation before each order. Half of them attack."""
    agent, observations = RandomOrders(0), []

    def act(_inputs, observation, first):
        observations.append(map_arrays(np.copy, observation))
        orders = agent.act(observation, first)
        if options["map"] == "DefeatRoaches":
            enemy = (observation["units"][..., FeatureUnit.alliance] == 4).argmax(axis=1)
            orders[::2] = [[ATTACK, 0, POINTS + row] for row in enemy[::2]]
        return orders, {}

    plain = {"num_agents": 8, "normalize_reward": False, "stagger": False, "eager": True}
    with learning(**BEACON | plain | options) as ppo:
        rollout, activity = ppo.collector.collect(ppo.read, act, length, False)
        return RewardScaler(ppo.config, ppo.statistics)(rollout)[0], activity, observations


def test_a_rollout_counts_the_steps_of_the_game_and_shaping_is_not_in_the_score():
    plain, activity, _ = random_rollout(64, map="DefeatRoaches", gamma=1.0, wound_reward=0.0)
    shaped, same, _ = random_rollout(64, map="DefeatRoaches", gamma=1.0, wound_reward=10.0)
    assert activity.steps == plain.durations.sum() > plain.durations.size
    assert (shaped.rewards != plain.rewards).any()
    assert activity.episodes == same.episodes != []


def test_shaping_pays_the_discounted_change_in_potential_and_takes_it_back_at_the_end():
    """An order of two steps, a truncated step and a terminated one, from a potential of 2 to 8."""
    before, after = np.full(3, 2.0), np.full(3, 8.0)
    terminated, discounts = np.array([False, False, True]), 0.5 ** np.array([2, 1, 1])
    shaping = potential_shaping(before, after, terminated, discounts)
    assert shaping.tolist() == [8 / 4 - 2, 8 / 2 - 2, 0 - 2]


@pytest.mark.parametrize(
    ("options", "potential"),
    [
        ({"map": "DefeatRoaches", "wound_reward": 30.0}, lambda seen: 30 * wounds_of(seen)),
        (
            {"map": "BuildMarines", "worth_reward": 0.5},
            lambda seen: 0.5 * seen["worth"][:, 0],
        ),
    ],
    ids=["wound", "worth"],
)
def test_no_way_to_play_earns_more_shaping_than_another(options, potential):
    """From any step to its episode's end, the discounted shaping is minus that step's potential."""
    options = options | {"step_mul": 64, "gamma": 0.9, "clip_reward": True}
    shaped, _, observations = random_rollout(64, **options)
    plain = random_rollout(64, **options | {"wound_reward": 0.0, "worth_reward": 0.0})[0]
    shaping, potentials = shaped.rewards - plain.rewards, np.array([*map(potential, observations)])
    assert potentials[shaped.terminated].max() > 1
    for env, ends in enumerate(shaped.terminated.T):
        rest = 0.0
        for time in range(np.flatnonzero(ends)[0], -1, -1):
            rest = shaping[time, env] + 0.9 ** shaped.durations[time, env] * rest
            assert rest == pytest.approx(-potentials[time, env], rel=1e-4, abs=1e-3)


def wounds_of(observation):
    units = observation["units"]
    wounds = 1 - units[..., FeatureUnit.health_ratio] / 255
    return (wounds * (units[..., FeatureUnit.alliance] == 4)).sum(axis=1)


def test_normalising_clips_a_reward_and_never_the_shaping():
    sums = np.array([2.0, 0.0, 8.0])  # Of the returns -2 and 2, whose deviation is 2.
    assert scaled_rewards(np.float32(100), sums, np.float32(-60)) == 10 - 30


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"teacher": "none"}, ("ppo", "polar", "orders")),
        ({"map": ROOT / "maps" / "maze.toml"}, ("ppo", "polar", "orders")),
        ({"actions": "orders"}, ("ppo", "polar", "orders")),
        ({"actions": "orders", "algorithm": "a2c"}, ("a2c", "polar", "orders")),
        ({"network": "polar", "algorithm": "deepq"}, ("deepq", "polar", "functions")),
        ({}, ("ppo", "entity", "functions")),
        ({"teacher": "none", "network": "entity"}, ("ppo", "entity", "functions")),
        ({"teacher": "none", "algorithm": "ppo"}, ("ppo", "fullyconv-fast", "functions")),
        ({"teacher": "none", "layers": "all"}, ("a2c", "fullyconv-fast", "functions")),
    ],
)
def test_which_learner_a_command_gets(options, chosen):
    experiment = resolved(backend="sim", **options)
    assert (experiment.run.algorithm, experiment.run.network, experiment.env.actions) == chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "deepq"}, "ranks functions, not orders"),
        ({"ar": False}, "Leave out --noar"),
        ({"teacher": "pysc2.agents.scripted_agent.MoveToBeacon"}, "teaches in functions"),
    ],
)
def test_what_cannot_give_orders_says_so(options, message):
    with pytest.raises(UsageError, match=message):
        learning(**BEACON | options, actions="orders")


def test_the_segments_and_their_gradients_are_tensorflows():
    random = np.random.default_rng(0)
    values = tf.constant(random.random((40, 3), np.float32))
    games = np.sort(random.integers(5, size=40)).astype(np.int32)
    bins = random.integers(5, size=40).astype(np.int32)
    cells = np.where(bins < 4, bins * 7 + games, -1)
    for ours, theirs in [
        (
            lambda: polar.segment_sums(values, games, 7),
            lambda: tf.math.unsorted_segment_sum(values, games, 7),
        ),
        (
            lambda: polar.segment_maxima(values, games, 7),
            lambda: tf.nn.relu(tf.math.unsorted_segment_max(values, games, 7)),
        ),
        (lambda: polar.segment_spread(values, games), lambda: tf.gather(values, games)),
        (
            lambda: polar.binned_sums(values, bins, games, (4, 7)),
            lambda: tf.math.unsorted_segment_sum(values, cells, 28),
        ),
    ]:
        results = []
        for function in (ours, theirs):
            with tf.GradientTape() as tape:
                tape.watch(values)
                loss = tf.reduce_sum(tf.sin(output := function()))
            results.append((output, tf.convert_to_tensor(tape.gradient(loss, values))))
        for mine, expected in zip(*results, strict=True):
            np.testing.assert_allclose(mine, expected, atol=1e-5)


def test_the_network_and_the_game_mean_the_same_points():
    origins = np.random.default_rng(0).uniform(-9, 4, (20, 2)).astype(np.float32)
    field = np.tile(np.float32([[-11, -11], [11, 5]]), (20, 1, 1))
    np.testing.assert_allclose(
        network_inputs.points_around(origins, field), points_around(origins, field), atol=1e-4
    )


def test_the_network_is_indifferent_to_the_order_of_the_rows():
    with learning(
        **BEACON | {"map": "DefeatZerglingsAndBanelings", "num_agents": 1}, eager=True
    ) as ppo:
        seen, agent = ppo.env.reset(), RandomOrders(0)
        for _ in range(6):
            seen = ppo.env.step(agent.act(seen, None)).observation
    random = np.random.default_rng(0)
    for weight in ppo.weights:  # The heads start near 0, where no difference would show.
        weight.assign(weight + random.normal(0, 0.1, weight.shape))
    count = np.count_nonzero(seen["units"][0, :, FeatureUnit.alliance])
    rows = np.r_[random.permutation(count), count : seen["units"].shape[1]]
    who, where = np.r_[:GROUPS, GROUPS + rows], np.r_[:POINTS, POINTS + rows]
    shuffled = seen | {"units": seen["units"][:, rows], "places": seen["places"][:, who]}
    shuffled |= {
        "legal_who": seen["legal_who"][..., who],
        "legal_where": seen["legal_where"][..., where],
    }
    results = []
    for observation in (seen, shuffled):
        noting, inputs = KeepingLogits(Greedy()), inputs_for(ppo.network, observation)
        inputs["legal_what"] = np.array([np.arange(3) == ATTACK])
        inputs["legal_who"][..., :GROUPS] = 0
        values = ppo.policy.act(map_arrays(tf.constant, inputs), noting)["values"]
        results.append((values, *(noting.logits[head][0].numpy() for head in ("who", "where"))))
    (value, whos, wheres), after = results
    for logits in (whos, wheres[POINTS:]):
        assert np.ptp(logits[np.isfinite(logits)]) > 0.01
    for ours, theirs in zip((value, whos[who], wheres[where]), after, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        *({"network": "polar", "algorithm": name} for name in ("a2c", "acktr", "a3c", "impala")),
        {"network": "polar", "actions": "functions"},
        {"network": "fullyconv-fast", "actions": "orders", "algorithm": "ppo"},
        {"teacher": "script", "actions": "orders"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_it_learns_in_other_company_too(options):
    with learning(**BEACON | options) as algorithm:
        # IMPALA has a lower rate.
        algorithm.learn(200_000 if options.get("algorithm") == "impala" else 60_000)
        with algorithm.env.for_evaluation(8, 0, 2) as env:
            assert play_episodes(algorithm.agent(), env, 8, "").mean > 18


@pytest.fixture(scope="module")
def run_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    options = {"timesteps": 32_000, "minibatches": 4, "episodes": 4, "log": "stdout", "seed": 1}
    options |= {"num_shards": 1}
    run = sc2agents.train(**BEACON | options, run_dir=folder / "run", replay_dir=folder / "replays")
    assert run.scores.mean > 22
    return run.run_dir


def test_a_run_learns_records_and_plays_in_gymnasium_and_pysc2(run_dir, protocol_server):
    recording = Recording.load(next(run_dir.parent.glob("replays/*.sc2rec")))
    assert (len(recording), recording.choices) == (241, ["wait", "move"])
    assert '"order":"move army, target Beacon","call":"Move_screen' in page_of([recording])
    assert recording.parts == ["what", "who", "where"]
    assert (recording.arrays["chances"][:, 0, None] == recording.arrays["weights"]).any(1).all()

    agent = sc2agents.load_agent(run_dir, greedy=True)
    env = gymnasium.make("sc2agents/MoveToBeacon-v0", **agent.env_options)
    (seen, _), done = env.reset(seed=4), False
    while not done:
        seen, _, done, _, info = env.step(agent.predict(seen)[0])
    with launch(load_scenario("MoveToBeacon"), agent.interface_format, agent.step_mul, 4) as game:
        (step,) = game.reset()
        while not step.last():
            (step,) = game.step([agent.step(step)])
    assert step.observation["score_cumulative"][0] == info["map_score"] > 18


@pytest.mark.slow
def test_a_resumed_run_goes_on_exactly():
    options = BEACON | {"map": "FindAndDefeatZerglings", "num_agents": 8, "nsteps": 8}
    with learning(**options) as whole, learning(**options, seed=2) as resumed:
        whole.iterate()
        assert resumed.restore(whole.state())
        whole.iterate(), resumed.iterate()
        assert_same(whole.get_weights(), resumed.get_weights())


def test_gymnasium_takes_the_env_and_its_masks_allow_every_legal_order():
    env = gymnasium.make(SHARDS, actions="orders").unwrapped
    check_env(env)
    env.reset(seed=0)
    what, who, where = np.split(env.action_masks(), env.action_space.nvec.cumsum()[:-1])
    assert (what.sum(), who.sum(), where.sum()) == (2, 4, POINTS + 20)
    *_, info = env.step([1, 0, 0])
    assert (info["steps"], len(info["step_rewards"])) == (2, 2)


def test_a_snapshot_holds_what_orders_remember_and_threads_change_nothing():
    envs = [
        gymnasium.make_vec(
            "sc2agents/FindAndDefeatZerglings-v0", 4, actions="orders", threads=count
        )
        for count in (1, 2)
    ]
    seen, agent = envs[0].reset(seed=0)[0], RandomOrders(0)
    for _ in range(20):
        seen = envs[0].step(agent.act(seen, None))[0]
    assert (seen["unseen_for"] % NEVER_SEEN).any()  # Only what orders remember can tell that.
    assert_same(seen, envs[1].restore(envs[0].snapshot()))
    orders = agent.act(seen, None)
    assert_same(*(env.step(orders)[0] for env in envs))


@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_durations_reach_a_learner_through_gymnasiums_vector_envs(kind, mode):
    modes = {"autoreset_mode": mode}
    modes = {"vector_kwargs": modes} if kind == "sync" else modes
    env = as_vec_env(
        gymnasium.make_vec(SHARDS, 2, kind, actions="orders", step_mul=200, **modes), 0
    )
    seen, agent, durations = env.reset(), RandomOrders(0), []
    for _ in range(10):
        seen, _, done, info = env.step(agent.act(seen, None))
        durations.append(info.durations[0])
        if done[0]:
            break
    assert (done[0], sum(durations), max(durations)) == (True, 10, 2)


def test_polar_goes_on_in_a_scenario_with_more_units(tmp_path):
    crowded = write_scenario(tmp_path, "CollectMineralShards", "[units]\nshards = 60")
    few, many = (
        sc2agents.make_env(name, 2, backend="sim", actions="orders")
        for name in ("CollectMineralShards", crowded)
    )
    with sc2agents.PPO(few, "polar", sc2agents.PPOConfig(eager=True, nsteps=2)) as ppo:
        ppo.set_env(many)
        assert np.isfinite(ppo.iterate()["policy_loss"])
