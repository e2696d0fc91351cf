"""The protocol's requests, without a socket."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim.enums import Result
from sc2agents.sim.server.session import Session

SIZE = {"x": 32, "y": 32}
LAYERS = {"width": 24, "resolution": SIZE, "minimap_resolution": SIZE}


class Client:
    def __init__(self, name=None):
        self.session = Session()
        if name:
            self.create(name)
            self(join_game={"options": {"raw": True, "feature_layer": LAYERS}})

    def __call__(self, **request):
        return api.Response.FromString(
            self.session.respond(api.Request(**request).SerializeToString())
        )

    def create(self, name, **more):
        local_map, players = {"map_path": f"mini_games/{name}.SC2Map"}, [{"type": api.Participant}]
        return self(create_game={"local_map": local_map, "player_setup": players, **more})

    def act(self, **action):
        return self(action={"actions": [action]}).action.result[0]

    def units(self, unit_type):
        units = self(observation={}).observation.observation.raw_data.units
        return [unit for unit in units if unit.unit_type == unit_type]


@pytest.mark.parametrize("name", ["query", "save_replay", "quick_save", "start_replay", "save_map"])
def test_an_unsupported_request_is_named_and_the_game_goes_on(name):
    client = Client("MoveToBeacon")
    response = client(**{name: {}}, id=7)
    assert name in response.error[0]
    assert (response.id, response.status) == (7, api.in_game)
    assert client(step={"count": 8}).step.simulation_loop == 8


def test_what_cannot_be_played_is_refused_in_the_protocols_own_way():
    client = Client()
    assert "not allowed in the state launched" in client(step={}).error[0]
    assert "Unknown map 'Simple64'" in client.create("Simple64").create_game.error_details
    assert "Real-time" in client.create("MoveToBeacon", realtime=True).error[0]
    client.create("MoveToBeacon")
    assert "RGB" in client(join_game={"options": {"render": LAYERS}}).join_game.error_details
    huge = {"feature_layer": LAYERS | {"resolution": {"x": 10**6, "y": 8}}}
    assert "1 to 1024" in client(join_game={"options": huge}).join_game.error_details


def test_debug_creates_wounds_and_kills():
    client = Client("MoveToBeacon")
    order = {"unit_type": 45, "owner": 1, "pos": {"x": 30, "y": 30}, "quantity": 2}
    client(debug={"debug": [{"create_unit": order}]})
    first, second = client.units(45)
    wound = {"unit_value": {"unit_value": "Life", "value": 7, "unit_tag": first.tag}}
    client(debug={"debug": [wound, {"kill_unit": {"tag": [second.tag]}}]})
    client(step={})
    assert [(unit.tag, unit.health) for unit in client.units(45)] == [(first.tag, 7)]
    assert "game_state" in client(debug={"debug": [{"game_state": "god"}]}).error[0]


def test_a_raw_order_shows_on_the_unit_and_in_the_next_observation():
    client = Client("MoveToBeacon")
    (marine,) = client.units(48)
    order = {"ability_id": 16, "target_world_space_pos": {"x": 30, "y": 30}}
    assert client.act(action_raw={"unit_command": order | {"unit_tags": [marine.tag]}}) == 1
    assert len(client(observation={}).observation.actions) == 1
    assert client.units(48)[0].orders[0].target_world_space_pos.x == 30
    client(step={"count": 200})
    assert (client.units(48)[0].pos.x, client.units(48)[0].pos.y) == pytest.approx((30, 30))


def test_a_refused_order_gives_its_reason():
    client = Client("CollectMineralsAndGas")
    order = {"ability_id": 319, "target_world_space_pos": {"x": 35, "y": 30}}
    tags = {"unit_tags": [client.units(45)[0].tag]}
    assert client.act(action_raw={"unit_command": order | tags}) == Result.NotEnoughMinerals
    (error,) = client(observation={}).observation.action_errors
    assert (error.ability_id, error.result) == (319, Result.NotEnoughMinerals)


def test_data_lists_every_unit_and_ability_in_use():
    client = Client("CollectMineralsAndGas")
    client(step={})
    client.act(action_ui={"select_idle_worker": {"type": 3}})
    seen = client(observation={}).observation.observation
    data = client(data={"ability_id": True, "unit_type_id": True}).data
    assert {unit.unit_type for unit in seen.raw_data.units} <= {u.unit_id for u in data.units}
    offered = {ability.ability_id for ability in seen.abilities}
    assert set() < offered <= {ability.ability_id for ability in data.abilities}


@given(st.binary(max_size=40))
def test_any_bytes_get_an_answer(message):
    assert api.Response.FromString(Session().respond(message)).HasField("status")


def fixed(**parts):
    return st.fixed_dictionaries({}, optional=parts)


WHOLE = st.integers(-2, 40) | st.integers(-(2**31), 2**31 - 1)
REAL = st.floats(0, 64, width=32) | st.floats(width=32)
PIXEL, POINT = fixed(x=WHOLE, y=WHOLE), fixed(x=REAL, y=REAL)
ABILITY = st.sampled_from([1, 4, 16, 23, 295, 296, 318, 319, 320, 524, 203, 3671]) | WHOLE
MODE = st.integers(1, 4)


def actions(tag):
    raw = fixed(ability_id=ABILITY, unit_tags=st.lists(tag), target_unit_tag=tag)
    raw |= fixed(ability_id=ABILITY, unit_tags=st.lists(tag), target_world_space_pos=POINT)
    spatial = fixed(
        unit_command=fixed(ability_id=ABILITY, target_screen_coord=PIXEL),
        camera_move=fixed(center_minimap=PIXEL),
        unit_selection_point=fixed(selection_screen_coord=PIXEL, type=MODE),
        unit_selection_rect=fixed(selection_screen_coord=st.lists(fixed(p0=PIXEL, p1=PIXEL))),
    )
    panels = fixed(
        control_group=fixed(action=MODE, control_group_index=st.integers(0, 99)),
        multi_panel=fixed(type=MODE, unit_index=WHOLE),
        production_panel=fixed(unit_index=WHOLE),
        select_idle_worker=fixed(type=MODE),
    )
    return st.one_of(
        fixed(action_raw=fixed(unit_command=raw, camera_move=fixed(center_world_space=POINT))),
        fixed(action_feature_layer=spatial),
        fixed(action_ui=panels),
    )


@settings(max_examples=60)
@given(st.data())
def test_out_of_range_arguments_are_refused_by_their_result(data):
    client = Client("CollectMineralsAndGas")
    tags = [unit.tag for kind in (18, 45, 341, 342) for unit in client.units(kind)[:2]]
    any_action = actions(st.sampled_from(tags) | st.integers(0, 2**64 - 1))
    for action in data.draw(st.lists(any_action, min_size=10, max_size=20)):
        assert client.act(**action) in list(Result)
        assert not client(step={"count": 8}).error
    assert all(math.isfinite(unit.pos.x + unit.pos.y) for unit in client.units(45))
