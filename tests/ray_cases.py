"""Run by `tests/envs/test_ray.py`."""

import contextlib
import sys
from pathlib import Path

import psutil
import pytest

from sc2agents import GameError, Network, UsageError, train
from sc2agents.distributed.ray_cluster import NO_ACCELERATOR_SEARCH, loopback_only
from sc2agents.envs.sc2.installation import simulator_as_game
from sc2agents.envs.workers import connected, found_from_home
from sc2agents.machine import usable_cores
from sc2agents.run import seeds
from sc2agents.run.checkpoint import RunFolder
from sc2agents.run.train import stop_requests
from tests.helpers import assert_same, has_ended, probe, read_csv, wait_until

FAMILY = set()
BRIEF = {"seed": 1, "eval_every": 10**6, "log": "stdout"}


def after_each_update(action):
    updates = iter(range(10**6))

    def check(*_):
        number = next(updates)
        if number % 10 == 0:
            FAMILY.update(psutil.Process().children(recursive=True))
        action(number)

    return [check]


def lose(cluster, node):
    """Its actors go with it. Their games are left for us to clear up."""
    actors = psutil.Process(node.all_processes["raylet"][0].process.pid).children()
    cluster.remove_node(node, allow_graceful=False)
    for actor in actors:
        with contextlib.suppress(psutil.NoSuchProcess):
            actor.kill()


def two_nodes(folder):
    """Each node gets one actor, with two games through PySC2."""
    options = BRIEF | {"map": "MoveToBeacon", "network": "mlp", "resolution": 8, "step_mul": 160}
    options |= {"backend": "sc2", "num_envs": 3, "num_scripts": 1, "nsteps": 4, "episodes": 1}
    options |= {"timesteps": 128, "save_replay": False}
    with simulator_as_game(), loopback_only(found_from_home()):
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "resources": NO_ACCELERATOR_SEARCH, "object_store_memory": 10**8}
        head = node | {"include_dashboard": False, "no_monitor": True}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            second = cluster.add_node(**node)
            losing = after_each_update(lambda number: number == 3 and lose(cluster, second))
            train(run_dir=folder, ray_address=cluster.address, callbacks=losing, **options)
        finally:
            cluster.shutdown()
    assert RunFolder(folder).load("latest").state.counters.steps == 128


def local(folder):
    with connected("local", lambda: None):
        nodes_that_cannot_play_are_named(folder)
        if usable_cores() > 1:
            seeds_run_side_by_side_and_stop_together(folder.with_name("seeds"))
    # This starts a second cluster in the same process.
    options = BRIEF | {"algorithm": "impala", "num_workers": 1, "nsteps": 8, "lr": 3e-3}
    options |= {"timesteps": 3000, "episodes": 40, "callbacks": after_each_update(lambda _: None)}
    run = train(env=probe("Match"), ray_address="local", run_dir=folder, **options)
    assert run.scores.mean > 0.9
    assert float(read_csv(folder / "progress.csv")[-1]["policy_lag"]) > 0


def shards(folder):
    """Two processes on Ray learn what one does here."""
    options = BRIEF | {"map": "3m", "network": "mlp", "num_envs": 8, "num_shards": 2}
    options |= {"timesteps": 1000, "episodes": 1, "save_replay": False}
    used = []
    callbacks = [*after_each_update(lambda _: None), lambda mappo, _: used.append(mappo.processes)]
    train(run_dir=folder, ray_address="local", cores=2, callbacks=callbacks, **options)
    train(run_dir=folder.with_name("here"), cores=1, **options)
    assert set(used) == {2}
    assert_same(*(RunFolder(each).load("latest").state.weights for each in folder.parent.iterdir()))


def nodes_that_cannot_play_are_named(folder):
    with pytest.raises(UsageError, match=r"Ray node .* cannot play. StarCraft II was not found"):
        train(map="MoveToBeacon", backend="sc2", ray_address="local", run_dir=folder)


def meet_and_fail(run_dir, seed, **_):
    """In the place of `train`. Once both have begun, one fails and the other is stopped."""
    with stop_requests() as stop:
        run_dir.mkdir(parents=True)
        wait_until(lambda: len(list(run_dir.parent.iterdir())) == 2)
        if seed == 3:
            raise GameError("Seed 3 has failed")
        wait_until(stop.is_set)
    (run_dir / "saved").touch()


def seeds_run_side_by_side_and_stop_together(parent):
    seeds.train = meet_and_fail
    with pytest.raises(GameError, match=r"^Seed 3 has failed$"):
        seeds.train_seeds("3,4", parent, env="CartPole-v1", num_envs=1, ray_address="local")
    assert (parent / "seed-4" / "saved").exists()


if __name__ == "__main__":
    # Compiling would be most of these runs. But a worker has XLA, which draws other numbers.
    Network.use_xla = sys.argv[1] == "shards"
    globals()[sys.argv[1]](Path(sys.argv[2], "run"))
    assert len(FAMILY) > 4
    wait_until(lambda: all(map(has_ended, FAMILY)), 60)
    print("All is well")
