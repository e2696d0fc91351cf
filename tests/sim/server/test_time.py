"""Real time, on a clock that the test moves, and quick saves."""

from types import SimpleNamespace

import pytest
from s2clientprotocol import sc2api_pb2 as api

from tests.sim.server.client import ATTACK, MARINE, MOVE, ROACH, Client


@pytest.fixture
def time(monkeypatch):
    def sleep(seconds):
        fake.now += seconds

    fake = SimpleNamespace(now=100.0, monotonic=lambda: fake.now, sleep=sleep)
    monkeypatch.setattr("sc2agents.sim.server.match.time", fake)
    return fake


def loop_of(client, **request):
    return client.look(**request).observation.game_loop


def test_real_time_runs_at_22_4_loops_a_second_from_the_first_observation(time):
    client = Client("MoveToBeacon", realtime=True)
    time.sleep(30)
    assert loop_of(client) == 0
    time.sleep(10.01)
    assert loop_of(client, game_loop=8) == 224
    assert loop_of(client, game_loop=448) == 448
    assert time.now == pytest.approx(150)
    assert "steps by itself" in client(step={}).error[0]
    assert client.look(game_loop=2**32 - 1).player_result  # It waits no longer than the episode.
    assert time.now == pytest.approx(130 + 1920 / 22.4)
    client(restart_game={})
    time.sleep(5)
    assert loop_of(client) == 0


def test_a_team_map_in_real_time_reaches_the_loop_that_is_asked_for(time):
    client = Client("3m", realtime=True)
    assert [loop_of(client, game_loop=loop) for loop in (0, 8, 16)] == [0, 8, 16]


def test_a_late_order_takes_effect_when_it_arrives_and_the_game_is_as_if_stepped(time):
    live, stepped = Client("DefeatRoaches", realtime=True), Client("DefeatRoaches")
    marines = live.units(MARINE)
    time.sleep(2.51)
    stepped(step={"count": 56})
    for client in (live, stepped):
        client.order(MOVE, *marines, to=(33, 28))
    assert live.look(game_loop=120) == stepped.step(64)


def test_a_quick_load_brings_back_the_very_game_even_after_its_end():
    client = Client("DefeatRoaches")
    assert "quick_save" in client(quick_load={}).error[0]
    client.order(ATTACK, *client.units(MARINE)[:2], on=client.units(ROACH)[0])
    saved = client.step(20).observation
    client(quick_save={})
    future = client.step(200)
    assert future.observation.raw_data.event.dead_units
    assert client.step(2000).player_result
    for _ in range(2):
        assert client(quick_load={}).status == api.in_game
        assert client.look().observation == saved
        assert client.step(200) == future
        client(restart_game={})
