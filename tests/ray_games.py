"""Games on a local cluster, without a learner. Run by `tests/envs/test_ray.py`."""

import numpy as np
import psutil
import pytest

from sc2agents import UsageError, make_env
from sc2agents.envs.workers import connected
from tests.helpers import assert_same, has_ended, wait_until


def a_node_that_lacks_a_module_is_named():
    absent = connected("local", lambda: __import__("absent"))
    with pytest.raises(UsageError, match=r"Ray node .* No module named 'absent'. Install"), absent:
        pass


def a_batch_plays_as_a_local_one_and_outlives_its_actor():
    import ray

    here = make_env("DefeatRoaches", 1, backend="sim")
    waits = here.interface.actions.rows(1)
    with here, here.but(ray_address="local") as far:
        assert_same(here.reset(), far.reset())
        assert_same(here.step(waits).observation, far.step(waits).observation)
        ray.kill(far.venv.workers.actors[0], no_restart=False)
        wait_until(lambda: far.step(waits).info.truncated[0])
        assert far.step(waits).info.lengths[0] == 1


def teams_play_as_local_ones():
    here = make_env("3m", 4, opponent="self")
    with here, here.but(ray_address="local") as far:
        assert_same(here.reset()["opponent"], far.reset()["opponent"])
        stops = np.ones((4, 6), int)
        assert_same(*(env.step(stops).observation["opponent"] for env in (here, far)))


if __name__ == "__main__":
    with connected("local", lambda: None):
        a_node_that_lacks_a_module_is_named()
        a_batch_plays_as_a_local_one_and_outlives_its_actor()
        teams_play_as_local_ones()
        family = psutil.Process().children(recursive=True)
    assert len(family) > 2
    wait_until(lambda: all(map(has_ended, family)), 60)
    print("All is well")
