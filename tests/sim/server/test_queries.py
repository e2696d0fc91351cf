import math

import pytest

from sc2agents.sim.enums import Result
from sc2agents.sim.server.queries import MAX_QUERIES
from tests.sim.server.client import (
    BARRACKS,
    BUILD_BARRACKS,
    BUILD_DEPOT,
    COMMAND_CENTER,
    DEPOT,
    GEYSER,
    MEDIVAC,
    MINERAL_FIELD,
    MOVE,
    OWN_TYPE,
    SCV,
    SKIRMISH,
    Client,
    at,
)


def distance(client, start, end):
    start = {"start_pos": at(*start)} if isinstance(start, tuple) else {"unit_tag": start.tag}
    return client(query={"pathing": [start | {"end_pos": at(*end)}]}).query.pathing[0].distance


def placement(client, ability, x, y, for_free=True, **more):
    asked = {"placements": [{"ability_id": ability, "target_pos": at(x, y)} | more]}
    answer = client(query=asked | {"ignore_resource_requirements": for_free}).query
    return answer.placements[0].result


def abilities(client, unit, for_free=False):
    asked = {"abilities": [{"unit_tag": unit.tag}], "ignore_resource_requirements": for_free}
    (answer,) = client(query=asked).query.abilities
    assert (answer.unit_tag, answer.unit_type_id) == (unit.tag, unit.unit_type)
    return {ability.ability_id for ability in answer.abilities}


def test_a_walker_goes_round_a_wall_and_a_flier_over_it():
    client = Client(SKIRMISH)
    (walker,), (flier,), goal = client.units(OWN_TYPE), client.units(MEDIVAC), (17.5, 5.5)
    tightest = math.dist((4.5, 2.5), (10, 10)) + 2 + math.dist((12, 10), goal)
    assert tightest <= distance(client, walker, goal) < tightest + 2
    assert distance(client, (4.5, 2.5), goal) == distance(client, walker, goal)
    assert distance(client, flier, goal) == 15
    assert distance(client, walker, (7.5, 6.5)) == 5
    assert distance(client, walker, (11, 5)) == distance(client, walker, (40, 5)) == 0


def test_a_path_may_start_inside_a_building():
    client = Client("BuildMarines")
    (base,) = client.units(COMMAND_CENTER)
    goal = base.pos.x + 10, base.pos.y
    assert distance(client, (base.pos.x, base.pos.y), goal) == pytest.approx(10)
    assert distance(client, base, goal) == pytest.approx(10)


def test_a_placement_is_answered_as_the_order_would_be():
    client = Client("CollectMineralsAndGas")
    assert placement(client, BUILD_DEPOT, 42, 22, for_free=False) == Result.NotEnoughMinerals
    assert placement(client, MOVE, 42, 22) == Result.NotSupported
    geyser, answers = client.units(GEYSER)[0].pos, set()
    sites = [(x, y) for x in range(18, 48, 3) for y in (18, 23, 27.5)] + [(geyser.x, geyser.y)]
    client.debug(game_state="minerals")
    worker = client.units(SCV)[0]
    for ability in (BUILD_DEPOT, 320, 318):  # And a Refinery, and a Command Center.
        for site in sites:
            answers.add(answer := placement(client, ability, *site))
            assert answer == client.order(ability, worker, to=site)
    assert answers == {1, Result.CantBuildLocationInvalid, Result.CantBuildTooCloseToResources}


def test_abilities_follow_the_bank_the_buildings_and_the_unit():
    client = Client("CollectMineralsAndGas")
    worker = client.units(SCV)[0]
    assert abilities(client, worker, for_free=True) - abilities(client, worker) >= {BUILD_DEPOT}
    assert BUILD_BARRACKS not in abilities(client, worker, for_free=True)
    assert not abilities(client, client.units(MINERAL_FIELD)[0])
    client.add(DEPOT, 42, 22)
    client.add(BARRACKS, 41.5, 32.5)
    assert BUILD_BARRACKS in abilities(client, worker, for_free=True)
    lift, land, barracks_flying = 452, 520, 46
    assert lift in abilities(client, client.units(BARRACKS)[0])
    assert client.order(lift, *client.units(BARRACKS)) == Result.Success
    (flier,) = client.units(barracks_flying)
    assert land in abilities(client, flier)
    assert placement(client, land, flier.pos.x, flier.pos.y, for_free=False) == Result.Success
    assert placement(client, 3678, 42, 22, placing_unit_tag=flier.tag) == 44  # The general Land.


def test_too_many_queries_are_refused():
    response = Client("MoveToBeacon")(query={"abilities": [{}] * (MAX_QUERIES + 1)})
    assert "More than 65,536 queries" in response.error[0]
