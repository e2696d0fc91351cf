"""What we ask of the game for maps that the simulator lacks, through real PySC2."""

import base64

import pytest
from pysc2.env import sc2_env

from sc2agents import UsageError, evaluate
from sc2agents.envs.sc2 import maps
from sc2agents.run.config import Experiment
from sc2agents.spec.seeds import Purpose
from tests.fake_game import VERSION, requests
from tests.helpers import learning, resolved


def test_the_choices_are_pysc2s():
    assert tuple(sc2_env.Difficulty.__members__) == maps.DIFFICULTIES
    assert {*maps.RACES, "random"} == set(sc2_env.Race.__members__)


@pytest.mark.slow
def test_a_melee_game_has_the_races_and_difficulty_and_scores_the_win(fake_game):
    sides = {"race": "Zerg", "opponent": "protoss", "difficulty": "hard"}
    scores = evaluate(map="simple64", agent="random", episodes=1, resolution=8, **sides)
    assert (scores.map, scores.game, scores.scores) == ("Simple64", VERSION, (1,))
    first, second = requests(fake_game, "create_game")
    assert first["local_map"]["map_path"] == "Melee/Simple64.SC2Map"
    assert first["player_setup"][0] == {"type": "Participant"}
    assert {"type": "Computer", "race": "Protoss", "difficulty": "Hard"}.items() <= first[
        "player_setup"
    ][1].items()
    assert first["random_seed"] != second["random_seed"]
    assert requests(fake_game, "join_game")[0]["race"] == "Zerg"


@pytest.mark.slow
def test_in_self_play_the_learner_has_both_sides_but_is_evaluated_against_the_computer(fake_game):
    with resolved(map="Simple64", opponent="self", num_envs=2, vec_env="dummy").make_env() as env:
        assert env.for_evaluation(1, 0, Purpose.REPORTING).game_map.opponent == "terran"
        env.reset()
        _, rewards, _, info = [env.step(env.interface.actions.rows(2)) for _ in range(4)][-1]
    assert rewards.tolist() == info.scores[info.scored].tolist() == [1, -1]
    assert requests(fake_game, "create_game")[0]["player_setup"] == [{"type": "Participant"}] * 2
    host, guest = requests(fake_game, "join_game")[:2]
    assert host["server_ports"] == guest["server_ports"]
    assert len(requests(fake_game, "save_map")) == 4  # Both games, for both episodes.


@pytest.mark.slow
def test_a_map_file_is_sent_whole_under_a_relative_path(fake_game, tmp_path):
    path = tmp_path / "Mon défi.sc2map"
    path.write_bytes(b"MPQ mine")
    assert evaluate(map=path, agent="random", episodes=1, resolution=8).map == path.name
    sent = requests(fake_game, "create_game")[0]["local_map"]
    assert sent["map_path"] == "Mon défi.SC2Map"
    assert base64.b64decode(sent["map_data"]) == b"MPQ mine"
    experiment = resolved(map=path)
    assert Experiment.from_json(experiment.to_json()) == experiment


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "Simple64", "backend": "sim"}, "needs the real game"),
        ({"map": "Flat32"}, "has no Flat32.SC2Map. Unzip its map pack"),
        ({"map": "missing.SC2Map"}, "no map file"),
        ({"map": "MoveToBeacon", "race": "zerg"}, "is for melee maps"),
        ({"map": "Simple64", "num_scripts": 1}, "has no script"),
        ({"map": "Simple64", "algorithm": "deepq"}, "use ppo"),
        ({"map": "Simple64", "opponent": "self", "num_envs": 3}, "multiple of 2"),
    ],
)
def test_mistakes_are_named(fake_game, options, message):
    with pytest.raises(UsageError, match=message):
        learning(**options)
