"""PySC2 as we launch it."""

import pytest
from pysc2.lib import features
from s2clientprotocol import sc2api_pb2 as api

from sc2agents import UsageError, evaluate
from sc2agents.envs.sc2.installation import game_folder, resolve_backend
from sc2agents.envs.sc2.maps import load_map


def test_an_outside_agent_plays_the_simulator_with_no_executable_to_install(monkeypatch):
    """As on Windows, where PySC2 would launch only an .exe from a game's folder."""
    monkeypatch.delattr("sc2agents.envs.sc2.installation.install_sim")
    agent = "pysc2.agents.scripted_agent.MoveToBeacon"
    scores = evaluate(map="MoveToBeacon", agent=agent, backend="sim", episodes=1, step_mul=96)
    assert scores.game == "simulator"
    assert scores.mean > 10
    assert game_folder() is None  # PySC2 is back to looking for a game.


def test_unknown_abilities_are_warned_of_once(caplog):
    import sc2agents.envs.sc2.process  # noqa: F401

    reader = features.Features(features.parse_agent_interface_format(8, 8))
    for ability in (99_998, 99_998, 99_999):
        reader.available_actions(api.Observation(abilities=[{"ability_id": ability}]))
    (warning,) = caplog.messages
    assert warning.startswith("Unknown ability 99998 seen")


def test_a_game_that_was_unzipped_too_deep_is_pointed_out(tmp_path, monkeypatch):
    (tmp_path / "StarCraftII" / "Versions").mkdir(parents=True)
    monkeypatch.setenv("SC2PATH", str(tmp_path))
    with pytest.raises(UsageError, match=f"Set SC2PATH to {tmp_path}/StarCraftII,"):
        resolve_backend("sc2", load_map("MoveToBeacon"))


@pytest.mark.parametrize("typed", ["~no such user/a.SC2Map", "a" * 300 + ".SC2Map"])
def test_a_path_that_cannot_be_is_a_usage_error(typed):
    with pytest.raises(UsageError, match=typed[:10]):
        load_map(typed)
