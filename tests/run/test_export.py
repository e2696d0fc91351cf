"""`export`: ONNX Runtime has to choose as TensorFlow does."""

from functools import partial

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from sc2agents import (
    PPO,
    Encoding,
    Network,
    OnnxAgent,
    PPOConfig,
    UsageError,
    evaluate,
    export,
    make_env,
)
from sc2agents.algorithms.state import Counters, State
from sc2agents.cli.main import main
from sc2agents.compat.onnx_conversion import to_onnx
from sc2agents.run.checkpoint import Checkpoint
from sc2agents.run.resolve import resolve
from tests.helpers import slow_but

pytestmark = pytest.mark.usefixtures("without_xla")
QUICK_BEACON = {"map": "MoveToBeacon", "resolution": 16, "step_mul": 32, "algorithm": "ppo"}
CASES = {
    "recurrent team": {"map": "3m", "algorithm": "qmix", "network": "sets-gru"},
    "pixels": QUICK_BEACON | {"network": "fullyconv-fast"},
    "polar": {"map": "DefeatRoaches", "init_from": "pretrained"},
    "healers": {"map": "MMM"},
    "talking": {"map": "3m", "network": "examples.own_communication.CommNet"},
    "own mixer": {"map": "3m", "algorithm": "examples.own_mixer.QPLEX", "network": "rnn"},
    "own Keras": QUICK_BEACON | {"network": "examples.own_network.MyNetwork"},
    "recurrent pixels": QUICK_BEACON | {"network": "fullyconv-lstm", "map": "CollectMineralShards"},
    "entity": QUICK_BEACON | {"network": "entity"},
    "polar clicks": QUICK_BEACON | {"network": "polar"},
    "polar in fog": {"map": "FindAndDefeatZerglings", "actions": "orders", "network": "polar"},
    "deepq": QUICK_BEACON | {"algorithm": "deepq"},
    "four ways": QUICK_BEACON | {"algorithm": "deepq-4way"},
    "impala": {"env": "CartPole-v1", "algorithm": "impala"},
    "continuous": {"env": "Pendulum-v1", "algorithm": "ppo", "normalize_obs": True},
}


@pytest.fixture(autouse=True)
def _quicker(monkeypatch):
    """Or tf2onnx copies the graph before each of its optimisers, which is half of its time."""
    monkeypatch.setenv("TF2ONNX_CATCH_ERRORS", "FALSE")


def saved(path, **options):
    """Saves a checkpoint. Random weights are made so large that the actions vary."""
    experiment, start, _ = resolve({"seed": 1} | options)
    algorithm = experiment.make_player(experiment.make_env().interface, "auto")
    random = np.random.default_rng(0)
    for weight in algorithm.weights:
        weight.assign_add(random.normal(0, 0.1, weight.shape).astype(np.float32))
    if (bias := algorithm.network.named_variables.get("function_logits/bias")) is not None:
        bias.assign_add(-100.0 * (np.arange(bias.shape[0]) == 0))  # Or it may only ever wait.
    if start:
        algorithm.set_weights(start.state.weights)
    state = State(algorithm.get_weights(), Counters())
    Checkpoint(experiment, algorithm.env.interface, "simulator", state).save(path)
    return algorithm


def assert_same_actions(algorithm, exported, num_envs=3, episodes=4):
    original, chosen = algorithm.agent(greedy=True), set()
    with algorithm.env.but(num_envs=num_envs, stagger=False, vec_env="dummy") as env:
        observation, first, finished = env.reset(), np.ones(num_envs, bool), 0
        while finished < episodes:
            actions = original.act(observation, first)
            np.testing.assert_allclose(exported.act(observation, first), actions, atol=1e-4)
            chosen |= set(map(tuple, actions.tolist()))
            observation, _, first, _ = env.step(actions)
            finished += first.sum()
    assert len(chosen) > 1


@pytest.mark.parametrize("case", slow_but({"healers", "polar"}, CASES))
def test_onnx_runtime_picks_the_same_actions_over_whole_episodes(case, tmp_path, monkeypatch):
    monkeypatch.setattr("sc2agents.run.export._CHECKED_STEPS", 0)
    algorithm = saved(tmp_path / "best.npz", **CASES[case])
    export(tmp_path / "best.npz", tmp_path / "policy.onnx", num_envs=2)
    assert_same_actions(algorithm, OnnxAgent(tmp_path / "policy.onnx"))


def test_a_pretrained_team_plays_from_its_file_alone(tmp_path, capsys):
    path = str(tmp_path / "team.onnx")
    assert main(["export", "--checkpoint", "Pretrained", "--map", "3m", "--to", path]) == 0
    assert "in 200 of 200 steps" in capsys.readouterr().out
    inputs = {each.name: each.shape for each in onnxruntime.InferenceSession(path).get_inputs()}
    assert inputs == {
        "observation": [1, 3, 30],
        "available": [1, 3, 9],
        "recent_actions": [1, 3, 4],
    }
    scores = [evaluate(map="3m", agent=agent, episodes=2) for agent in (path, "pretrained")]
    assert scores[0] == scores[1]
    for message, name in {"other units than 8m": "8m", "trained on 3m": "MoveToBeacon"}.items():
        with pytest.raises(UsageError, match=message):
            evaluate(map=name, agent=path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CollectMineralShards", "MoveToBeacon"])
def test_a_pretrained_agent_scores_the_same_from_its_file(name, tmp_path):
    export("pretrained", path := tmp_path / "policy.onnx", map=name)
    original = evaluate(map=name, agent="pretrained", greedy=True, episodes=2)
    assert evaluate(map=name, agent=path, episodes=2) == original


def test_the_operations_that_tf2onnx_gets_wrong_by_hand():
    def function(inputs):
        values, ids = inputs["values"], inputs["ids"]
        return {
            "one_hot": tf.one_hot(ids, 2, axis=0),
            "sums": tf.math.unsorted_segment_sum(values, ids, 3),
            "maxima": tf.math.segment_max(values, ids + 1),
            "masked": tf.where(ids > 0, values, values * np.inf),
        }

    inputs = {"values": np.array([-1, -2, -4], np.float32), "ids": np.array([-1, 1, 1], np.int32)}
    specs = {name: tf.TensorSpec.from_tensor(tf.constant(inputs[name]), name) for name in inputs}
    model = to_onnx(tf.function(function, autograph=False), [specs]).SerializeToString()
    results = onnxruntime.InferenceSession(model).run(
        ["one_hot", "sums", "maxima", "masked"], inputs
    )
    assert [each.tolist() for each in results] == [
        [[0, 0, 0], [0, 1, 1]],
        [0, -6, 0],
        [-1, 0, -2],
        [-np.inf, -2, -4],
    ]


class Layered(Network):
    memory_shape = (8,)

    def __init__(self, interface, activation):
        super().__init__(interface)
        layers = keras.layers
        self.embed = keras.Sequential(
            [layers.Dense(16, activation), layers.BatchNormalization(), layers.Dropout(0.5)]
        )
        self.attention, self.cell = layers.MultiHeadAttention(2, 4), layers.GRUCell(8)

    def call(self, inputs):
        tokens = keras.ops.reshape(self.embed(inputs["observation"]), (-1, 2, 8))
        features = keras.ops.mean(self.attention(tokens, tokens), axis=1)
        outputs, memory = self.unroll(self.cell, features, inputs)
        return Encoding(outputs, memory=memory)


@pytest.mark.slow
def test_an_algorithm_with_keras_usual_layers_exports_as_it_stands(tmp_path):
    maker = partial(Layered, activation="gelu")
    ppo = PPO(make_env("Pendulum-v1", 2), maker, PPOConfig(minibatches=1))
    exported = export(ppo, tmp_path / "policy.onnx")
    assert exported.same_steps == exported.steps == 200
    assert_same_actions(ppo, OnnxAgent(exported.path, maker), episodes=1)


class Noisy(Network):
    def call(self, inputs):
        return tf.random.normal([inputs["observation"].shape[0], 8])


class Exotic(Network):
    def call(self, inputs):
        return tf.math.digamma(inputs["observation"] + 9)


@pytest.mark.parametrize(
    ("network", "message"), [("Noisy", "so nothing was written"), ("Exotic", "Digamma")]
)
def test_a_network_that_would_play_otherwise_is_not_written(network, message, tmp_path):
    saved(tmp_path / "best.npz", env="CartPole-v1", network=f"{__name__}.{network}")
    with pytest.raises(UsageError, match=message):
        export(tmp_path, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()


def test_bad_input_is_named(tmp_path, capsys, monkeypatch):
    for message, line in {
        "Say what to export": "--to a.onnx",
        "to must end in .onnx": "--checkpoint pretrained --to a.pb",
        "with --map": "--checkpoint pretrained --to a.onnx",
        "holds no checkpoint": "--checkpoint nowhere --to a.onnx",
        "Unknown checkpoint 'last'": "--run_dir . --checkpoint last --to a.onnx",
    }.items():
        assert main(["export", *line.split()]) == 2
        assert message in capsys.readouterr().err
    (tmp_path / "notes.onnx").write_text("no model")
    with pytest.raises(UsageError, match="was not written by export"):
        OnnxAgent(tmp_path / "notes.onnx")
    monkeypatch.setattr("sc2agents.run.export.find_spec", lambda name: name != "tf2onnx")
    with pytest.raises(UsageError, match=r"needs tf2onnx.*\[onnx\]"):
        export("pretrained", "a.onnx", map="3m")
