"""Run by `tests/envs/test_ray.py`."""

import sys
from pathlib import Path

import psutil
import pytest

from sc2agents import UsageError, train
from sc2agents.envs.installation import simulator_as_game
from sc2agents.envs.ray_cluster import NO_ACCELERATOR_SEARCH, connected, loopback_only
from sc2agents.training.health import Health
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.seed_sweeps import train_seeds
from tests.helpers import has_ended, probe, read_csv, wait_until

FAMILY = set()
BRIEF = {"seed": 1, "eval_every": 10**6, "log": "stdout"}
TINY = {"map": "MoveToBeacon", "network": "mlp", "resolution": 8, "step_mul": 160}
TINY |= {"episodes": 1, "save_replay": False}


def after_each_update(action):
    updates = iter(range(10**6))

    def check(*_):
        number = next(updates)
        if number % 10 == 0:
            FAMILY.update(psutil.Process().children(recursive=True))
        action(number)

    Health.check = check


def two_nodes(folder):
    """Each node gets one actor, with two games through PySC2."""
    options = BRIEF | TINY | {"backend": "sc2", "num_agents": 3, "num_scripts": 1, "nsteps": 4}
    with simulator_as_game(), loopback_only():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "resources": NO_ACCELERATOR_SEARCH, "object_store_memory": 10**8}
        head = node | {"include_dashboard": False, "no_monitor": True}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            second = cluster.add_node(**node)
            after_each_update(
                lambda number: number == 3 and cluster.remove_node(second, allow_graceful=False)
            )
            train(run_dir=folder, ray_address=cluster.address, timesteps=192, **options)
        finally:
            cluster.shutdown()
    assert RunFolder(folder).load("latest").counters.steps == 192


def local(folder):
    after_each_update(lambda _: None)
    with connected("local", lambda: None):
        with pytest.raises(
            UsageError, match=r"Ray node .* cannot play. StarCraft II was not found"
        ):
            train(map="MoveToBeacon", backend="sc2", ray_address="local", run_dir=folder)
        absent = connected("local", lambda: __import__("absent"))
        with pytest.raises(UsageError, match=r"No module named 'absent'. Install"), absent:
            pass
    # This starts a second cluster in the same process.
    options = BRIEF | {"algorithm": "impala", "num_workers": 1, "nsteps": 8, "lr": 3e-3}
    options |= {"timesteps": 3000, "episodes": 40}
    run = train(env=probe("Match"), ray_address="local", run_dir=folder, **options)
    assert run.scores.mean > 0.9
    assert float(read_csv(folder / "progress.csv")[-1]["policy_lag"]) > 0


def seeds(folder):
    options = TINY | {"num_agents": 1, "num_scripts": 0, "timesteps": 16}
    with connected("local", lambda: None):
        train_seeds("3,4", folder, ray_address="local", eval_every=10**6, log="stdout", **options)
        FAMILY.update(psutil.Process().children(recursive=True))
    assert [RunFolder(run).load("best").config.seed for run in sorted(folder.iterdir())] == [3, 4]


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2], "run"))
    assert len(FAMILY) > 4
    wait_until(lambda: all(map(has_ended, FAMILY)), 60)
    print("All is well")
