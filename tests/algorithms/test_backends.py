"""A few updates of each kind of run: the games, the network and the algorithm fit together."""

import numpy as np
import pytest

from tests.helpers import MAPS, SINGLE_AGENT_ALGORITHMS, learning, slow_but

pytestmark = pytest.mark.usefixtures("protocol_server", "without_xla")
BRIEF = {"map": "MoveToBeacon", "resolution": 8, "step_mul": 160, "num_agents": 1, "seed": 1}


def assert_trains(backend, **options):
    in_this_process = {"vec_env": "dummy"} if backend == "sc2" else {}
    if options["algorithm"] in ("a3c", "impala", "async-q"):
        in_this_process = {}
    with learning(**BRIEF | {"backend": backend} | in_this_process | options) as algorithm:
        before = algorithm.get_weights()
        after = algorithm.learn(64).get_weights()
    assert algorithm.env.game == "simulator"
    assert all(np.isfinite(array).all() for array in after.values())
    assert (after["value/bias"] != before["value/bias"]).any()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sim", "sc2"])
@pytest.mark.parametrize("name", MAPS)
def test_a2c_trains_on_every_map(name, backend):
    assert_trains(
        backend, map=name, algorithm="a2c", network="mlp", num_scripts=0, imitation_weight=1
    )


@pytest.mark.parametrize("algorithm", slow_but(["a2c"], SINGLE_AGENT_ALGORITHMS))
def test_every_algorithm_trains_through_pysc2(algorithm):
    options = {"learning_starts": 8} if algorithm.startswith("deepq") else {}
    assert_trains("sc2", algorithm=algorithm, network="mlp", **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "a2c", "functions": "all", "ar": False, "resolution": "12x8"},
        {
            "map": "FindAndDefeatZerglings",
            "algorithm": "deepq",
            "network": "entity",
            "learning_starts": 8,
        },
        {"algorithm": "a2c", "preset": "sc2le"},
        {"algorithm": "acktr", "network": "fullyconv", "nsteps": 2},
        {"algorithm": "ppo", "network": "fullyconv-lstm", "nsteps": 4},
    ],
)
def test_other_shapes_of_run_train(options):
    assert_trains("sim", **options)
