"""A few updates of each kind of run: the games, the pool and the learner fit together."""

from dataclasses import replace

import numpy as np
import pytest

from sc2agents.algorithms import ALGORITHMS
from sc2agents.networks.variables import values_of
from sc2agents.training.drivers import open_driver
from sc2agents.training.resolving import new_config
from sc2agents.training.task import make_learner, task_of
from tests.helpers import MAPS

pytestmark = pytest.mark.usefixtures("protocol_door", "without_xla")
BRIEF = {"map": "MoveToBeacon", "resolution": 8, "step_mul": 160, "num_agents": 1, "seed": 1}


def assert_learns_through(doors, **options):
    config = new_config(BRIEF | {"backend": doors[0]} | options)
    task = task_of(config)
    learner = make_learner(config, task.interface, np.random.default_rng(1))
    for door in doors:
        before, steps = values_of(learner.model.weights), 0
        with open_driver(
            config, replace(task, backend=door, in_process=True), learner, 0
        ) as driver:
            while steps < 64:
                steps += driver.advance(0.0)[0].steps
            assert driver.game == "simulator"
        after = values_of(learner.model.weights)
        assert all(np.isfinite(array).all() for array in after.values())
        assert (after["value/bias"] != before["value/bias"]).any()


@pytest.mark.parametrize("name", MAPS)
def test_a2c_trains_on_every_map_through_both_doors(name):
    assert_learns_through(
        ["sc2", "sim"], map=name, algorithm="a2c", network="mlp", num_scripts=0, imitation_weight=1
    )


@pytest.mark.parametrize("algorithm", sorted(ALGORITHMS.keys() - {"a2c"}))
def test_every_other_algorithm_trains_through_pysc2(algorithm):
    options = {"learning_starts": 8} if algorithm.startswith("deepq") else {}
    assert_learns_through(["sc2"], algorithm=algorithm, network="mlp", **options)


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
        {"algorithm": "acktr", "network": "fullyconv", "nsteps": 2},
        {"algorithm": "ppo", "network": "fullyconv-lstm", "nsteps": 4},
    ],
)
def test_other_shapes_of_run_train(options):
    assert_learns_through(["sim"], **options)
