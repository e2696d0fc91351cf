import numpy as np
import pytest

from benchmarks.fidelity.stage import Kind, Stage
from sc2agents import evaluate
from sc2agents.scripted import make_expert
from tests.helpers import MAPS, open_map, slow_but


@pytest.mark.parametrize("resolution", slow_but([32], [32, "48x64"]))
@pytest.mark.parametrize(
    ("name", "episodes", "least"),
    [
        ("MoveToBeacon", 16, 24),
        ("CollectMineralShards", 16, 135),
        ("FindAndDefeatZerglings", 8, 40),
        ("DefeatRoaches", 64, 85),
        ("DefeatZerglingsAndBanelings", 32, 200),
        ("CollectMineralsAndGas", 2, 7000),
        ("BuildMarines", 1, 138),
    ],
)
def test_scripts_play_well(name, episodes, least, resolution):
    scores = evaluate(map=name, agent="scripted", episodes=episodes, resolution=resolution)
    assert scores.mean > least


def test_marines_that_can_attack_each_other_save_depots_and_score_more():
    functions = (
        "no_op, select_point, select_idle_worker, select_army, Attack_screen, Train_SCV_quick, "
        "Harvest_Gather_screen, Build_SupplyDepot_screen, Build_Barracks_screen, Train_Marine_quick"
    )
    assert (
        evaluate(map="BuildMarines", agent="scripted", episodes=1, functions=functions).mean > 165
    )


@pytest.mark.parametrize(
    ("name", "clicks_units"), [*((name, True) for name in MAPS), ("CollectMineralShards", False)]
)
def test_labels_are_available_in_any_state_and_ignore_the_order_of_units(name, clicks_units):
    env, interface = open_map(name, range(16))
    expert = make_expert(name, interface, clicks_units)
    observation = env.reset()
    first = np.ones(16, bool)
    random = np.random.default_rng(0)
    for _ in range(100):
        labels = interface.actions.checked(expert.act(observation, first), 16)
        assert observation["available"][range(16), labels[:, 0]].all()
        shuffled = observation["units"].copy()
        for units in shuffled:
            random.shuffle(units[: np.count_nonzero(units[:, 0])])
        np.testing.assert_array_equal(expert.act(observation | {"units": shuffled}, first), labels)
        strays = random.integers(interface.actions.sizes, size=labels.shape)
        observation, _, first, _ = env.step(np.where(random.random((16, 1)) < 0.3, strays, labels))


def test_a_walled_in_worker_does_not_stall_an_economy_script():
    stage = Stage("BuildMarines", empty=False)
    stage.add(Kind.SCV, 40, 28)
    for x, y in (38, 28), (42, 28), (40, 26), (40, 30):
        stage.add(Kind.SupplyDepot, x, y)
    games = stage.games
    expert = make_expert("BuildMarines", games.interface)
    for _ in range(120):
        seen = games.observe()
        games.perform(games.to_calls(expert.act(seen, None), seen["available"]))
        stage.run(8)
    assert len(stage.all(Kind.SCV)) > 13
