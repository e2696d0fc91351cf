"""Data-parallel training: shards add up to the whole batch, and the cores change no result."""

import json

import numpy as np
import psutil
import pytest
import tensorflow as tf

import sc2agents
from sc2agents import machine
from sc2agents.algorithms.configs import Setup
from sc2agents.rl.rollouts import flatten_batch, split_batch
from tests.helpers import assert_same, learning, run_python

BEACON = {"map": "MoveToBeacon", "teacher": "none", "resolution": 16}
SMALL = {"num_envs": 8, "nsteps": 8, "num_shards": 4}


def workers():
    return [each for each in psutil.Process().children() if "LokyProcess" in str(each.cmdline())]


def test_a_recurrent_batch_is_cut_between_envs_and_any_other_between_rows():
    steps = np.arange(12).reshape(3, 4)  # [time, env]
    batch = {"actions": steps, "inputs": {"hidden_state": 10 * steps}}
    _, second = split_batch(flatten_batch(batch) | {"scale": np.float32(2)}, 2)
    assert second["actions"].tolist() == [2, 3, 6, 7, 10, 11]
    assert second["inputs"]["hidden_state"].tolist() == [20, 30]
    assert second["scale"] == 2
    parts = split_batch({"actions": np.arange(3), "inputs": {}}, 4)
    assert [part["actions"].tolist() for part in parts] == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("name", "num_envs", "shards"),
    [
        ("MoveToBeacon", 31, 1),
        ("MoveToBeacon", 32, 2),
        ("MoveToBeacon", 1023, 2),
        ("MoveToBeacon", 4096, 16),
        ("3m", 256, 2),
        ("MMM2", 256, 4),
        ("27m_vs_30m", 256, 8),
    ],
)
def test_the_default_shards_follow_from_the_sizes_alone(name, num_envs, shards):
    interface = sc2agents.make_env(name).interface
    assert sc2agents.PPOConfig().shards_for(Setup(interface, num_envs)) == shards


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "mappo", "network": "rnn"}, {"algorithm": "iql"}, {"algorithm": "vdn"}],
    ids=lambda options: options["algorithm"],
)
def test_the_shards_gradients_add_up_to_that_of_the_whole_batch(options):
    settings = {"map": "3m", "network": "mlp", "eager": True} | SMALL | {"nsteps": 32} | options
    with learning(**settings) as learner:
        rollout, _ = learner.collect()
        if options["algorithm"] == "mappo":
            batch = flatten_batch(learner.make_batch(rollout))
        else:
            learner.replay.add(rollout)
            batch = learner.replay.sample(8, learner.random, learner.num_shards)
        assert len({count for _, count in learner.split(batch)}) > 1
        gradients, whole = learner.gradients(tf.nest.map_structure(tf.constant, batch))
        whole["gradient_norm"] = tf.linalg.global_norm(gradients)
        assert learner.gradient_step(batch) == pytest.approx(
            {name: float(value) for name, value in whole.items()}, rel=1e-4, abs=1e-6
        )


def test_each_env_keeps_its_seed_and_the_teacher_its_envs():
    options = BEACON | SMALL | {"teacher": "script", "network": "mlp", "eager": True}
    rollouts = []
    for shards in (1, 4):
        with learning(**options | {"num_envs": 5, "num_scripts": 3, "num_shards": shards}) as a2c:
            rollouts.append(a2c.collect()[0])
    whole, joined = rollouts
    assert joined.on_policy[0].tolist() == [True] * 5 + [False] * 3
    np.testing.assert_array_equal(joined.inputs["screen"][0], whole.inputs["screen"][0])
    np.testing.assert_array_equal(joined.inputs["screen"][:, 5:], whole.inputs["screen"][:, 5:])


def test_a_state_of_several_shards_loads_into_one_and_begins_new_episodes():
    options = {"map": "3m", "network": "mlp", "eager": True} | SMALL
    with learning(**options) as sharded:
        sharded.iterate()
        state = sharded.state()
    with learning(**options | {"num_shards": 1}) as whole:
        assert not whole.restore(state)
        assert_same(whole.get_weights(), state.weights)


def test_an_act_of_ones_own_sees_all_envs():
    class Counting(sc2agents.MAPPO):
        seen = 0

        def act(self, inputs, observation, first):
            self.seen = max(self.seen, len(first))
            return super().act(inputs, observation, first)

    config = sc2agents.TeamPPOConfig(num_shards=2, nsteps=2, eager=True)
    with Counting(sc2agents.make_env("3m", 4), "mlp", config) as learner:
        assert learner.learn(8).seen == 4


def test_by_default_workers_take_only_the_cores_and_the_memory_that_are_free(monkeypatch):
    config = sc2agents.TeamPPOConfig(num_shards=8)
    learner = sc2agents.MAPPO(sc2agents.make_env("3m", 8), "mlp", config)
    # Five cores would be no faster than four: one would still have two of the eight shards.
    for cores, gigabytes, count in [(1, 64, 0), (2, 64, 1), (5, 64, 3), (64, 64, 7), (64, 0.8, 1)]:
        monkeypatch.setattr(machine, "usable_cores", lambda cores=cores: cores)
        monkeypatch.setattr(machine, "free_bytes", lambda gigabytes=gigabytes: gigabytes * 1e9)
        assert learner._count_workers() == count


def test_an_epsilon_of_ones_own_keeps_all_envs_with_the_learner():
    class Scheduled(sc2agents.QMIX):
        epsilon = property(lambda self: 0.5)

    config = sc2agents.TeamQConfig(num_shards=2, eager=True)
    kinds = sc2agents.QMIX, Scheduled
    splits = [kind(sc2agents.make_env("3m", 4), "mlp", config).splits_envs for kind in kinds]
    assert splits == [True, False]


@pytest.mark.parametrize(
    ("own", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_jobs_limit_on_memory_counts(own, folder, limit, used, tmp_path, monkeypatch):
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / limit).write_text("4000\n")
    (tmp_path / folder / "memory.stat").write_text(f"{used} 1000\nfile 2000\n")
    (tmp_path / "own").write_text(f"3:cpu:/other\n{own}\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    assert (machine.total_bytes(), machine.free_bytes()) == (4000, 3000)


# As users write it: with no `__main__` guard, and with classes that no worker can import.
OWN_PROGRAM = """
import hashlib, json, sys
import keras, tensorflow as tf
import sc2agents

class Torso(sc2agents.Network):
    use_xla = False
    def __init__(self, interface):
        super().__init__(interface)
        layers = keras.layers.Dense(8), keras.layers.BatchNormalization(), keras.layers.Dropout(0.1)
        self.body = keras.Sequential(layers)
    def call(self, inputs, training=False):
        return self.body(inputs["vector"], training=training)

class Own(sc2agents.MAPPO):
    power = 4
    def make_heads(self):
        super().make_heads()
        self.cost = tf.Variable(0.1, trainable=False)
    def loss(self, batch, output):
        loss, metrics = super().loss(batch, output)
        return loss + self.cost * tf.reduce_mean(output.encoding.state**self.power), metrics
    def update(self, rollout):
        self.cost.assign(self.cost * 2)
        return super().update(rollout)

class OwnConfig(sc2agents.TeamPPOConfig):
    pass

def learner(cores):
    config = OwnConfig(num_shards=4, nsteps=16, cores=cores, normalize_reward=True)
    return Own(sc2agents.make_env("3m", 8), Torso, config)

results = []
for cores in (1, 2):
    with learner(cores) as own:
        used, own.power = [], 2
        own.learn(640, [lambda *_: used.append(own.processes)])
        state = own.state()
    arrays = state.weights | state.training
    digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(state.weights)))
    results.append([min(used), state.counters.episodes, digest.hexdigest()])
print(json.dumps(results))
"""


def test_a_users_own_program_gets_the_same_weights_from_two_cores_as_from_one(tmp_path):
    (tmp_path / "own.py").write_text(OWN_PROGRAM)
    alone, shared = json.loads(run_python(tmp_path / "own.py").stdout)
    assert (alone[0], shared[0]) == (1, 2)
    assert alone[1:] == shared[1:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        BEACON | {"network": "polar"},
        BEACON | {"algorithm": "a2c", "teacher": "script", "num_scripts": 4},
        BEACON | {"algorithm": "acktr"},
        {"map": "DefeatRoaches", "network": "entity"},
        {"map": "3m", "network": "sets-gru", "minibatches": 2},
        {"map": "3m", "algorithm": "qmix", "batch_episodes": 4, "episodes_per_update": 2},
        {"map": "3m", "opponent": "self"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_a_run_that_moves_between_cores_ends_as_one_that_does_not(options):
    def stop_halfway(algorithm, _metrics):
        used.append(algorithm.processes)
        if algorithm.progress >= 0.5:
            algorithm.stop()

    options, used = SMALL | options, []
    with learning(**options, cores=1) as alone:
        alone.learn(2000)
    with learning(**options, cores=2) as shared:
        shared.learn(2000, [stop_halfway])
        state = shared.state()
    assert used[-1] == 2
    assert not workers()
    with learning(**options, cores=1) as resumed:
        assert resumed.restore(state)
        resumed.learn(2000)
    assert_same(resumed.get_weights(), alone.get_weights())


@pytest.mark.slow
def test_a_killed_worker_is_named_and_replaced(caplog):
    used = []

    def kill_once(algorithm, _metrics):
        used.append(algorithm.processes)
        if len(used) == 2:
            (worker,) = workers()
            worker.kill()

    with learning(map="3m", network="mlp", **SMALL, cores=2) as mappo:
        mappo.learn(400, [kill_once])
    assert "Worker 0 died" in caplog.text
    assert used[-1] == 2
    assert not workers()


@pytest.mark.slow
def test_a_worker_that_lacks_what_was_set_on_the_learner_is_turned_away(caplog):
    class Scaled(sc2agents.MAPPO):
        scales = (1.0,)

        def loss(self, batch, output):
            loss, metrics = super().loss(batch, output)
            return self.scales[0] * loss, metrics

    used = []
    config = sc2agents.TeamPPOConfig(num_shards=2, cores=2)
    with Scaled(sc2agents.make_env("3m", 4), "mlp", config) as learner:
        learner.scales = (2.0,)
        learner.learn(64, [lambda *_: used.append(learner.processes)])
    assert set(used) == {1}
    assert "gets other results" in caplog.text
