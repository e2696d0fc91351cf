"""The protocol's requests, without a socket."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim.enums import Result
from sc2agents.sim.server.session import Session
from tests.sim.server.client import (
    ATTACK,
    GATHER,
    LAYERS,
    MARINE,
    MEDIVAC,
    MINERAL_FIELD,
    MOVE,
    OWN_TYPE,
    ROACH,
    SCV,
    SKIRMISH,
    Client,
)


@pytest.mark.parametrize("name", ["start_replay", "replay_info", "save_map", "map_command"])
def test_an_unsupported_request_is_named_and_the_game_goes_on(name):
    client = Client("MoveToBeacon")
    response = client(**{name: {}}, id=7)
    assert name in response.error[0]
    assert (response.id, response.status) == (7, api.in_game)
    assert client(step={"count": 8}).step.simulation_loop == 8


def test_what_cannot_be_played_is_refused_in_the_protocols_own_way(monkeypatch):
    client = Client()
    assert "not allowed in the state launched" in client(step={}).error[0]
    client.create("MoveToBeacon")
    assert "RGB" in client(join_game={"options": {"render": LAYERS}}).join_game.error_details
    assert "Joining failed: RGB" in client(data={}).error[0]
    huge = {"feature_layer": LAYERS | {"resolution": {"x": 10**6, "y": 8}}}
    assert "1 to 1024" in client(join_game={"options": huge}).join_game.error_details
    monkeypatch.setenv("SC2AGENTS_SIM_SEED", "9" * 5000)
    assert "must be a whole number" in client(join_game={}).join_game.error_details


def test_rgb_and_replays_are_done_without_and_said_so_once(capsys):
    client = Client("MoveToBeacon", render=LAYERS)
    assert not client(game_info={}).game_info.options.HasField("render")
    for _ in range(2):
        assert b"no replay" in client(save_replay={}).save_replay.data
    first, second = capsys.readouterr().err.splitlines()
    assert "RGB" in first
    assert "no replay" in second


def test_text_that_is_not_utf_8_is_passed_on_as_far_as_it_can_be_read():
    def latin(**request):
        return api.Request(**request).SerializeToString().replace(b"Zo?", "Zoë".encode("latin1"))

    client = Client()
    client.create("MoveToBeacon")
    client.send(latin(join_game={"player_name": "Zo?"}))
    client.send(latin(action={"actions": [{"action_chat": {"message": "Zo?"}}]}))
    assert client(game_info={}).game_info.player_info[0].player_name == "Zo\ufffd"
    assert client.look().chat[0].message == "Zo\ufffd"


def test_debug_sets_vitals_the_bank_and_the_score_and_ends_the_game():
    client = Client(SKIRMISH)
    (guard,), (medivac,) = client.units(OWN_TYPE), client.units(MEDIVAC)
    client.debug(unit_value={"unit_value": "Shields", "value": 99, "unit_tag": medivac.tag})
    client.debug(unit_value={"unit_value": "Energy", "value": 3, "unit_tag": medivac.tag})
    client.debug(unit_value={"unit_value": "Shields", "value": 4, "unit_tag": guard.tag})
    assert (client.units(MEDIVAC)[0].shield, client.units(MEDIVAC)[0].energy) == (0, 3)
    assert client.units(OWN_TYPE)[0].shield == 4
    for command in ({"game_state": "all_resources"}, {"score": {"score": 1e30}}, {"draw": {}}):
        assert not client.debug(**command).error
    seen = client.look().observation
    assert (seen.player_common.vespene, seen.score.score) == (5000, 2**31 - 1)
    client.debug(end_game={"end_result": "DeclareVictory"})
    assert [each.result for each in client.look().player_result] == [api.Victory, api.Defeat]
    assert client(step={}).error == ["Game has already ended"]


def test_fog_hides_units_from_orders_too_until_it_is_lifted():
    client, zergling = Client("FindAndDefeatZerglings"), 105
    visible = {unit.tag for unit in client.units(zergling)}
    everyone = client.look(disable_fog=True).observation.raw_data.units
    hidden = [unit for unit in everyone if unit.unit_type == zergling and unit.tag not in visible]
    assert len(hidden) + len(client.units(zergling)) == 25 > len(visible)
    assert client.order(ATTACK, *client.units(MARINE), on=hidden[0]) == Result.Error
    client.debug(game_state="show_map")
    assert client.order(ATTACK, *client.units(MARINE), on=hidden[0]) == Result.Success
    client.debug(game_state="show_map")
    client.step()
    assert len(client.units(zergling)) < 25


def test_a_raw_command_reaches_those_of_a_mixed_group_that_have_it():
    client = Client("CollectMineralsAndGas")
    client.add(MARINE, 35, 30)
    group, field = [client.units(SCV)[0], *client.units(MARINE)], client.units(MINERAL_FIELD)[0]
    assert client.order(GATHER, *group, on=field) == Result.Success
    assert client.units(SCV)[0].orders[0].target_unit_tag == field.tag
    assert not client.units(MARINE)[0].orders


@pytest.mark.parametrize("affects", [False, True])
def test_a_raw_command_selects_only_if_asked_to(affects):
    client = Client("CollectMineralShards", raw_affects_selection=affects)
    client.step()
    first, second = client.units(MARINE)
    client.order(MOVE, first, to=(30, 30))
    assert [unit.is_selected for unit in client.units(MARINE)] == [affects, False]
    client.order(0, second)  # No ability: it only selects.
    assert [unit.is_selected for unit in client.units(MARINE)] == [False, affects]


def test_an_action_in_either_form_is_reported_in_both():
    client = Client("DefeatRoaches")
    client.step()
    marines, roach = client.units(MARINE), client.units(ROACH)[0]
    client.order(3674, *marines, on=roach)  # The general Attack.
    (first,) = client.look().actions
    client.act(action_feature_layer=first.action_feature_layer)
    (second,) = client.look().actions
    assert first == second
    order = second.action_raw.unit_command
    assert (order.ability_id, order.target_unit_tag) == (ATTACK, roach.tag)
    assert sorted(order.unit_tags) == [marine.tag for marine in marines]


def test_debug_creates_wounds_and_kills():
    client = Client("MoveToBeacon")
    order = {"unit_type": 45, "owner": 1, "pos": {"x": 30, "y": 30}, "quantity": 2}
    client(debug={"debug": [{"create_unit": order}]})
    first, second = client.units(45)
    wound = {"unit_value": {"unit_value": "Life", "value": 7, "unit_tag": first.tag}}
    client(debug={"debug": [wound, {"kill_unit": {"tag": [second.tag]}}]})
    client(step={})
    assert [(unit.tag, unit.health) for unit in client.units(45)] == [(first.tag, 7)]
    assert "game_state god is unsupported" in client.debug(game_state="god").error[0]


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
ABILITY = st.sampled_from([0, 1, 4, 16, 23, 295, 296, 318, 319, 320, 419, 524, 203, 3671]) | WHOLE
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


@settings(max_examples=25)
@given(st.data())
def test_any_action_gets_a_result_and_the_game_goes_on(data):
    cropped = data.draw(st.booleans())
    layers = LAYERS | {"crop_to_playable_area": cropped}
    client = Client("BuildMarines", feature_layer=layers, raw_crop_to_playable_area=cropped)
    client.debug(game_state="minerals")
    tags = [unit.tag for kind in (18, 45, 341, 342) for unit in client.units(kind)[:2]]
    any_action = actions(st.sampled_from(tags) | st.integers(0, 2**64 - 1))
    for action in data.draw(st.lists(any_action, min_size=10, max_size=20)):
        assert client.act(**action) in list(Result)
        assert not client(step={"count": 8}).error
    assert all(math.isfinite(unit.pos.x + unit.pos.y) for unit in client.units(45))


def test_a_pixel_or_a_group_out_of_range_is_refused_by_its_result():
    client = Client("MoveToBeacon")
    click = {"selection_screen_coord": {"x": 999, "y": 0}, "type": 1}
    assert client.act(action_feature_layer={"unit_selection_point": click}) == Result.Error
    group = {"action": "Set", "control_group_index": 10}
    assert client.act(action_ui={"control_group": group}) == Result.Error


@settings(max_examples=25)
@given(st.data())
def test_any_query_gets_an_answer_for_each_of_its_parts(data):
    client = Client("CollectMineralsAndGas")
    tag = st.sampled_from([unit.tag for unit in client.look().observation.raw_data.units])
    tag |= st.integers(0, 2**64 - 1)
    parts = {
        "pathing": fixed(start_pos=POINT, end_pos=POINT) | fixed(unit_tag=tag, end_pos=POINT),
        "abilities": fixed(unit_tag=tag),
        "placements": fixed(ability_id=ABILITY, target_pos=POINT, placing_unit_tag=tag),
    }
    asked = {
        name: data.draw(st.lists(part, min_size=8, max_size=8)) for name, part in parts.items()
    }
    answer = client(query=asked | {"ignore_resource_requirements": True}).query
    assert [len(getattr(answer, name)) for name in parts] == [8, 8, 8]
    assert all(0 <= path.distance < 200 for path in answer.pathing)
