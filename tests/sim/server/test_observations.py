"""What the observation and the game's description say."""

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as api

from tests.sim.server.client import (
    ATTACK,
    BARRACKS,
    BUILD_DEPOT,
    COMMAND_CENTER,
    DEPOT,
    LAYERS,
    MARINE,
    MOVE,
    OWN_TYPE,
    ROACH,
    SCV,
    SKIRMISH,
    TRAIN_SCV,
    ZEALOT,
    Client,
    at,
    pixels,
)


def tags_of(response):
    return [unit.tag for unit in response.observation.raw_data.units]


def test_the_unit_list_is_shuffled_anew_and_each_death_is_told_once():
    client = Client("DefeatRoaches")
    first, second = tags_of(client.step()), tags_of(client.step())
    assert first != second
    assert sorted(first) == sorted(second)
    client.order(MOVE, *client.units(MARINE)[:3], on=client.units(ROACH)[0])
    frames = [client.step(16) for _ in range(15)]
    dead = [tag for frame in frames for tag in frame.observation.raw_data.event.dead_units]
    assert dead
    assert sorted(dead) == sorted(set(first) - set(tags_of(frames[-1])))


def test_a_unit_is_on_the_screen_while_any_part_of_it_is():
    client = Client("BuildMarines")
    camera = client.look().observation.raw_data.player.camera
    client.add(MARINE, camera.x + 12.3, 20)  # Its radius is 0.375.
    client.add(MARINE, camera.x - 12.4, 20)
    assert [unit.is_on_screen for unit in client.units(MARINE)] == [True, False]


def test_the_score_is_the_running_total_rounded():
    client = Client(SKIRMISH)
    client.order(ATTACK, *client.units(OWN_TYPE), on=client.units(ZEALOT)[0])
    scores = [client.step(8).observation.score for _ in range(50)]
    dealt = [each.score_details.total_damage_dealt for each in scores]
    totals = [0.03 * (each.life + each.shields) for each in dealt]
    assert max(totals) > 2
    assert [each.score for each in scores] == pytest.approx(totals, abs=0.5001)


def categories(table):
    return table.army, table.economy, table.technology


def test_the_scores_tables_count_by_category_and_a_restart_keeps_their_totals():
    client = Client("BuildMarines")
    client.debug(game_state="minerals")
    client.add(BARRACKS, 41.5, 32.5)
    client.add(MARINE, 36, 22, quantity=6)
    client.add(ROACH, 39, 22, owner=2)
    client.add(DEPOT, 43, 26)
    wound = {"unit_value": "Life", "value": 1}
    for victim in (*client.units(ROACH), *client.units(DEPOT)):
        client.debug(unit_value=wound | {"unit_tag": victim.tag})
        client.order(ATTACK, *client.units(MARINE), on=victim)
        client.step(80)
    client.order(BUILD_DEPOT, client.units(SCV)[0], to=(36, 28))
    client.step(150)
    client.add(DEPOT, 43, 26)
    client.order(TRAIN_SCV, *client.units(COMMAND_CENTER))
    details, start = client.step(8).observation.score.score_details, 400 + 12 * 50
    assert categories(details.used_minerals) == (300, start + 2 * 100 + 50, 150)
    assert categories(details.total_used_minerals) == (300, start + 2 * 100, 150)  # If finished.
    assert categories(details.lost_minerals) == (0, 100, 0)
    assert details.friendly_fire_minerals == details.lost_minerals
    assert (details.killed_minerals.army, details.killed_vespene.army) == (75, 25)
    assert details.collected_minerals > 0
    client(restart_game={})
    later = client.look().observation.score.score_details
    assert categories(later.used_minerals) == (0, start, 0)
    assert categories(later.total_used_minerals) == (300, 2 * start + 2 * 100, 150)
    assert (later.spent_minerals, later.lost_minerals.economy) == (150, 100)
    assert later.collected_minerals == 0


def test_the_grids_show_walls_cliffs_ramps_and_buildings():
    client = Client(SKIRMISH)
    client.add(DEPOT, 16, 12)
    start = client(game_info={}).game_info.start_raw
    grids = np.stack([*map(pixels, (start.pathing_grid, start.placement_grid))], -1)
    heights = (pixels(start.terrain_height) - 127) / 8
    assert (start.map_size.x, grids.shape) == (21, (15, 24, 2))  # Padded to whole bytes.
    for (x, y), expected in {
        (8, 2): ([1, 1], 8),  # Open.
        (10, 2): ([0, 0], 8),  # The wall.
        (6, 12): ([1, 0], 9),  # The ramp.
        (2, 10): ([0, 0], 10),  # The cliff,
        (1, 13): ([1, 1], 10),  # and its top.
        (16, 12): ([0, 1], 8),  # The depot.
    }.items():
        assert (grids[y, x].tolist(), heights[y, x]) == expected
    client.add(MARINE, 1.5, 13.5)
    assert client.units(MARINE)[0].pos.z == 10
    assert [(each.x, each.y) for each in start.start_locations] == [(18.5, 2.5)]


def test_raw_cropping_moves_every_coordinate_by_the_playable_areas_corner():
    whole, cropped = Client("BuildMarines"), Client("BuildMarines", raw_crop_to_playable_area=True)
    seen = []
    for client, (left, bottom) in ((whole, (0, 0)), (cropped, (10, 8))):
        client.add(MARINE, 40 - left, 22 - bottom)
        (marine,), goal = client.units(MARINE), (42 - left, 34 - bottom)
        client.order(203, *client.units(COMMAND_CENTER), to=goal)  # Rally workers.
        client.order(MOVE, marine, to=goal)
        response = client.step(8)
        (marine,), raw = client.units(MARINE), response.observation.raw_data
        points = (
            marine.pos,
            marine.orders[0].target_world_space_pos,
            client.units(COMMAND_CENTER)[0].rally_targets[0].point,
            response.actions[-1].action_raw.unit_command.target_world_space_pos,
            raw.player.camera,
        )
        asked = {
            "pathing": [{"unit_tag": marine.tag, "end_pos": at(*goal)}],
            "placements": [{"ability_id": BUILD_DEPOT, "target_pos": at(*goal)}],
        }
        answer = client(query=asked | {"ignore_resource_requirements": True}).query
        start = client(game_info={}).game_info.start_raw
        grids = (raw.map_state.visibility, start.pathing_grid, start.placement_grid)
        part = slice(8 - bottom, 44 - bottom), slice(10 - left, 54 - left)
        seen.append(
            [*(value for point in points for value in (point.x + left, point.y + bottom))]
            + [answer.pathing[0].distance, answer.placements[0].result]
            + [cell for grid in grids for cell in pixels(grid)[part].ravel()]
        )
    assert seen[0] == pytest.approx(seen[1])
    area = start.playable_area
    assert (start.map_size.x, start.map_size.y) == (area.p1.x, area.p1.y) == (44, 36)
    assert (area.p0.x, area.p0.y) == (0, 0)


def test_a_cropped_minimap_is_filled_by_the_playable_area():
    layers = LAYERS | {"minimap_resolution": at(88, 88), "crop_to_playable_area": True}
    client = Client("MoveToBeacon", feature_layer=layers)
    client.act(action_ui={"select_army": {}})
    client.step()
    order = {"ability_id": MOVE, "target_minimap_coord": at(40, 28)}  # Two pixels to a unit.
    assert client.act(action_feature_layer={"unit_command": order}) == 1
    minimap = client.step(200).observation.feature_layer_data.minimap_renders
    position = client.units(MARINE)[0].pos
    assert (position.x, position.y) == pytest.approx((10 + 40.5 / 2, 44 - 28.5 / 2))
    assert np.argwhere(pixels(minimap.selected)).mean(0) == pytest.approx((28, 40), abs=0.5)


def test_only_a_map_with_an_enemy_has_a_computer_and_it_has_a_difficulty():
    assert len(Client("MoveToBeacon")(game_info={}).game_info.player_info) == 1
    computer = Client(SKIRMISH)(game_info={}).game_info.player_info[1]
    assert (computer.type, computer.difficulty, computer.race_requested) == (2, api.Medium, 3)
