import numpy as np
import pytest
from pysc2.lib.features import FeatureUnit, Player

from sc2agents import UsageError, make_env
from sc2agents.algorithms.teachers import script_for
from sc2agents.envs.orders.commander import Commander
from sc2agents.evaluation.playing import play_episodes
from sc2agents.scripted.agents import RandomOrders
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.batches import take
from sc2agents.spec.minigames import BARRACKS, COMMAND_CENTER, DEPOT, MARINE, MINERAL_FIELD, SCV
from sc2agents.spec.orders import GROUPS, HEADINGS, POINTS, Group, points_around
from tests.helpers import MAPS, ROOT, assert_same, open_map, slow_but

ORDERS = {"actions": "orders", "resolution": 64, "layers": "ground"}
EAST, NORTH, WEST = 0, HEADINGS // 4, HEADINGS // 2
SIX = HEADINGS  # Added to a heading, the reach of 6.
PAIR = """
size = [24, 24]
time_limit = 60
end_when_gone = []
[[groups]]
type = "Marine"
owner = "agent"
at = [[6, 6], [6, 18]]
"""
BASE = """
size = [24, 24]
time_limit = 200
minerals = {minerals}
end_when_gone = []
[[groups]]
type = "CommandCenter"
owner = "agent"
at = [12.5, 12.5]
[[groups]]
type = "MineralField"
at = [4, 12.5]
[[groups]]
type = "SCV"
owner = "agent"
at = [8, 12]
"""


class Game:
    def __init__(self, folder, text, **options):
        (path := folder / "game.toml").write_text(text)
        self.env, self.interface = open_map(str(path), [1], **ORDERS | options)
        self.verbs = [verb.name for verb in self.interface.orders.verbs]
        self.seen = take(self.env.reset(), 0)

    def rows(self, unit_type):
        """From north to south."""
        rows = np.flatnonzero(self.seen["units"][:, FeatureUnit.unit_type] == unit_type)
        return sorted(rows, key=lambda row: self.seen["units"][row, FeatureUnit.y])

    def places(self, unit_type):
        return self.seen["places"][GROUPS:][self.rows(unit_type)]

    def legal(self):
        return {self.verbs[verb] for verb in np.flatnonzero(self.seen["legal_who"].any(axis=1))}

    def order(self, what, who=0, where=0):
        """Returns the steps that it took."""
        observation, _, _, info = self.env.step(np.array([[self.verbs.index(what), who, where]]))
        self.seen = take(observation, 0)
        return info.durations[0]

    def wait(self, steps):
        for _ in range(steps):
            self.order("wait")


def test_a_select_is_made_only_when_it_is_needed(tmp_path):
    game = Game(tmp_path, PAIR)
    assert game.order("move", GROUPS + game.rows(MARINE)[0], SIX + EAST) == 2
    assert game.order("move", GROUPS + game.rows(MARINE)[0], SIX + EAST) == 1
    assert game.order("move", Group.ARMY, SIX + EAST) == 2
    assert game.order("move", Group.ARMY, SIX + EAST) == 1
    assert game.order("wait") == 1
    assert game.seen["game_loop"] == 7 * 8


def test_only_the_unit_that_is_named_walks_and_a_queued_order_starts_from_its_goal(tmp_path):
    game = Game(tmp_path, PAIR)
    before = game.places(MARINE)
    game.order("move", GROUPS + game.rows(MARINE)[1], SIX + EAST)
    assert game.order("move", Group.QUEUED, SIX + NORTH) == 1
    game.wait(14)
    np.testing.assert_allclose(game.places(MARINE) - before, [(0, 0), (6, -6)], atol=0.5)
    assert not game.seen["legal_who"][:, Group.QUEUED].any()


def test_a_point_keeps_its_heading_and_stops_at_the_edge():
    points = points_around(np.array([9.0, 0.0]), np.array([[-12.0, -12.0], [12.0, 12.0]]))
    np.testing.assert_allclose(
        points[[EAST, SIX + EAST, SIX + NORTH // 2]], [(11.5, 0), (12, 0), (12, -3)], atol=1e-5
    )


def test_order_steps_is_the_least_that_an_order_lasts(tmp_path):
    game = Game(tmp_path, PAIR, order_steps=3)
    assert [game.order("move", Group.ARMY), game.order("wait")] == [3, 3]


def test_an_illegal_order_is_a_wait_and_one_out_of_range_an_error(tmp_path):
    game = Game(tmp_path, PAIR)
    assert game.order("move", Group.IDLE_WORKERS) == 1
    assert not game.seen["units"][:, FeatureUnit.order_length].any()
    with pytest.raises(ValueError, match="Column 2"):
        game.order("move", 0, 10_000)


@pytest.mark.parametrize(
    ("minerals", "makes"),
    [(0, set()), (50, {"train_scv"}), (150, {"train_scv", "build_depot"})],
)
def test_what_cannot_be_paid_for_or_is_locked_is_not_legal(tmp_path, minerals, makes):
    game = Game(tmp_path, BASE.format(minerals=minerals))
    assert game.legal() == {"wait", "move", "gather", "rally"} | makes


def test_a_base_is_built_up_by_orders(tmp_path):
    game = Game(tmp_path, BASE.format(minerals=350))
    game.order("build_depot", Group.IDLE_WORKERS, EAST)  # On the Command Center, so beside it.
    assert not game.seen["legal_who"][:, GROUPS + game.rows(SCV)[0]].any()
    game.wait(75)
    game.order("build_barracks", GROUPS + game.rows(SCV)[0], SIX + NORTH)
    game.order("gather", Group.QUEUED, POINTS + game.rows(MINERAL_FIELD)[0])
    game.wait(150)
    game.order("train_marine", GROUPS + game.rows(BARRACKS)[0])
    game.order("train_scv", GROUPS + game.rows(COMMAND_CENTER)[0])
    game.wait(55)
    assert [len(game.rows(each)) for each in (DEPOT, BARRACKS, MARINE, SCV)] == [1, 1, 1, 2]
    assert game.seen["player"][Player.minerals] > 0


def test_beyond_the_screen_the_minimap_shows_the_army_and_takes_its_orders(tmp_path):
    text = PAIR.replace("[24, 24]", "[64, 24]\nfog = true").replace("[6, 18]", "[6, 7]")
    game = Game(tmp_path, text)
    for _ in range(40):
        game.order("move", Group.ARMY, 2 * SIX + EAST)
    assert not game.rows(MARINE)
    assert game.seen["last_function"] == FUNCTIONS.Move_minimap.id
    assert game.seen["places"][Group.ARMY, 0] - game.seen["areas"][0, 0, 0] == pytest.approx(
        51, abs=3
    )
    assert 0 < game.seen["unseen_for"][17, 6] < 40 * 8
    game.order("look", 0, POINTS)
    assert len(game.rows(MARINE)) == 2


@pytest.mark.parametrize("name", slow_but(["BuildMarines", "DefeatRoaches"], MAPS))
def test_the_game_accepts_nearly_every_legal_order(name):
    env, interface = open_map(name, range(8), **ORDERS)
    seen, agent, accepted = env.reset(), RandomOrders(0), []
    for _ in range(300):
        orders = agent.act(seen, None)
        seen, _, done, _ = env.step(orders)
        accepted += list(seen["last_function"][(orders[:, 0] > 0) & ~done, 0] > 0)
    assert np.mean(accepted) > 0.95
    assert interface.observation_space().contains(take(seen, 0))


def test_the_functions_do_not_depend_on_the_order_of_the_rows():
    env, interface = open_map("DefeatZerglingsAndBanelings", range(16), **ORDERS)
    seen, agent, every = env.reset(), RandomOrders(0), np.ones(16, bool)
    for _ in range(8):
        seen = env.step(agent.act(seen, None)).observation
    functions = []
    for direction in (1, -1):
        commander = Commander(load_scenario("DefeatZerglingsAndBanelings"), interface, 16)
        mine = {key: array.copy() for key, array in seen.items()}
        for units in mine["units"]:
            listed = units[units[:, 0] > 0]
            units[: len(listed)] = sorted(listed.tolist())[::direction]
        commander.annotate(mine, every)
        by_place = mine["units"][..., FeatureUnit.x] * 64 + mine["units"][..., FeatureUnit.y] + 1
        who = (mine["legal_who"][:, 2, GROUPS:] * by_place).argmax(axis=1) + GROUPS
        whom = (mine["legal_where"][:, 2, POINTS:] * by_place).argmax(axis=1) + POINTS
        commander.plan(np.stack([np.full(16, 2), who, whom], axis=1).astype(np.int32), mine)
        functions.append([commander.functions(step, mine) for step in range(2)])
    np.testing.assert_array_equal(*functions)


@pytest.mark.parametrize("name", slow_but(["FindAndDefeatZerglings"], MAPS))
def test_orders_play_the_same_through_pysc2(name, protocol_server):
    options = ORDERS | {"order_steps": 3 if name in MAPS[-2:] else 1}
    (batched, _), (served, _) = (open_map(name, [3], each, **options) for each in ("sim", "sc2"))
    with batched, served:
        seen, agent = batched.reset(), RandomOrders(0)
        assert_same(seen, served.reset())
        for _ in range(60):
            orders = agent.act(seen, None)
            (seen, reward, _, info), theirs = batched.step(orders), served.step(orders)
            assert_same(seen, theirs.observation)
            assert (reward, info.durations) == (theirs.reward, theirs.info.durations)
            np.testing.assert_array_equal(info.step_rewards, theirs.info.step_rewards)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("MoveToBeacon", 24),
        ("CollectMineralShards", 125),
        pytest.param("CollectMineralsAndGas", 5500, marks=pytest.mark.slow),
        pytest.param("FindAndDefeatZerglings", 44, marks=pytest.mark.slow),
    ],
)
def test_a_script_keeps_most_of_its_skill_in_orders(name, least):
    with make_env(name, 4, backend="sim", **ORDERS) as env:
        assert play_episodes(script_for(env.game_map, env.interface), env, 4, name).mean > least


@pytest.mark.parametrize("order_steps", [pytest.param(1, marks=pytest.mark.slow), 6])
def test_the_marines_script_plays_on_when_a_worker_is_walled_in(order_steps):
    with make_env("BuildMarines", 4, backend="sim", order_steps=order_steps, **ORDERS) as env:
        script = script_for(env.game_map, env.interface)
        assert min(play_episodes(script, env, 4, env.name).scores) > 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": "order"}, "Did you mean orders"),
        ({"order_steps": 4}, "only with --actions orders"),
        (ORDERS | {"order_steps": 0}, "order_steps"),
        (ORDERS | {"layers": "none"}, "minimap.camera"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        make_env("FindAndDefeatZerglings", backend="sim", **options)


def test_the_example_scenarios_offer_their_own_verbs():
    interface = make_env(ROOT / "maps" / "defence.toml", actions=" Orders ").interface
    assert [verb.name for verb in interface.orders.verbs] == ["wait", "move", "attack", "heal"]
