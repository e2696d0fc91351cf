import gymnasium
import pytest

from sc2agents import evaluate, load_agent
from sc2agents.envs.interfaces import make_interface
from sc2agents.experiment.checkpoints import pretrained_path
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.timesteps import interface_format
from tests.helpers import MAPS, resolved, slow_but

EPISODES_AND_LEAST_SCORE = {
    "MoveToBeacon": (8, 24),
    "CollectMineralShards": (8, 145),
    "FindAndDefeatZerglings": (8, 46),
    "DefeatRoaches": (16, 240),
    "DefeatZerglingsAndBanelings": (16, 450),
    "CollectMineralsAndGas": (1, 6500),
    "BuildMarines": (1, 155),
}
FIRST_RELEASE = {"resolution": 32, "functions": "script"}


@pytest.mark.parametrize("name", slow_but(["DefeatRoaches"], MAPS))
def test_the_pretrained_agents_play_well_even_with_varied_rules(name):
    episodes, least = EPISODES_AND_LEAST_SCORE[name]
    assert evaluate(map=name, agent="Pretrained", episodes=episodes, vary_rules=True).mean > least


def test_the_pretrained_agents_are_small():
    assert sum(path.stat().st_size for path in pretrained_path("3m").parent.iterdir()) < 10**7


@pytest.mark.parametrize("name", MAPS)
def test_the_first_release_s_options_still_find_weights_that_fit(name):
    options = resolved(map=name, init_from="pretrained", network="entity", **FIRST_RELEASE).options
    assert (options["network"], options["functions"]) == ("entity", "script")


@pytest.mark.parametrize(
    ("options", "network"),
    [
        ({}, "polar"),
        ({"resolution": 64}, "polar"),
        ({"network": "Entity"}, "entity"),
        ({"resolution": "32x32"}, "entity"),
        ({"functions": "script"}, "entity"),
        ({"actions": "functions"}, "entity"),
        ({"layers": "map"}, "entity"),
        ({"teacher": "script", "label_noise": 0.5}, "entity"),
        ({"teacher": "pysc2.agents.scripted_agent.DefeatRoaches"}, "entity"),
    ],
)
def test_fine_tuning_starts_from_the_best_weights_that_the_options_allow(options, network):
    assert resolved(map="DefeatRoaches", init_from="pretrained", **options).run.network == network


@pytest.mark.usefixtures("without_xla")
def test_an_agent_plays_an_env_that_was_made_for_the_first_release_s():
    agent, score = load_agent("pretrained", map="CollectMineralShards"), 0
    assert agent.env_options["actions"] == "orders"
    env = gymnasium.make("sc2agents/CollectMineralShards-v0", **FIRST_RELEASE)
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        observation, reward, *_ = env.step(agent.predict(observation)[0])
        score += reward
    assert score >= 12


@pytest.mark.slow
def test_evaluation_takes_the_first_release_s_options():
    assert (
        evaluate(map="DefeatRoaches", agent="pretrained", episodes=48, **FIRST_RELEASE).mean > 120
    )


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
@pytest.mark.parametrize("has_its_own_format", [True, False])
def test_an_agent_plays_a_pysc2_loop_at_either_resolution(has_its_own_format):
    from pysc2.env import run_loop

    from sc2agents.envs.sc2.pysc2_env import launch

    scenario = load_scenario("CollectMineralShards")
    agent, earlier = load_agent("pretrained", map=scenario.name), make_interface(scenario)
    shown = agent.interface_format if has_its_own_format else interface_format(earlier)
    with launch(scenario, shown, agent.step_mul, 0) as env:
        run_loop.run_loop([agent], env, max_frames=60)
    assert agent.reward > 25
