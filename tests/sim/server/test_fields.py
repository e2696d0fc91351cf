"""Every field of the observation and the game's description is filled, or documented as empty."""

import os
import re
from pathlib import Path

import pytest
from google.protobuf import text_format
from s2clientprotocol import sc2api_pb2 as api

from benchmarks.fidelity import recordings
from tests.helpers import ROOT
from tests.sim.server.client import (
    ATTACK,
    BARRACKS,
    BUILD_DEPOT,
    COMMAND_CENTER,
    DEPOT,
    GATHER,
    GEYSER,
    LAYERS,
    MARINE,
    MEDIVAC,
    MINERAL_FIELD,
    OWN_TYPE,
    ROACH,
    SCV,
    SKIRMISH,
    TRAIN_SCV,
    ZEALOT,
    Client,
    at,
)

ECHOES = ("Action", "InterfaceOptions")  # What the client itself sent.
needs_recordings = pytest.mark.skipif(
    not recordings.are_present(), reason=f"{recordings.VARIABLE} is not set"
)


def recorded_game_info():
    text = Path(os.environ[recordings.VARIABLE], "roaches_game_info.txt").read_text()
    return text_format.Parse(text, api.ResponseGameInfo())


def documented_as_empty():
    section = (ROOT / "docs" / "protocol.md").read_text().split("### Empty fields")[1]
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \|", section.split("\n#")[0], re.MULTILINE)
    return {(message, name) for message, names in rows for name in re.findall(r"`(\w+)`", names)}


def filled(message, path=()):
    """The paths, of (message, field), to all values other than zero. An image is one value."""
    for field, content in message.ListFields():
        here = (*path, (message.DESCRIPTOR.name, field.name))
        for value in content if field.is_repeated else [content]:
            if field.message_type and field.message_type.name != "ImageData":
                yield from filled(value, here)
            elif value.data.strip(b"\0") if field.message_type else value:
                yield here


def fields_of(descriptor, left_out):
    for field in descriptor.fields:
        if (descriptor.name, field.name) not in left_out:
            yield descriptor.name, field.name
            if field.message_type and field.message_type.name not in (*ECHOES, "ImageData"):
                yield from fields_of(field.message_type, left_out)


def watch(client, steps, loops=16):
    return [client(game_info={}).game_info, *(client.step(loops) for _ in range(steps))]


def select(client, *units):
    client.order(0, *units)
    return client.step()


def tour_of_a_base():
    layers = LAYERS | {"allow_cheating_layers": True}
    client = Client("CollectMineralsAndGas", feature_layer=layers, raw_affects_selection=True)
    workers, (base,), geyser = client.units(SCV), client.units(COMMAND_CENTER), client.units(GEYSER)
    client.debug(game_state="minerals")
    client.add(20, geyser[0].pos.x, geyser[0].pos.y)
    client.order(GATHER, *workers[:3], on=client.units(20)[0])
    client.order(GATHER, *workers[3:8], on=client.units(MINERAL_FIELD)[0])
    client.order(BUILD_DEPOT, workers[8], to=(35, 22))
    client.order(203, base, on=client.units(MINERAL_FIELD)[0])
    client.order(TRAIN_SCV, base)
    client.order(TRAIN_SCV, workers[9])  # Refused.
    client.act(action_ui={"control_group": {"action": "Set", "control_group_index": 3}})
    client.act(action_chat={"message": "gl hf"})
    return watch(client, 12, 32)


def tour_of_a_battle():
    client = Client(SKIRMISH, raw_affects_selection=True)
    client.add(BARRACKS, 17.5, 12.5, owner=2)
    client.add(ROACH, 7, 5, owner=2)
    client.add(ROACH, 8, 8)
    client.add(ROACH, 3, 8)
    (guard,), (medivac,), own = client.units(OWN_TYPE), client.units(MEDIVAC), client.units(ROACH)
    client.debug(unit_value={"unit_value": "Life", "value": 1, "unit_tag": own[-1].tag})
    frames = [select(client, medivac), select(client, guard, medivac)]
    client.order(ATTACK, guard, on=own[-1])
    frames += watch(client, 12)
    for enemy in client.units(BARRACKS):
        client.debug(unit_value={"unit_value": "Life", "value": 1, "unit_tag": enemy.tag})
        client.order(ATTACK, guard, on=enemy)
    frames += watch(client, 6)
    client.order(ATTACK, guard, on=client.units(ZEALOT)[0])
    return frames + watch(client, 12, 80)


def test_the_docs_list_exactly_the_fields_that_stay_empty():
    messages = [*tour_of_a_base(), *tour_of_a_battle(), *watch(Client("DefeatRoaches"), 1)]
    ours = {step for message in messages for path in filled(message) for step in path}
    empty, roots = documented_as_empty(), (api.ResponseObservation, api.ResponseGameInfo)
    the_rest = {field for root in roots for field in fields_of(root.DESCRIPTOR, empty)}
    assert the_rest - ours == set()
    assert empty & ours == set()


@needs_recordings
def test_what_the_real_game_filled_on_defeat_roaches_we_fill_there_too():
    layers = {"width": 24, "resolution": at(84, 84), "minimap_resolution": at(64, 64)}
    client = Client("DefeatRoaches", feature_layer=layers, raw_affects_selection=True, score=True)
    ours = [client(game_info={}).game_info]
    for frame in recordings.roach_frames():
        for action in frame.actions:
            action = api.Action.FromString(action.SerializeToString())
            action.ClearField("action_raw")  # Its tags are the real game's.
            client(action={"actions": [action]})
        ours.append(client.step(8))
    while not ours[-1].player_result:  # Its clicks were meant for units that stood elsewhere.
        client.order(ATTACK, client.units(MARINE)[0], on=client.units(ROACH)[0])
        ours += watch(client, 5, 32)
    real = [recorded_game_info(), *recordings.roach_frames()]
    paths = [{path for message in each for path in filled(message)} for each in (real, ours)]
    empty = documented_as_empty()
    assert {path for path in paths[0] - paths[1] if empty.isdisjoint(path)} == set()


@needs_recordings
def test_the_games_description_and_first_scores_are_the_recorded_ones():
    client, real = Client("DefeatRoaches"), recorded_game_info()
    ours = client(game_info={}).game_info
    ours.player_info[0].ClearField("player_name")  # The recorded game was older than that field.
    assert ours.player_info == real.player_info
    assert ours.start_raw.playable_area == real.start_raw.playable_area
    frames = recordings.roach_frames()
    assert figures(client.step(8)) == figures(frames[0])
    client.debug(kill_unit={"tag": [marine.tag for marine in client.units(MARINE)]})
    assert client.step(8).player_result == frames[44].player_result
    client(restart_game={})
    expected = {key: value for key, value in figures(frames[45]).items() if "damage" not in key[0]}
    assert figures(client.step(8)) == expected  # Ours died without a fight.


def figures(frame):
    """The score's details that are not zero."""
    details = frame.observation.score.score_details
    names = ([name for _, name in path] for path in filled(details))
    return {
        (name, *part): getattr(getattr(details, name), *part) if part else getattr(details, name)
        for name, *part in names
    }


@needs_recordings
def test_a_recorded_base_has_the_recorded_tables_of_supply_and_minerals_in_use():
    real, client = recordings.marine_frames()[1], Client("BuildMarines")
    client.debug(game_state="minerals")
    for index in range(5):
        client.add(BARRACKS, 35.5 + 4 * (index % 3), 34.5 - 4 * (index // 3))
        client.add(DEPOT, 32 + 2 * index, 21)
    client.add(SCV, 28, 22, quantity=6)
    client.add(MARINE, 40, 25, quantity=20)
    for barracks in client.units(BARRACKS):
        client.order(560, barracks)
    details = client.step(8).observation.score.score_details
    for row, table in ((0, details.food_used), (7, details.used_minerals)):
        assert [table.army, table.economy, table.technology] == [
            *real["score_by_category"][row, 1:4]
        ]
