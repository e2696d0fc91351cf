"""Random legal and illegal play on every map. `conftest.py` turns Numba's bounds checks on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fidelity.stage import TYPES, Kind
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.scripted.agents import RandomAgent
from sc2agents.sim import entry_points
from sc2agents.sim.controls.calls import Field
from sc2agents.sim.enums import PLAYER, Task
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.batches import take
from tests.helpers import MAPS, assert_same, open_map, slow_but, write_scenario

SEEDS = st.integers(0, 2**32 - 1)
RESOLUTIONS = (
    st.tuples(st.integers(8, 48), st.integers(8, 48))
    .filter(lambda size: size[0] <= 2 * size[1])
    .map("{0[0]}x{0[1]}".format)
)


class Fumbler(RandomAgent):
    """One action in five is any function at all."""

    def act(self, observation, first=None):
        careless = self._random.random((len(observation["available"]), 1)) < 0.2
        return super().act({"available": observation["available"] | careless}, first)


def assert_sound(game):
    units, area = game["units"][game["units"]["alive"]], game["setup"]["playable"]
    for name, (dtype, _) in units.dtype.fields.items():
        assert dtype.kind != "f" or np.isfinite(units[name]).all(), name
    assert ((area["left"] <= units["x"]) & (units["x"] <= area["right"])).all()
    assert ((area["bottom"] <= units["y"]) & (units["y"] <= area["top"])).all()
    assert (units["health"] <= TYPES["health"][units["kind"]]).all()
    assert len(units) == game["unit_count"]
    assert game["minerals"] >= 0


@pytest.mark.parametrize("name", MAPS)
@settings(max_examples=3)
@given(seed=SEEDS, resolution=RESOLUTIONS, step_mul=st.sampled_from([1, 8, 50]))
def test_random_play_keeps_the_world_sound(name, seed, resolution, step_mul):
    options = {"resolution": resolution, "step_mul": step_mul, "functions": "all", "layers": "all"}
    env, interface = open_map(name, range(seed, seed + 4), **options)
    agent, observation = Fumbler(interface, seed), env.reset()
    for step in range(300):
        observation = env.step(agent.act(observation)).observation
        if step % 20 == 0:
            assert_sound(env.games.state[step // 20 % 4])
            assert env.observation_space.contains(take(observation, 0))


@pytest.mark.parametrize("name", MAPS)
def test_the_engine_survives_functions_that_are_not_on_offer(name):
    """The protocol server hands these to it; the batched simulator makes them no-ops first."""
    env, interface = open_map(name, range(8), functions="all")
    random, _ = np.random.default_rng(0), env.reset()
    for _ in range(500):
        calls = random.integers([573, 2, 10, 32, 32, 32, 32], size=(8, len(Field)), dtype=np.int32)
        calls[::2, Field.FUNCTION] %= 14
        env.games.perform(calls)
        env.games.advance(interface.step_mul)
    for game in env.games.state:
        assert_sound(game)


@pytest.mark.parametrize("kind", list(Kind))
def test_a_full_unit_table_refuses_more_and_plays_on(kind):
    env, interface = open_map("FindAndDefeatZerglings", [0], functions="all", layers="all")
    agent, observation, random = Fumbler(interface, 0), env.reset(), np.random.default_rng(0)
    for each in [kind] * 20 + [Kind.Marine] * 400:
        slot = entry_points.create_unit(
            env.games.memory, int(each), PLAYER, *random.uniform(12, 44, size=2)
        )
    assert slot == -1
    for _ in range(10):
        observation = env.step(agent.act(observation)).observation
    assert_sound(env.games.state[0])


def minerals_in_play(game):
    """Everything that can still be spent, or has bought something that stands or is planned."""
    units, price = game["units"][game["units"]["alive"]], TYPES["minerals"]
    orders = [unit["order"] for unit in units]
    orders += [order for unit in units for order in game["queues"][unit["slot"]][: unit["queued"]]]
    plans = [order for order in orders if order["task"] == Task.BUILD and order["target"] == -1]
    return (
        game["minerals"]
        + units["contents"][units["kind"] == Kind.MineralField].sum()
        + units["cargo"][~units["carries_gas"]].sum()
        + price[units["kind"][units["owner"] == PLAYER]].sum()
        + 50 * units["queue_length"].sum()
        + sum(price[order["building"]] for order in plans)
    )


@pytest.mark.parametrize("name", ["CollectMineralsAndGas", "BuildMarines"])
@settings(max_examples=3)
@given(seed=SEEDS)
def test_resources_are_conserved(name, seed, tmp_path):
    """The map's own functions can neither kill nor cancel, so nothing at all is lost."""
    env, interface = open_map(write_scenario(tmp_path, name, "[bank]\nminerals = 2000"), [seed])
    agent, observation, game = Fumbler(interface, seed), env.reset(), env.games.state[0]
    units = game["units"]
    minerals, geysers = minerals_in_play(game), units["kind"] == Kind.VespeneGeyser
    gas = units["contents"][geysers].sum()
    for _ in range(800):
        observation = env.step(agent.act(observation)).observation
    carried = units["cargo"][units["alive"] & units["carries_gas"]].sum()
    assert game["tally"]["spent_minerals"] > 1000
    assert minerals_in_play(game) == minerals
    assert game["gas"] + carried + units["contents"][geysers].sum() == gas


@pytest.mark.parametrize("name", MAPS)
@settings(max_examples=3)
@given(seed=SEEDS, games=st.integers(2, 7), threads=st.integers(1, 3))
def test_a_game_is_the_same_alone_or_in_any_batch(name, seed, games, threads):
    scenario = load_scenario(name)
    interface = make_interface(scenario, step_mul=32, functions="all")
    agent, seeds = Fumbler(interface, seed), range(seed, seed + games)
    alone = SimVecEnv(scenario, interface, seeds[-1:])
    with SimVecEnv(scenario, interface, seeds, threads) as batch:
        observation, _ = batch.reset(), alone.reset()
        for _ in range(100):
            actions = agent.act(observation)
            (observation, reward, done, _), single = batch.step(actions), alone.step(actions[-1:])
            assert_same(take(observation, -1), take(single.observation, 0))
            assert (reward[-1], done[-1]) == (single.reward[0], single.done[0])


@pytest.mark.usefixtures("protocol_server")
@pytest.mark.parametrize(
    "name", slow_but(["FindAndDefeatZerglings", "CollectMineralsAndGas"], MAPS)
)
@pytest.mark.parametrize(
    ("seed", "resolution", "step_mul"),
    [(5, "30x41", 40), pytest.param(6, 16, 8, marks=pytest.mark.slow)],
)
def test_the_protocol_server_plays_the_batched_simulators_game(name, seed, resolution, step_mul):
    options = {"resolution": resolution, "step_mul": step_mul, "functions": "all", "layers": "all"}
    batched, interface = open_map(name, [seed], **options)
    with open_map(name, [seed], "sc2", **options)[0] as protocol:
        agent, observation = Fumbler(interface, seed), batched.reset()
        assert_same(observation, protocol.reset())
        for _ in range(interface.episode_loops // 40 + 20):
            actions = agent.act(observation)
            ours, theirs = batched.step(actions), protocol.step(actions)
            observation = ours.observation
            assert_same(observation, theirs.observation)
            assert (ours.reward, ours.done) == (theirs.reward, theirs.done)
            assert ours.info.scores == theirs.info.scores
            if ours.done:
                assert_same(ours.info.final_observation, theirs.info.final_observation)
