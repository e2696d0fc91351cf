"""What a researcher builds on, through public names alone."""

import ast
import json
import sys

import gymnasium
import keras
import numpy as np
import pytest
import tensorflow as tf

import sc2agents
from examples import own_algorithm, own_callback, own_network
from sc2agents import UsageError, evaluate, make_env, train
from sc2agents.cli.main import main
from tests.helpers import MAPS, ROOT, assert_same, probe, read_csv

pytestmark = pytest.mark.usefixtures("without_xla")
BRIEF = {"seed": 1, "episodes": 2, "eval_every": 10**6, "log": "stdout"}


class Stateful(sc2agents.Network):
    """Layers that have moving averages, a random state, sparse gradients and a regulariser."""

    def __init__(self, interface):
        super().__init__(interface)
        self.frozen = keras.layers.Dense(4, trainable=False)
        self.embedding = keras.layers.Embedding(2, 4)
        self.body = keras.Sequential(
            [
                keras.layers.Dense(16, kernel_regularizer="l2"),
                keras.layers.BatchNormalization(momentum=0.5, name="my_norm"),
                keras.layers.Dropout(0.1),
            ]
        )

    def call(self, inputs, training=False):
        cue = tf.cast(inputs["observation"][:, 0], tf.int32)
        return self.body(self.frozen(self.embedding(cue)), training=training)


class Plain(sc2agents.Network):
    def build(self, shapes):
        self.hidden = keras.layers.Dense(5 * shapes["observation"][-1], activation="tanh")

    def call(self, inputs):
        return self.hidden(inputs["observation"])


def match(games=8):
    return make_env(probe("Match"), games)


def answers(agent):
    return agent.act(np.float32([[1, 0, 0], [0, 1, 0]]), np.ones(2, bool))[:, 0].tolist()


@pytest.mark.parametrize("name", ["A2C", "A3C", "DeepQ"])
def test_any_keras_layer_is_trained_saved_and_restored(name, tmp_path):
    kind = getattr(sc2agents, name)
    config = kind.config_class(lr=0.01, **({"learning_starts": 0} if name == "DeepQ" else {}))
    with kind(match(), Stateful, config) as algorithm:
        before = algorithm.get_weights()
        after = algorithm.learn(2000).get_weights()
        algorithm.save(tmp_path / "new" / "mine.npz")
    own = [key for key in before if key.startswith("keras/")]
    assert len(own) == 10
    assert [key for key in own if (before[key] == after[key]).all()] == own[:2]  # The frozen one's.
    restored = kind(match(), Stateful, config).load(tmp_path / "new" / "mine.npz")
    assert_same(after, restored.get_weights())
    assert answers(restored.agent(greedy=True)) == [1, 0]


@pytest.mark.slow
def test_attention_over_the_unit_list_and_a_keras_cell_make_a_recurrent_network():
    class Mine(sc2agents.Network):
        memory_shape = (8,)

        def __init__(self, interface):
            super().__init__(interface)
            self.attention = keras.layers.MultiHeadAttention(2, 4)
            self.cell = keras.layers.GRUCell(8)

        def read(self, observation):
            return super().read(observation) | {"units": observation["units"]}

        def call(self, inputs):
            units = tf.math.asinh(tf.cast(inputs["units"], tf.float32)) / 8
            pooled = tf.reduce_mean(self.attention(units, units), axis=1)
            state, memory = self.unroll(self.cell, pooled, inputs)
            return sc2agents.Encoding(state, memory=memory)

    with sc2agents.PPO(make_env("MoveToBeacon", 2, layers="none"), Mine) as ppo:
        before, after = ppo.get_weights(), ppo.learn(32).get_weights()
        with pytest.raises(UsageError, match="has no minimap layers"):
            ppo.network.image({}, "minimap")
    kernels = [key for key in before if key.startswith("keras/") and key.endswith("kernel")]
    assert [(before[key] != after[key]).any() for key in kernels] == [True] * 6


def test_acktr_trains_plain_layers_and_refuses_others_by_name():
    with sc2agents.ACKTR(match(), Plain, sc2agents.ACKTRConfig(max_kl=0.01)) as acktr:
        assert answers(acktr.learn(3000).agent(greedy=True)) == [1, 0]
    with pytest.raises(UsageError, match="cannot precondition the Embedding layer embedding"):
        sc2agents.ACKTR(match(), Stateful)


def test_a_weight_that_would_be_neither_trained_nor_saved_is_refused():
    stray = tf.Variable(1.0, name="my_scale")

    class Leaky(sc2agents.A2C):
        def loss(self, batch, output):
            loss, metrics = super().loss(batch, output)
            return loss * stray, metrics

    with Leaky(match(), Plain) as a2c, pytest.raises(UsageError, match="uses my_scale"):
        a2c.learn(64)


def test_a_layer_that_only_the_loss_uses_is_refused():
    class Forgetful(sc2agents.A2C):
        def loss(self, batch, output):
            loss, metrics = super().loss(batch, output)
            late = self.network.named_dense("late", output.encoding.state, 1)
            return loss + tf.reduce_mean(late), metrics

    with Forgetful(match(), Plain) as a2c, pytest.raises(UsageError, match="call it once in"):
        a2c.learn(64)


def test_an_auxiliary_head_is_trained_with_the_network():
    class Predicting(sc2agents.A2C):
        def build(self, inputs):
            encoding = super().build(inputs)
            self.network.named_dense("cue", encoding.state, 1)
            return encoding

        def loss(self, batch, output):
            loss, metrics = super().loss(batch, output)
            guess = self.network.named_dense("cue", output.encoding.state, 1)
            error = tf.reduce_mean(tf.square(guess - batch["inputs"]["observation"][:, :1]))
            return loss + error, metrics | {"cue_error": error}

    errors = []
    with Predicting(match(), Plain, sc2agents.A2CConfig(lr=0.01)) as a2c:
        a2c.learn(4000, [lambda _, metrics: errors.append(metrics["cue_error"])])
    assert errors[-1] < errors[0] / 10
    assert "cue/kernel" in a2c.get_weights()


def test_eager_runs_python_at_every_call_and_computes_what_graphs_do():
    calls = []

    class Peeking(Plain):
        def call(self, inputs):
            calls.append(tf.executing_eagerly())
            return super().call(inputs)

    def weights(eager):
        with sc2agents.A2C(match(), Peeking, sc2agents.A2CConfig(eager=eager)) as a2c:
            return a2c.learn(128).get_weights()

    eager = weights(True)
    assert len(calls) > 16
    assert all(calls)
    for name, array in weights(False).items():
        np.testing.assert_allclose(eager[name], array, atol=1e-5)


def test_callbacks_see_metrics_change_the_env_and_stop_a_run(tmp_path):
    events = []

    class Mine(sc2agents.Callback):
        def on_start(self, algorithm):
            events.append("start")

        def on_update(self, algorithm, metrics):
            events.append(algorithm.activity.episodes[-1].length)
            assert {"policy_loss", "learner_score"} <= metrics.keys()
            metrics |= {"mine": len(events), "note": "text"}
            if len(events) == 2:
                with pytest.raises(UsageError, match="must have 8 envs"):
                    algorithm.set_env(match(games=3))
                algorithm.set_env(make_env(probe("Ending"), 8))
            else:
                algorithm.stop()

        def on_end(self, algorithm):
            events.append("end")

    with sc2agents.A2C(match(), Plain) as a2c:
        a2c.learn(10**6, [Mine(), sc2agents.Logger(tmp_path, tensorboard=False)])
    assert [row["mine"] for row in read_csv(tmp_path / "progress.csv")] == ["2.0", "3.0"]
    assert events == ["start", 1, 3, "end"]


def test_a_lone_callback_is_taken_and_a_new_logger_keeps_the_old_rows(tmp_path):
    for _ in range(2):
        with sc2agents.A2C(match(), Plain, sc2agents.A2CConfig(eager=True)) as a2c:
            with pytest.raises(UsageError, match="is no callback"):
                a2c.learn(64, [sc2agents.ProgressBar])
            a2c.learn(64, sc2agents.Logger(tmp_path, tensorboard=False))
    assert (
        len(read_csv(tmp_path / "progress.csv")) == len(read_csv(tmp_path / "progress-1.csv")) > 0
    )


def test_after_a_curriculum_a_run_is_scored_on_its_own_env(tmp_path):
    def move_on(algorithm, _metrics):
        algorithm.set_env(make_env(probe("Ending"), 8))

    options = {"timesteps": 512, "episodes": 1, "log": "stdout", "callbacks": move_on}
    assert train(env=probe("Match"), run_dir=tmp_path, **options).scores.map == "Match-v0"


def test_a_teacher_may_give_one_number_for_each_env():
    class Second:
        def act(self, observation, first):
            return np.arange(len(first)) % 2

    config = sc2agents.A2CConfig(eager=True, num_scripts=3, imitation_weight=1.0)
    with sc2agents.A2C(match(), Plain, config, Second()) as a2c:
        assert a2c.collect()[0].actions[0, -3:, 0].tolist() == [1, 0, 1]


def test_a_run_finds_its_own_network_again_or_names_the_missing_module(tmp_path, monkeypatch):
    module = tmp_path / "code" / "my_nets.py"
    module.parent.mkdir()
    module.write_text("from tests.test_library import Stateful\nclass Mine(Stateful): pass")
    monkeypatch.syspath_prepend(module.parent)
    folder, options = tmp_path / "run", BRIEF | {"env": probe("Match"), "lr": 0.01}
    train(network="my_nets.Mine", run_dir=folder, timesteps=4000, **options)
    train(run_dir=folder, resume=True, timesteps=4200)
    assert evaluate(run_dir=folder, greedy=True, episodes=20).mean == 1
    module.unlink()
    del sys.modules["my_nets"]
    with pytest.raises(UsageError, match=r"network my_nets\.Mine: No module named 'my_nets'"):
        evaluate(run_dir=folder)


@pytest.mark.slow
def test_a_runs_stored_options_repeat_it_and_it_says_what_it_learned_from(tmp_path, capsys):
    options = {"map": "MoveToBeacon", "network": "mlp", "resolution": 8, "step_mul": 160}
    options |= {"num_agents": 2, "timesteps": 64, "episodes": 2, "save_replay": False}
    train(run_dir=tmp_path / "first", eval_every=10**6, log="stdout", **options)
    config = json.loads((tmp_path / "first" / "config.json").read_text())
    assert config["version"] == sc2agents.__version__
    assert config["setting"]["teacher"] == "our script for MoveToBeacon"
    printed = capsys.readouterr().out
    assert all(text in printed for text in (*config["setting"].values(), config["version"]))
    train(run_dir=tmp_path / "again", **config["options"])
    first, again = (np.load(tmp_path / name / "best.npz") for name in ("first", "again"))
    assert all((first[key] == again[key]).all() for key in first if key.startswith("model/"))


@pytest.mark.slow
def test_seeds_end_with_a_table_and_its_file(tmp_path, capsys):
    line = f"--env {probe('Match')} --timesteps 256 --episodes 20 --log stdout --seeds 1,2,3"
    assert main([*line.split(), "--run_dir", str(tmp_path)]) == 0
    rows = {row["statistic"]: row for row in read_csv(tmp_path / "summary.csv")}
    scores, mean = [float(rows[f"seed {seed}"]["score"]) for seed in (1, 2, 3)], rows["mean"]
    assert float(mean["score"]) == pytest.approx(np.mean(scores), abs=0.01)
    assert float(mean["low"]) <= min(scores) <= max(scores) <= float(mean["high"])
    assert "interquartile mean" in rows
    assert "95% t interval" in capsys.readouterr().out


@pytest.mark.slow
def test_a_wrapped_game_trains_with_the_game_networks_and_keeps_the_maps_scores():
    envs = gymnasium.make_vec("sc2agents/MoveToBeacon-v0", 4, resolution=8, step_mul=160)
    envs = gymnasium.wrappers.vector.TransformReward(envs, lambda rewards: rewards - 100)
    with sc2agents.A2C(envs, "fullyconv-fast", sc2agents.A2CConfig(nsteps=13)) as a2c:
        rollout, activity = a2c.collect()
    assert rollout.rewards.max() < -90
    assert [episode.score >= 0 for episode in activity.episodes] == [True] * 4


def test_an_agent_plays_gymnasium_through_predict_and_any_callable_is_evaluated():
    agent = sc2agents.load_agent("pretrained", map="MoveToBeacon")
    env, score = gymnasium.make("sc2agents/MoveToBeacon-v0", **agent.env_options), 0
    observation, _ = env.reset(seed=0)
    for _ in range(60):
        action, _ = agent.predict(observation)
        observation, reward, *_ = env.step(action)
        score += reward
    assert score >= 4
    script = sc2agents.load_agent("scripted", map="MoveToBeacon")
    scores = evaluate(map="MoveToBeacon", agent=lambda batch: script.predict(batch)[0], episodes=4)
    assert scores.scores == evaluate(map="MoveToBeacon", agent="scripted", episodes=4).scores


@pytest.mark.parametrize("example", sorted(path.stem for path in ROOT.glob("examples/own_*.py")))
def test_an_example_is_short_and_uses_only_public_names(example):
    text = (ROOT / "examples" / f"{example}.py").read_text()
    attributes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute)]
    ours = {each.attr for each in attributes if getattr(each.value, "id", "") == "sc2agents"}
    assert len(text.splitlines()) <= 90
    assert ours <= set(sc2agents.__all__)
    assert "from sc2agents" not in text


def test_the_examples_network_and_algorithm_train_from_the_command_line(tmp_path):
    line = "--map DefeatRoaches --resolution 8 --step_mul 160 --num_agents 2 --timesteps 64"
    line += " --network examples.own_network.MyNetwork --episodes 1 --eval_every 1e6 --teacher none"
    line += (
        " --algorithm examples.own_algorithm.MyAlgorithm --kl_coef 3 --nosave_replay --log stdout"
    )
    assert main([*line.split(), "--run_dir", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "config.json").read_text())["options"]["kl_coef"] == 3
    assert float(read_csv(tmp_path / "progress.csv")[-1]["kl_penalty"]) > 0
    assert main(["watch", str(tmp_path), "--out", str(tmp_path / "page.html")]) == 0
    assert "DefeatRoaches" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
def test_the_example_callbacks_run():
    curriculum, stopping = own_callback.main(timesteps=1024)
    assert (curriculum.stage, len(stopping.scores)) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("example", [own_network, own_algorithm])
def test_the_examples_learn(example):
    assert example.main().mean > 20


@pytest.mark.slow
@pytest.mark.parametrize("name", MAPS)
def test_the_example_network_fits_every_map(name):
    with sc2agents.PPO(make_env(name, 2), own_network.MyNetwork) as ppo:
        assert np.isfinite(ppo.iterate()["gradient_norm"])
