"""No episode depends on what was done in an earlier one."""

import numpy as np
import pytest
from pysc2.lib.features import FeatureUnit

from sc2agents.envs.sc2.maps import needs_new_games
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.minigames import MINERAL_FIELD
from tests.fake_game import requests
from tests.helpers import MAPS, assert_same, open_map, write_scenario


def minerals(observation):
    units = observation["units"][0]
    return units[units[:, FeatureUnit.unit_type] == MINERAL_FIELD, FeatureUnit.mineral_contents]


@pytest.mark.usefixtures("protocol_server")
def test_fields_that_were_mined_out_come_back_alike_on_both_backends(tmp_path):
    path = write_scenario(tmp_path, "BuildMarines", "time_limit = 1280\n[units]\nscvs = 24")
    beginnings = []
    for backend in ("sim", "sc2"):
        env, interface = open_map(path, [1], backend, step_mul=1024, resolution=8)
        with env:
            first = env.reset()
            while not (step := env.step(interface.actions.rows(1))).done[0]:
                pass
        assert len(minerals(step.info.final_observation)) < 8
        assert minerals(first).tolist() == minerals(step.observation).tolist() == [1800] * 8
        beginnings.append(step.observation)
    assert_same(*beginnings)


@pytest.mark.parametrize("name", MAPS)
def test_every_map_with_resources_gets_new_games(name):
    env, _ = open_map(name, [0])
    contents = [FeatureUnit.mineral_contents, FeatureUnit.vespene_contents]
    assert needs_new_games(load_scenario(name)) == np.any(env.reset()["units"][..., contents])


@pytest.mark.parametrize(
    ("name", "games"),
    [("MoveToBeacon", 1), pytest.param("CollectMineralsAndGas", 3, marks=pytest.mark.slow)],
)
def test_the_real_game_loads_the_map_again_only_where_it_must(fake_game, name, games):
    with open_map(name, [5], "sc2", resolution=8)[0] as env:
        for _ in range(3):
            env.reset()
    seeds = [request["random_seed"] for request in requests(fake_game, "create_game")]
    assert (seeds[0], len(set(seeds)), len(seeds)) == (5, games, games)
