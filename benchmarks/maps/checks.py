"""Sets a trained agent beside its script, imitation alone, varied rules and the other door."""

import math
from dataclasses import replace
from typing import Any

from benchmarks.maps.trials import FOLDER
from sc2agents.envs.conditions import Conditions
from sc2agents.envs.sc2.installation import simulator_as_game
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.players import named_player, trained_player
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import MapTask, score

SEED = 77  # No run has it, so none has met these episodes.
EPISODES = {
    "MoveToBeacon": 1024,
    "CollectMineralShards": 256,
    "FindAndDefeatZerglings": 256,
    "DefeatRoaches": 1024,
    "DefeatZerglingsAndBanelings": 512,
    "CollectMineralsAndGas": 16,
    "BuildMarines": 48,
}
VARIED_EPISODES = 256  # At most.
DOOR_EPISODES = 2


def _summary(scores: Scores) -> dict[str, float]:
    count = len(scores.scores)
    return {
        "mean": round(scores.mean, 2),
        "error": round(scores.std / math.sqrt(count), 2),
        "episodes": count,
    }


def check(name: str) -> dict[str, Any]:
    scenario, episodes = load_scenario(name), EPISODES[name]
    players = {
        "learned": named_player("pretrained", scenario, None, None),
        "script": named_player("scripted", scenario, None, None),
    }
    if (alone := RunFolder(FOLDER / f"{name}-imitation")).best.exists():
        players["imitation"] = trained_player("imitation", alone.load("best"), None, None, None)
    agents, result = {label: player.agent(SEED) for label, player in players.items()}, {}
    for label, agent in agents.items():
        task = MapTask(scenario, players[label].interface, "sim")
        result[label] = _summary(score(agent, task, episodes, SEED, Purpose.REPORTING))
    task = MapTask(scenario, players["learned"].interface, "sim", in_process=True)
    varied = replace(task, conditions=Conditions(vary_rules=True))
    count = min(episodes, VARIED_EPISODES)
    result["varied"] = _summary(score(agents["learned"], varied, count, SEED, Purpose.REPORTING))
    return result | {"doors": _through_both_doors(players["learned"], task)}


def _through_both_doors(player: Any, task: MapTask) -> dict[str, list[float]]:
    """One game's episodes in a row. The agent draws the same numbers, so any difference shows."""
    scores, seeds = {}, derive_seeds(SEED, Purpose.REPORTING, 1)
    for backend in ("sim", "sc2"):
        agent = player.agent(SEED, explaining=True)  # Which needs no compiling.
        with simulator_as_game(), replace(task, backend=backend).open(seeds) as env:
            scores[backend] = list(play_episodes(agent, env, DOOR_EPISODES, task.name).scores)
    return scores
