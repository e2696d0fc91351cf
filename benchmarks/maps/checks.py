"""Sets a pretrained agent beside its script, varied rules and play through PySC2."""

import math
from typing import Any

from sc2agents import evaluate
from sc2agents.envs.interfaces import EnvOptions
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.installation import simulator_as_game
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.run.players import Player, named_player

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
PYSC2_EPISODES = 2


def _summary(scores: Scores) -> dict[str, float]:
    count = len(scores.scores)
    return {
        "mean": round(scores.mean, 2),
        "error": round(scores.std / math.sqrt(count), 2),
        "episodes": count,
    }


def check(name: str) -> dict[str, Any]:
    def scored(agent: str, episodes: int = EPISODES[name], **options: Any) -> dict[str, float]:
        options |= {"map": name, "backend": "sim", "seed": SEED}
        return _summary(evaluate(agent=agent, episodes=episodes, **options))

    player = named_player("pretrained", load_map_task(name), {})
    return {
        "learned": scored("pretrained"),
        "script": scored("scripted"),
        "varied": scored("pretrained", min(EPISODES[name], VARIED_EPISODES), vary_rules=True),
        "backends": {backend: in_one_game(player, backend) for backend in ("sim", "sc2")},
    }


def in_one_game(player: Player, backend: str, episodes: int = PYSC2_EPISODES) -> list[float]:
    """The agent draws the same numbers on each backend, so any difference shows."""
    task, options = player.task, EnvOptions(backend, vec_env="dummy")
    agent = player.make_agent(SEED, explaining=True)  # Which needs no compiling.
    with simulator_as_game(), TaskEnv.of(task, options, 1, SEED, player.interface) as env:
        return list(play_episodes(agent, env, episodes, task.name).scores)
