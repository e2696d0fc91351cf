import pytest

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import ENEMY, PLAYER, Command, Outcome
from tests.sim.staging import arena, kill


@pytest.fixture
def stage():
    return Stage("DefeatRoaches")


def test_a_marine_fires_every_13_to_16_loops_for_6_less_armour(stage):
    marine, depot = stage.add(Kind.Marine, 25, 28), stage.add(Kind.SupplyDepot, 29, 28)
    stage.order([marine], Command.ATTACK, depot)
    waits = [
        stage.run_until(lambda left=400 - 5 * hit: depot["health"] == left) for hit in range(1, 30)
    ]
    assert set(waits[1:]) <= {12, 13, 14, 15, 16}
    assert sum(waits[1:]) / 28 == pytest.approx(13.77 + 0.5, abs=0.5)


def test_a_roachs_missile_flies_and_kills_in_three_hits(stage):
    marine = stage.add(Kind.Marine, 25, 28, cooldown=1e6)
    stage.add(Kind.Roach, 29.5, 28, ENEMY)
    stage.run_until(lambda: stage.game["shot_count"])
    assert stage.run_until(lambda: marine["health"] == 45 - 16) > 3
    stage.run_until(lambda: marine["health"] == 45 - 32)
    stage.run_until(lambda: not marine["alive"])
    assert stage.game["score"] == -1


def test_zerg_regenerate_and_marines_do_not(stage):
    marine = stage.add(Kind.Marine, 23, 21, health=10)
    roach = stage.add(Kind.Roach, 43, 35, ENEMY, health=10)
    stage.run(160)
    assert (marine["health"], roach["health"]) == pytest.approx((10, 12.734), abs=0.01)


def test_a_killed_baneling_splashes_foes_within_its_radius_and_no_friend(stage):
    near, far = stage.add(Kind.Marine, 32, 28), stage.add(Kind.Marine, 27, 28)
    friend = stage.add(Kind.Zergling, 30, 29, ENEMY)
    kill(stage, [stage.add(Kind.Baneling, 30, 28, ENEMY)])
    assert (near["health"], far["health"], friend["health"]) == (10, 45, 35)


@pytest.mark.parametrize(("command", "fires"), [(Command.MOVE, False), (Command.ATTACK, True)])
def test_only_an_attack_move_fires_on_the_way(stage, command, fires):
    marine = stage.add(Kind.Marine, 25, 28)
    roach = stage.add(Kind.Roach, 28, 32, ENEMY, cooldown=1e6)
    stage.order([marine], command, (43, 28))
    stage.run(40)
    assert (roach["health"] < 145) == fires


def test_a_hurt_unit_calls_only_its_neighbours(stage):
    marine = stage.add(Kind.Marine, 25, 28)
    victim, near, far = (stage.add(Kind.Roach, x, 28, ENEMY) for x in (30.8, 34, 42))
    stage.order([marine], Command.ATTACK, victim)
    stage.run(12)
    assert near["x"] < 34
    assert far["x"] == 42


def test_a_cleared_wave_pays_and_brings_marines_while_survivors_keep_their_wounds():
    stage = Stage("DefeatRoaches", empty=False)
    stage.all(Kind.Marine)[0]["health"] = 13
    kill(stage, [*stage.all(Kind.Roach), stage.all(Kind.Marine)[1]])
    marines = stage.all(Kind.Marine)
    assert stage.game["score"] == 4 * 10 - 1
    assert sorted(marine["health"] for marine in marines) == [13] + [45] * 12
    assert all(marine["selected"] for marine in marines)
    assert len(stage.all(Kind.Roach)) == 4


def test_losing_every_marine_is_a_defeat():
    stage = Stage("DefeatZerglingsAndBanelings", empty=False)
    kill(stage, stage.all(Kind.Marine))
    assert (stage.game["outcome"], stage.game["score"]) == (Outcome.DEFEAT, -9)


def test_the_unit_table_holds_the_army_of_a_player_who_wins_a_wave_every_3_seconds():
    stage = Stage("DefeatRoaches", empty=False)  # The best known score, 303, is 8 waves.
    for _ in range(40):
        kill(stage, stage.all(Kind.Roach))
    assert (stage.units["alive"] & (stage.units["owner"] == PLAYER)).sum() == 9 + 40 * 5


def test_a_unit_leaves_an_agent_that_walks_for_one_that_shoots_at_it(stage):
    stage.game["setup"]["passive_owners"] = PLAYER  # As SMAC's agents are.
    near, far = stage.add(Kind.Marine, 27, 28), stage.add(Kind.Marine, 25, 28)
    enemy = stage.add(Kind.Marine, 30, 28, ENEMY, health=1000)
    stage.order([near], Command.ATTACK, enemy)
    stage.run(10)
    stage.order([far], Command.ATTACK, enemy)
    stage.run(30)
    assert enemy["target"] == near["slot"]
    stage.order([near], Command.MOVE, (27, 26))
    stage.run(8 + 13)  # It looks round, and then ends its backswing.
    assert enemy["target"] == far["slot"]


@pytest.mark.parametrize(("reorders", "hits"), [(False, 2), (True, 1)])
def test_a_new_order_costs_a_zealot_its_second_hit(stage, reorders, hits):
    zealot, depot = stage.add(Kind.Zealot, 27.45, 28), stage.add(Kind.SupplyDepot, 29, 28)
    stage.order([zealot], Command.ATTACK, depot)
    stage.run_until(lambda: depot["health"] < 400)
    stage.order([zealot], *((Command.MOVE, (24, 28)) if reorders else (Command.ATTACK, depot)))
    stage.run(10)
    assert depot["health"] == 400 - hits * 7


@pytest.mark.parametrize(("kind", "fires"), [(Kind.Colossus, True), (Kind.Stalker, False)])
def test_of_idle_agents_only_a_colossus_fires_and_it_does_not_give_chase(stage, kind, fires):
    stage.game["setup"]["passive_owners"] = PLAYER | ENEMY
    agent, enemy = stage.add(kind, 25, 28), stage.add(Kind.Roach, 30, 28, ENEMY)
    stage.run(30)
    assert (enemy["health"] < 145) == fires
    stage.order([agent], Command.STOP)
    enemy["x"] = 34
    stage.run(30)
    assert agent["x"] == 25


def test_a_unit_in_range_stands_until_its_target_is_a_whole_unit_out_of_it(stage):
    stage.game["setup"]["passive_owners"] = ENEMY
    marine, enemy = (
        stage.add(Kind.Marine, 25, 28, cooldown=99),
        stage.add(Kind.Marine, 30, 28, ENEMY),
    )
    stage.order([marine], Command.ATTACK, enemy)
    for gap, stands in (4.9, True), (5.9, True), (6.1, False):
        enemy["x"] = 25.75 + gap
        stage.run(2)
        assert (marine["x"] == 25) == stands


@pytest.mark.parametrize(("shooter", "other"), [(PLAYER, ENEMY), (ENEMY, PLAYER)])
def test_neither_side_fires_into_fog_until_an_ally_sees_the_target(shooter, other):
    stage = arena("fog = true\nunits.Marine = { range = 12, sight = 4 }")
    stage.add(Kind.Marine, 4, 12, shooter)
    depot = stage.add(Kind.SupplyDepot, 14, 12, other)
    stage.run(40)
    assert depot["health"] == 400
    stage.add(Kind.SCV, 14, 16, shooter)
    stage.run(40)
    assert depot["health"] < 400


def test_an_order_to_attack_ends_where_fog_took_its_target():
    stage = arena("fog = true\nunits.Marine = { range = 12, sight = 4 }")
    marine, worker = stage.add(Kind.Marine, 4, 12), stage.add(Kind.SCV, 7, 12, ENEMY)
    stage.run(1)
    stage.order([marine], Command.ATTACK, worker)
    stage.run_until(lambda: worker["health"] < 45)
    worker["x"] = 15
    stage.run(30)
    assert worker["health"] == 39
    assert marine["x"] > 5
