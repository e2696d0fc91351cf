"""What a client's map stands for."""

import hashlib
import os

import pytest
from pysc2 import maps as pysc2_maps
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim.server import install
from sc2agents.sim.server.install import install_sim
from sc2agents.sim.server.session import Session
from tests.sim.server.client import MARINE, Client

THREE_MARINES = b'base = "MoveToBeacon"\n[units]\nmarines = 3\n'


def refusal(response):
    assert response.status == api.launched
    return response.create_game.error_details


def marines_of(client):
    client(join_game={"options": {"raw": True}})
    return len(client.units(MARINE))


def test_deepminds_own_file_is_played_and_an_edited_one_is_not(monkeypatch):
    stock = b"MPQ\x1a stands for DeepMind's file"
    digest = hashlib.sha256(stock).hexdigest()[:16]
    monkeypatch.setitem(install._KNOWN_FILES, "DefeatRoaches", (digest,))
    client = Client()
    assert "not DeepMind's file" in refusal(client.create("DefeatRoaches", stock + b" edited"))
    client.create("A copy", stock)
    assert marines_of(client) == 9


def test_a_map_that_is_only_named_is_read_from_the_games_folder(tmp_path):
    client = Client(session=Session(install_sim(tmp_path) / "Maps"))
    file = tmp_path / "Maps" / "mini_games" / "MoveToBeacon.SC2Map"
    file.write_bytes(b"MPQ\x1a edited")
    assert "not DeepMind's file" in refusal(client.create("MoveToBeacon"))
    file.write_bytes(THREE_MARINES)
    client.create("MoveToBeacon")
    assert marines_of(client) == 3


def test_installing_again_keeps_the_users_maps(tmp_path):
    (own := install_sim(tmp_path) / "Maps" / "Melee" / "Simple64.SC2Map").write_bytes(THREE_MARINES)
    install_sim(tmp_path)
    assert own.read_bytes() == THREE_MARINES


def test_any_other_map_gets_a_message_that_names_the_simulators_limit(simulator_folder):
    client, players = Client(session=Session(simulator_folder / "Maps")), [{"type": 1}]
    path = pysc2_maps.get("Simple64").path
    assert (simulator_folder / "Maps" / path).exists()  # Or PySC2 would not ask.
    for asked in (
        {"local_map": {"map_path": path, "map_data": b""}},
        {"local_map": {"map_path": "Simple64.SC2Map", "map_data": b"MPQ\x1a"}},
        {"local_map": {"map_path": "\0/" + "a" * 5000 + "/Simple64.SC2Map"}},
        {"battlenet_map_name": "Simple64"},
    ):
        message = refusal(client(create_game=asked | {"player_setup": players}))
        assert "The simulator has no map 'Simple64'" in message
        assert "needs the real game" in message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'base = "MoveToBeacon"\ntime_limit = ' + b"9" * 5000, "line 2 is far too large"),
        (b'base = "MoveToBeacon"\ntime_limit = 0x' + b"f" * 5000, "time_limit must be"),
        (b"\xff\xfe", "not UTF-8"),
    ],
    ids=["decimal", "hexadecimal", "encoding"],
)
def test_a_bad_scenario_is_refused_and_the_next_is_played(content, message):
    client = Client()
    assert message in refusal(client.create("Bad", content))
    client.create("Good", THREE_MARINES)
    assert marines_of(client) == 3


def test_a_path_need_not_be_utf_8(tmp_path):
    def create(**local_map):
        request = api.Request(create_game={"local_map": local_map, "player_setup": [{"type": 1}]})
        return client.send(request.SerializeToString().replace(b"?", b"\xe9"))

    client = Client(session=Session(tmp_path))
    assert "has no map 'D\ufffdfi'" in refusal(create(map_path="D?fi.SC2Map"))
    (tmp_path / os.fsdecode(b"D\xe9fi.SC2Map")).write_bytes(THREE_MARINES)
    for content in (None, THREE_MARINES):
        create(map_path="D?fi.SC2Map", map_data=content)
        assert marines_of(client) == 3
        assert client(game_info={}).game_info.local_map_path == "D\ufffdfi.SC2Map"
