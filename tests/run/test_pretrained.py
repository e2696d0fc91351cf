from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from sc2agents import UsageError, evaluate, load_agent
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.loading import load_map_task
from sc2agents.run.checkpoint import Checkpoint, load_pretrained, pretrained_path
from sc2agents.scripted.agents import PySC2Agent
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import MAPS, resolved, slow_but, write_scenario

EPISODES_AND_LEAST_SCORE = {
    "MoveToBeacon": (8, 24),
    "CollectMineralShards": (8, 145),
    "FindAndDefeatZerglings": (8, 46),
    "DefeatRoaches": (64, 80),
    "DefeatZerglingsAndBanelings": (16, 450),
    "CollectMineralsAndGas": (1, 6500),
    "BuildMarines": (1, 155),
}


@pytest.mark.parametrize("name", slow_but(["DefeatRoaches"], MAPS))
def test_the_pretrained_agents_play_well_even_with_varied_rules(name):
    episodes, least = EPISODES_AND_LEAST_SCORE[name]
    assert evaluate(map=name, agent="Pretrained", episodes=episodes, vary_rules=True).mean > least


def test_the_pretrained_agents_are_small():
    assert sum(path.stat().st_size for path in pretrained_path("3m").parent.iterdir()) < 10**7


@pytest.mark.parametrize("name", MAPS)
def test_fine_tuning_takes_the_pretrained_agents_options_and_refuses_others(name):
    trained = Checkpoint.load(pretrained_path(name)).experiment
    tuning = resolved(map=name, init_from="pretrained")
    assert (tuning.run.network, tuning.env.resolution) == (
        trained.run.network,
        trained.env.resolution,
    )
    with pytest.raises(UsageError, match=r"trained with resolution .*, not 24"):
        resolved(map=name, init_from="pretrained", resolution=24)


@pytest.mark.slow
@pytest.mark.usefixtures("without_xla")
def test_an_agent_plays_the_env_of_its_own_options_and_names_them_in_another():
    agent, score = load_agent("pretrained", map="CollectMineralShards"), 0
    env = gymnasium.make("sc2agents/CollectMineralShards-v0", **agent.env_options)
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        observation, reward, *_ = env.step(agent.predict(observation)[0])
        score += reward
    assert score >= 12
    with pytest.raises(UsageError, match="env_options"):
        agent.predict(gymnasium.make("sc2agents/CollectMineralShards-v0").reset()[0])


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_an_agent_plays_a_pysc2_loop():
    from pysc2.env import run_loop

    from sc2agents.envs.sc2.env import launch

    agent = load_agent("pretrained", map="CollectMineralShards")
    with launch(
        load_scenario("CollectMineralShards"), agent.interface_format, agent.step_mul, 0
    ) as env:
        run_loop.run_loop([agent], env, max_frames=60)
    assert agent.reward > 25


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_in_a_pysc2_loop_a_command_for_nobody_is_dropped():
    """So it is when a unit dies between its selection and its command."""
    from pysc2.env import run_loop

    from sc2agents.envs.sc2.env import launch

    scenario = load_scenario("MoveToBeacon")
    interface = make_interface(scenario)
    move = np.zeros((1, len(interface.actions.sizes)), np.int32)
    move[0, 0] = interface.actions.index("Move_screen")
    agent = PySC2Agent(SimpleNamespace(act=lambda *_: move), interface)
    with launch(scenario, agent.interface_format, agent.step_mul, 0) as env:
        run_loop.run_loop([agent], env, max_frames=3)
    assert agent.steps == 3


def test_a_checkpoint_sees_all_the_units_of_a_larger_variation(tmp_path):
    crowded = write_scenario(tmp_path, "CollectMineralShards", "[units]\nshards = 60")
    task = load_map_task(crowded)
    checkpoint = load_pretrained(task)
    assert checkpoint.interface.max_units < 62 <= checkpoint.interface_on(task).max_units
    assert evaluate(map=crowded, agent="pretrained", episodes=2).mean > 150
