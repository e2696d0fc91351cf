"""Unit types as data. The figures are worked by hand from `data/units.toml`."""

import math
import re

import numpy as np
import pytest
from pysc2.lib.features import FeatureUnit

from benchmarks.fidelity.stage import Kind
from sc2agents.sim.enums import ENEMY, Command, Result, Task
from sc2agents.sim.rules.geometry import bearing
from sc2agents.sim.scenarios.catalog import stock_names
from sc2agents.spec.interface import ALL_SCREEN_LAYERS
from tests.helpers import ROOT
from tests.sim.staging import arena, group, place, playing

SMAC = 'balance = "smac"\n'  # Stored files say so, and get the same figures as any other.
OWN = len(Kind)  # The kind of a scenario's first type of its own.


def dummy(stage, kind, x, y, **fields):
    """An enemy that neither fights back nor, if it is Zerg, heals."""
    stage.game["types"][kind]["passive"], stage.game["types"][kind]["regeneration"] = True, 0
    return stage.add(kind, x, y, ENEMY, **fields)


def losses(stage, victim, loops):
    """By the loop in which life or shields were lost."""
    lost = {}
    for loop in range(loops):
        before = victim["health"] + victim["shields"]
        stage.run(1)
        if (change := before - victim["health"] - victim["shields"]) > 0:
            lost[loop] = float(change)
    return lost


@pytest.mark.parametrize(
    ("attacker", "victim", "balance", "hits"),
    [
        (Kind.Marine, Kind.Marauder, SMAC, [6 - 1]),
        (Kind.Marauder, Kind.Marine, SMAC, [10]),
        (Kind.Marauder, Kind.Roach, SMAC, [10 + 10 - 1]),
        (Kind.Stalker, Kind.Roach, SMAC, [13 + 5 - 1]),
        (Kind.Stalker, Kind.Roach, "", [13 + 5 - 1]),
        (Kind.Stalker, Kind.Medivac, SMAC, [13 + 5 - 1]),
        (Kind.Zealot, Kind.Roach, SMAC, [8 - 1, 8 - 1]),
        (Kind.Colossus, Kind.Roach, SMAC, [2 * (10 - 1)]),
        (Kind.Colossus, Kind.Marine, "", [2 * (10 + 5)]),
        (Kind.Hydralisk, Kind.Zealot, SMAC, [12]),  # Shields have no armour.
        (Kind.Zergling, Kind.SpineCrawler, SMAC, [5 - 2]),
        (Kind.Baneling, Kind.Zealot, SMAC, [20 + 15]),
        (Kind.SpineCrawler, Kind.Marauder, SMAC, [25 + 5 - 1]),
    ],
)
def test_the_first_attack_does_damage_plus_bonus_less_armour(attacker, victim, balance, hits):
    stage = arena(balance)
    unit, target = stage.add(attacker, 8, 12), dummy(stage, victim, 12, 12)
    stage.order([unit], Command.ATTACK, target)
    lost = losses(stage, target, 60)
    assert [damage for loop, damage in lost.items() if loop < min(lost) + 8] == hits


@pytest.mark.parametrize(
    ("attacker", "seconds"),
    [
        (Kind.Marauder, 1.5),
        (Kind.Stalker, 1.87),
        (Kind.Zealot, 1.2),
        (Kind.Colossus, 1.5),
        (Kind.Hydralisk, 0.825),
        (Kind.SpineCrawler, 1.85),
    ],
)
def test_attacks_come_a_period_and_half_a_loop_of_jitter_apart(attacker, seconds):
    stage = arena(SMAC + "units.Marine.health = 10000")
    unit, target = stage.add(attacker, 8, 12), dummy(stage, Kind.Marine, 12, 12)
    stage.order([unit], Command.ATTACK, target)
    loops = np.array([*losses(stage, target, 1500)])
    attacks = loops[np.diff(loops, prepend=-99) > 8]
    assert np.diff(attacks).mean() == pytest.approx(16 * seconds + 0.5, abs=0.4)


def test_shields_go_first_and_come_back_after_ten_quiet_seconds():
    stage = arena()
    marine, zealot = stage.add(Kind.Marine, 8, 12), dummy(stage, Kind.Zealot, 12, 12)
    stage.run_until(lambda: zealot["health"] < 100)
    assert (zealot["shields"], zealot["health"]) == (0, 97)  # The ninth hit: 6, less 2, less 1.
    stage.order([marine], Command.MOVE, (1, 1))
    stage.run(159)
    assert zealot["shields"] == 0
    stage.run(16)
    assert (zealot["shields"], zealot["health"]) == (2, 97)


def test_armour_leaves_half_a_point_of_any_hit():
    stage = arena("units.Roach.armor = 50")
    stage.add(Kind.Marine, 8, 12)
    assert set(losses(stage, dummy(stage, Kind.Roach, 12, 12), 50).values()) == {0.5}


def test_a_ground_weapon_neither_picks_nor_takes_a_target_in_the_air():
    stage = arena()
    marauder, medivac = stage.add(Kind.Marauder, 8, 12), dummy(stage, Kind.Medivac, 10, 12)
    assert stage.order([marauder], Command.ATTACK, medivac) == Result.Error
    assert not losses(stage, medivac, 50)


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [
        (Kind.Medivac, Kind.Marine, False),
        (Kind.Colossus, Kind.Marine, False),
        (Kind.Colossus, Kind.Colossus, True),
        (Kind.Zealot, Kind.Marine, True),
    ],
)
def test_units_collide_only_in_their_own_plane(one, other, collide):
    stage = arena()
    pair = stage.add(one, 12, 12), stage.add(other, 12.1, 12)
    stage.run(20)
    apart = sum(unit["radius"] for unit in pair) - 1 / 16 if collide else 0.1
    assert math.dist(*map(place, pair)) == pytest.approx(apart, abs=0.01)


def test_a_missile_takes_its_time_and_outlives_its_shooter():
    stage = arena("units.Marauder.missile_speed = 4")
    marauder, marine = stage.add(Kind.Marauder, 8, 12), dummy(stage, Kind.Marine, 13, 12)
    stage.run_until(lambda: stage.game["shot_count"])
    marauder["health"], stage.game["casualties"] = 0, True
    # One more loop until it is launched, then 5 units at a quarter a loop.
    assert stage.run_until(lambda: marine["health"] == 35) == 1 + 20


def test_beams_burn_the_line_across_the_target_and_nobody_behind_it():
    stage = arena(SMAC + "units.Marine.health = 100")
    colossus, target = stage.add(Kind.Colossus, 6, 12), dummy(stage, Kind.Marine, 12, 12)
    others = [dummy(stage, Kind.Marine, *at) for at in [(12, 13.5), (12, 11), (12, 10), (13, 12)]]
    friend = stage.add(Kind.SCV, 12, 12.75)
    stage.order([colossus], Command.ATTACK, target)
    stage.run(25)
    assert [unit["health"] for unit in (target, *others, friend)] == [70, 70, 70, 100, 100, 45]


def test_splash_reaches_foes_round_the_target_on_its_level():
    stage = arena("cliffs = [[13, 0, 24, 24]]\nunits.Marauder.splash = 2.5")
    marauder, target = stage.add(Kind.Marauder, 7, 12), dummy(stage, Kind.Marine, 12, 12)
    others = [dummy(stage, Kind.Marine, *at) for at in [(12, 14.8), (12, 9), (14.5, 12)]]
    stage.order([marauder], Command.ATTACK, target)
    stage.run(20)
    assert [unit["health"] for unit in (target, *others)] == [35, 35, 45, 45]


def test_a_static_defence_fires_within_its_range_and_blocks_its_cells():
    stage = arena(SMAC)
    crawler = stage.add(Kind.SpineCrawler, 12, 12, ENEMY)
    near, far = stage.add(Kind.SCV, 12, 4), stage.add(Kind.SCV, 12, 21)
    stage.run(200)
    assert (near["alive"], far["health"], place(crawler)) == (False, 45, (12, 12))
    assert np.count_nonzero(stage.game["footprints"] == crawler["slot"]) == 4


def test_a_healer_mends_nine_a_second_for_a_third_as_much_energy():
    stage = arena()
    medivac, marine = stage.add(Kind.Medivac, 10, 12), stage.add(Kind.Marine, 12, 12, health=10)
    stage.order([medivac], Command.HEAL, marine)
    stage.run(32)
    assert marine["health"] == 10 + 18
    assert medivac["energy"] == pytest.approx(50 - 18 * 0.33 + 2 * 0.5625)
    stage.run(100)
    assert (marine["health"], medivac["order"]["task"]) == (45, Task.IDLE)


def test_healers_pick_the_lowest_share_of_life_one_each_and_no_machine():
    stage = arena()
    for y in (11, 13):
        stage.add(Kind.Medivac, 10, y)
    kinds = (Kind.Marauder, 25), (Kind.Marine, 18), (Kind.Marine, 40), (Kind.Stalker, 1)
    hurt = [
        stage.add(kind, 12, 9 + 2 * row, health=health) for row, (kind, health) in enumerate(kinds)
    ]
    stage.run(16)
    before = [float(unit["health"]) for unit in hurt]
    stage.run(16)
    assert [unit["health"] - was for unit, was in zip(hurt, before, strict=True)] == [9, 9, 0, 0]


def test_a_healer_waits_for_five_energy():
    stage = arena()
    medivac = stage.add(Kind.Medivac, 10, 12, energy=0)
    marine = stage.add(Kind.Marine, 12, 12, health=10)
    assert 143 <= stage.run_until(lambda: marine["health"] > 10) <= 143 + 8  # 5 / 0.5625 seconds.
    stage.run(100)
    assert 0 <= medivac["energy"] < 5


def test_shields_and_energy_show_in_the_layers_and_the_unit_list():
    stage = arena()
    stage.add(Kind.Stalker, 6, 12, shields=20)
    stage.add(Kind.Medivac, 18, 12)
    seen = stage.observe()
    layers = dict(zip(ALL_SCREEN_LAYERS, seen["screen"], strict=True))
    names = "unit_shields", "unit_shields_ratio", "unit_energy", "unit_energy_ratio"
    assert [layers[name].max() for name in names] == [20, 64, 50, 64]
    columns = [FeatureUnit.shield, FeatureUnit.shield_ratio, FeatureUnit.energy]
    assert sorted(seen["units"][:2, columns].tolist()) == [[0, 0, 50], [20, 63, 0]]


def test_a_type_of_ones_own_has_its_figures_and_an_id_that_the_game_lacks():
    stage = arena("[units.Sniper]\nhealth = 20\nspeed = 4\ndamage = 30\nrange = 10")
    sniper, roach = stage.add(OWN, 2, 12), dummy(stage, Kind.Roach, 12.9, 12)
    assert [*losses(stage, roach, 12).values()] == [29]
    stage.order([sniper], Command.MOVE, (2, 22))
    stage.run(16)
    assert place(sniper) == (2, 16)
    assert stage.games.scenario.own_types == {1943: "Sniper"}


@pytest.mark.parametrize("name", ["Zealot", "Colossus", "Baneling", "Medivac", "SpineCrawler"])
def test_a_copy_under_another_name_fights_exactly_as_its_model(name):
    def battle(kind):
        sides = [group("Marine", "agent", [5, 12], "count = 8, attack = [18, 12]")]
        sides += [group(kind, "enemy", [18, 12], "count = 2"), group("Roach", "enemy", [15, 12])]
        stage = playing(sides, f'units.Copy.like = "{name}"')
        stage.run(200)
        assert stage.game["damage_dealt"]["life"] > 0
        return stage.units[["x", "y", "health", "shields", "energy", "alive"]].tolist()

    assert battle("Copy") == battle(name)


def test_no_rule_names_a_unit_type():
    names = re.compile(rf"\b({'|'.join(stock_names())})\b|type_id *[=!]=", re.IGNORECASE)
    for source in (ROOT / "sc2agents" / "sim" / "rules").glob("*.py"):
        code = re.sub(r'""".*?"""|#[^\n]*', "", source.read_text(), flags=re.DOTALL)
        assert not names.search(code), source.name


def test_a_bearing_is_the_angle_of_its_direction():
    for angle in np.linspace(0, 2 * math.pi, 720, endpoint=False):
        assert bearing(math.cos(angle), math.sin(angle)) == pytest.approx(angle, abs=2e-5)
