"""Scenario files of format 2: reading them, and playing them with no Python."""

import copy
import json
import re
import tomllib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from sc2agents import UsageError, evaluate
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.envs.views import view_of_first
from sc2agents.scripted.agents import RandomAgent
from sc2agents.sim.scenarios import load_scenario, parse_scenario
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.view import Ground
from tests.helpers import ROOT, assert_same, open_map
from tests.sim.staging import FIELD, MARINE, group, task

WALL = """\
format = 2
size = [22, 16]
time_limit = 60
walls = [[10, 4, 12, 12]]   # x0, y0, x1, y1

[[groups]]
type = "Marine"
owner = "agent"             # or "enemy", "neutral"
count = 5
at = [4, 8]

[[groups]]
type = "Zealot"
owner = "enemy"
count = 3
at = [18, 8]
attack = [4, 8]

[rewards]
enemy_killed = 10
unit_lost = -0.5
damage_dealt = 0.01
"""
EXAMPLES = [ROOT / "maps" / f"{name}.toml" for name in ("kiting", "maze", "defence")]
BUILT_IN = sorted((ROOT / "sc2agents" / "sim" / "scenarios").glob("*.toml"))


@pytest.fixture
def wall(tmp_path):
    (tmp_path / "wall.toml").write_text(WALL)
    return str(tmp_path / "wall.toml")


def test_zealots_come_round_the_wall_and_the_rewards_add_up(wall):
    env, interface = open_map(wall, [0])
    total, game, _ = 0.0, env.games.state[0], env.reset()
    while not game["outcome"]:
        env.step_async(interface.actions.rows(1))
        total += env.play()[1][0]
    left = np.bincount(game["units"]["owner"][game["units"]["alive"]], minlength=3)
    damage = sum(game["damage_dealt"].tolist())
    assert left[1] * left[2] == 0
    assert damage > 100
    assert total == pytest.approx(10 * (3 - left[2]) - 0.5 * (5 - left[1]) + 0.01 * damage)


def test_the_manuals_examples_make_one_scenario():
    first, *rest = re.findall(
        r"```toml[^\n]*\n(.*?)```", (ROOT / "docs/scenarios.md").read_text(), re.DOTALL
    )
    assert first == WALL
    assert_plays(parse_scenario("\n".join([first, *rest]).encode(), "manual.toml"), 20)


def test_functions_layers_and_unit_types_follow_from_the_file(wall):
    def derived(path):
        interface = make_interface(load_scenario(path))
        functions = {FUNCTIONS[function].name for function in interface.functions}
        return functions, {*interface.screen_layers}, interface.unit_types, interface.max_units

    selecting = {"no_op", "select_point", "select_rect", "select_army"}
    layers = {"player_relative", "selected", "unit_hit_points_ratio", "unit_shields_ratio"}
    fighting = selecting | {"Attack_screen", "Move_screen"}
    assert derived(wall) == (fighting, layers | {"pathable"}, (48, 73), 8)
    functions, layers, _, _ = derived(EXAMPLES[2])
    assert functions == fighting | {"Effect_Heal_screen"}
    assert {"height_map", "unit_energy_ratio", "unit_type"} < layers
    wide = task(f"size = [60, 9]\ntime_limit = 9\nfog = true\ngroups = [{MARINE}]").needs
    assert {FUNCTIONS[each].name for each in wide.functions} - selecting == {
        "move_camera", "Move_screen", "Move_minimap"
    }  # fmt: skip
    assert wide.minimap_layers == ("player_relative", "camera", "visibility_map")


def test_the_unit_list_has_room_for_spawns_without_end():
    spawn = '{ spawn = "Zergling", owner = "enemy", at = [5, 5], count = 2 }'
    endless = f'triggers = [{{ on = "kill", who = "enemy", do = {spawn} }}]'
    scenario = task(f"size = [20, 15]\ntime_limit = 9\ngroups = [{MARINE}]\n{endless}")
    assert scenario.needs.max_units == scenario.capacity == 384


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_plays_in_gymnasium_and_is_evaluated(path):
    with gymnasium.make("sc2agents/Scenario-v0", map=path) as env:
        check_env(env.unwrapped, skip_render_check=True)
    assert len({*evaluate(map=str(path), agent="random", episodes=8).scores}) > 1
    with pytest.raises(UsageError, match="have a script"):
        evaluate(map=str(path), agent="scripted", episodes=1)


@pytest.mark.usefixtures("protocol_server")
@pytest.mark.parametrize(
    "path",
    [EXAMPLES[2], *(pytest.param(path, marks=pytest.mark.slow) for path in EXAMPLES[:2])],
    ids=lambda path: path.stem,
)
def test_an_example_is_the_same_game_through_pysc2(path):
    options = {"step_mul": 16, "functions": "all", "layers": "all"}
    batched, interface = open_map(path, [3], **options)
    with open_map(path, [3], "sc2", **options)[0] as protocol:
        agent, observation = RandomAgent(interface, 0), batched.reset()
        assert_same(observation, protocol.reset())
        for _ in range(130):
            actions = agent.act(observation, None)
            ours, theirs = batched.step(actions), protocol.step(actions)
            assert_same(observation := ours.observation, theirs.observation)
            assert ours.done == theirs.done
            assert abs(ours.info.scores - theirs.info.scores) <= 0.5  # The protocol's is whole.


def test_a_spectator_sees_the_ground_and_the_files_own_names():
    env, _ = open_map(EXAMPLES[1], [0])
    env.reset()
    view = view_of_first(env.games)
    assert (view.ground[15, 7], view.ground[15, 6]) == (Ground.WALL, Ground.LOW)
    assert view.names == {1943: "Turret"}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + WALL,
        WALL.replace("\n", "\r\n\r\n"),
        WALL.upper(),
        WALL.lower().replace("\n", "  \n\t").replace('= "', '= " '),
        WALL.replace("format = 2\n", "").replace("count = 5", "count = 5.0"),
    ],
    ids=["mark", "CRLF", "upper", "spaces", "loose"],
)
def test_a_file_as_people_save_it_is_the_same_game(saved):
    def game(text):
        scenario = parse_scenario(text.encode(), "wall.toml")
        return SimVecEnv(scenario, make_interface(scenario), [0]).games.memory

    np.testing.assert_array_equal(game(saved), game(WALL))


def test_a_drawing_gives_the_same_ground_as_boxes():
    drawn = '\r\nground = """\r\n  #.....\r\n  ..^^^^\r\n\r\n  ../^^^\r\n  ..^^^^ \r\n"""\r\n'
    boxes = "size = [6, 4]\nwalls = [[0, 3, 1, 4]]\ncliffs = [[2, 0, 6, 3]]\nramps = [[2, 1, 3, 2]]"
    grounds = [
        task(f"time_limit = 9\ngroups = [{MARINE}]\n{text}").terrain.ground
        for text in (drawn, boxes)
    ]
    np.testing.assert_array_equal(*grounds)
    assert grounds[0][1].tolist() == [0, 0, Ground.RAMP, *[Ground.HIGH] * 3]


def trigger(text):
    return "[rewards]", f"[[triggers]]\n{text}\n[rewards]"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((WALL, "# Nothing yet."), "This file is empty"),
        (("format = 2", 'format = "2"'), "Write format = 2, with no quotes"),
        (("walls", "wall"), "key 'wall'. Did you mean walls?"),
        (("size = [22, 16]", ""), "The key size is missing. Add size = [22, 16]."),
        (("[22, 16]", "[22, 999]"), "size must be a whole number from 4 to 256, not 999"),
        (("12, 12]]", "9, 12]]"), "walls[1] is [10, 4, 9, 12], which covers nothing"),
        (("[[10, 4, 12, 12]]", "[10, 4, 12, 12]"), "walls[1] must be [x0, y0, x1, y1], not 10"),
        (('"Zealot"', '"Zelot"'), "groups[2].type 'Zelot'. Did you mean Zealot?"),
        (("at = [18, 8]", "at = [30, 8]"), "groups[2].at is [30, 8], off the field. Keep x from 0"),
        (("at = [18, 8]", "at = [11, 8]"), "groups[2].at is [11, 8], in a wall"),
        (("count = 3", "count = 385"), "groups[2].count must be a whole number from 0 to 384"),
        (("count = 3", "count = 380"), "385 units, and a game holds 384"),
        (("count = 3", "count = 350"), "and the open ground has 336"),
        (("count = 3", "count = " + "9" * 5000), "The number on line 15 is far too large"),
        (("count = 3", "count = 0x" + "f" * 5000), "groups[2].count must be a whole number"),
        (("count = 5", "count = 0"), "The agent starts with no unit"),
        (("0.01", "nan"), "rewards.damage_dealt must be a number from -1e+06 to 1e+06, not nan"),
        (("attack =", "hold = true\nattack ="), "groups[2] has both attack and hold. Keep one."),
        (("[rewards]", "[units.Zelot]\narmor = 2\n[rewards]"), "units.Zelot is none of the game's"),
        (("[rewards]", "[units.Zealot]\nspeed = 99\n[rewards]"), "units.Zealot.speed must be"),
        (("format = 2", 'format = 2\nbase = "DefeatRoaches"'), "Only format 1 has a base"),
        (trigger('on = "time"\ndo = []'), "triggers[1] does not say when. Add after or every"),
        (trigger('on = "time"\nevery = 0\ndo = []'), "triggers[1].every must be a number from"),
        (trigger('on = "kill"\nwho = "foe"\ndo = []'), "Unknown triggers[1].who 'foe'"),
        (trigger('on = "start"\ndo = [{ heal = "it" }]'), "do[1].heal is 'it', but no unit is"),
        (trigger('on = "start"\ndo = [{ win = 1 }]'), "triggers[1].do[1] is {'win': 1}. An action"),
        (("[rewards]", "[[triggers]]\n" * 49 + "[rewards]"), "49 entries. It can have at most 48"),
        (("[22, 16]", "[" * 5000), "nested too deeply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_names_the_file_the_key_and_the_fix(change, message):
    with pytest.raises(UsageError, match=f"^maps/wall.toml: .*{re.escape(message)}"):
        parse_scenario(WALL.replace(*change).encode(), "maps/wall.toml")


@pytest.mark.parametrize(
    ("path", "message"),
    [("~nobody-at-all/x.toml", "Write the path in full"), ("x.toml", "No such file")],
)
def test_a_path_that_leads_nowhere_is_named(path, message):
    with pytest.raises(UsageError, match=f"{path}.*{message}"):
        load_scenario(path)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def slots_of(value):
    """Each (table or list, key) in it."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots_of(value[key])


FILES = [tomllib.loads(path.read_text()) for path in EXAMPLES + BUILT_IN]
SLOTS = [slot for file in FILES for slot in slots_of(file)]
ODD_VALUES = [
    0,
    -1,
    0.5,
    300,
    1e300,
    True,
    "",
    "it",
    [],
    [[]],
    {},
    [0, 0],
    "SpineCrawler",
    "Refinery",
]


def assert_plays(scenario, steps):
    interface = make_interface(scenario, functions="all", layers="all")
    env, agent = SimVecEnv(scenario, interface, [0]), RandomAgent(interface, 0)
    observation, game = env.reset(), env.games.state[0]
    for _ in range(steps):
        observation, reward, _, _ = env.step(agent.act(observation, None))
        units = game["units"][game["units"]["alive"]]
        shapes = game["types"][units["kind"]]
        assert np.isfinite(reward)
        assert not (
            game["blocked"][units["y"].astype(int), units["x"].astype(int)]
            & shapes["blocked_by"]
            & 3
        ).any()
        for amount in ("health", "shields", "energy"):
            assert ((units[amount] >= 0) & (units[amount] <= shapes[amount])).all()


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_any_edit_of_a_file_plays_or_gets_a_message(random):
    file = copy.deepcopy(random.choice(FILES))
    holder, key = random.choice([*slots_of(file)])
    others = [other[name] for other, name in SLOTS if name == key or random.random() < 0.01]
    holder[key] = random.choice(random.choice([ODD_VALUES, others]))
    if random.random() < 0.2:
        del holder[key]
    text = "\n".join(f"{key} = {as_toml(value)}" for key, value in file.items())
    try:
        scenario = parse_scenario(text.encode(), "edited.toml")
    except UsageError as error:
        assert len(str(error)) < 800  # noqa: PT017
    else:
        assert_plays(scenario, 10)


FIGHTERS = (
    "Marine", "Marauder", "Medivac", "Stalker", "Zealot", "Colossus", "Hydralisk", "Zergling",
    "Baneling", "SpineCrawler", "SCV", "Barracks",
)  # fmt: skip
ARMIES = st.lists(st.tuples(st.sampled_from(FIGHTERS), st.integers(1, 5)), min_size=1, max_size=4)


@settings(max_examples=15)
@given(ours=ARMIES, theirs=ARMIES, fog=st.sampled_from(["true", "false"]))
def test_any_two_armies_fight_soundly_on_broken_ground(ours, theirs, fog):
    groups = [
        group(kind, owner, [1, 1, 23, 23], f"count = {count}" + hunts * (kind in FIGHTERS[:9]))
        for owner, army, hunts in [("agent", ours, ""), ("enemy", theirs, ', attack = "agent"')]
        for kind, count in army
    ]
    ground = "walls = [[4, 3, 5, 18]]\ncliffs = [[10, 10, 18, 18]]\nramps = [[10, 13, 12, 15]]"
    assert_plays(task(f"{FIELD}{ground}\nfog = {fog}\ngroups = [{', '.join(groups)}]"), 60)
