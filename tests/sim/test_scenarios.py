import re

import numpy as np
import pytest
from pysc2.lib.features import FeatureUnit

from sc2agents import UsageError, evaluate
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import ROOT, first_observation, open_map, write_scenario

CLEAN = 'base = "DefeatRoaches"\ntime_limit = 30\n[units]\nmarines = 5\n'


def test_a_variation_changes_counts_rewards_and_the_clock(tmp_path):
    text = "time_limit = 10\n[units]\nmarines = 3\nshards = 7\n[rewards]\nshard_collected = 100"
    path = write_scenario(tmp_path, "CollectMineralShards", text)
    env, interface = open_map(path, [0])
    alliances = env.reset()["units"][0, :, FeatureUnit.alliance]
    assert np.bincount(alliances)[[1, 3]].tolist() == [3, 7]
    ends = [env.step(interface.actions.rows(1)).done[0] for _ in range(20)]
    assert ends == [False] * 19 + [True]
    scores = evaluate(map=path, agent="scripted", episodes=3).scores
    assert all(score > 0 and score % 100 == 0 for score in scores)


def test_the_shipped_example_loads():
    observation, _ = first_observation(str(ROOT / "maps" / "my_game.toml"))
    assert (observation["units"][0, :, FeatureUnit.unit_type] == 110).sum() == 5


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.upper(),
        CLEAN.replace("\n", "  \n\t").replace('"Defeat', '" defeat'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    path = tmp_path / "my gáme.TOML"
    path.write_bytes(saved.encode())
    scenario = load_scenario(path)
    read = scenario.base, scenario.time_limit, scenario.numbers["marines"]
    assert read == ("DefeatRoaches", 30, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[units]\nmarine = 3", "key 'marine'. Did you mean marines? Choose from: marines, roach"),
        ("[units]\nmarines = 5000", "units.marines must be a whole number from 1 to 100, not 5000"),
        ("[units]\nmarines = '3'", "units.marines must be a whole number from 1 to 100, not '3'"),
        ("[units]\nmarines = 3\nMarines = 4", "marines is given twice"),
        ("[units]\nroaches = 0", "Set units.roaches to 1 or more"),
        ("units = 3", "units must be a table"),
        ("[bank]\nminerals = 5", "DefeatRoaches has no [bank]"),
        ("time_limit = true", "time_limit must be a whole number from 1 to 7,200"),
        ("format = 3", "reads formats 1 and 2"),
        ("time_limit = ", "not valid TOML"),
        ("#" * 140_000, "at most 131,072 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(tmp_path, text, message):
    path = write_scenario(tmp_path, "DefeatRoaches", text)
    with pytest.raises(UsageError, match=f"^{re.escape(path)}: .*{re.escape(message)}"):
        load_scenario(path)
