"""PPO learning an Atari game: `python -m benchmarks.atari`. It goes on where it was stopped."""

from statistics import fmean
from typing import Any

from gymnasium.wrappers import RecordEpisodeStatistics

from benchmarks.learning.running import evaluation_curve
from benchmarks.records import RUNS, Results, write_table
from sc2agents import train
from sc2agents.envs.gym_adapters import ATARI_OPTIONS, find_env, plain_env
from sc2agents.reporting.curves import read_progress
from sc2agents.run.checkpoint import RunFolder

FOLDER = RunFolder(RUNS / "atari")
GAME, SEED, EPISODES = "ALE/RoadRunner-v5", 11, 32
OPTIONS = {
    "env": GAME,
    "algorithm": "ppo",
    "seed": SEED,
    "timesteps": 1_000_000,
    "eval_every": 125_000,
    "eval_episodes": 4,
    "episodes": EPISODES,
    # On one core, processes and shards only cost time.
    "vec_env": "dummy",
    "num_shards": 1,
}


def random_score() -> float:
    """The mean of episodes with uniformly random actions."""
    scores = []
    with plain_env(find_env(GAME), ATARI_OPTIONS["action_repeat"]) as game:
        env = RecordEpisodeStatistics(game)
        env.action_space.seed(SEED)
        env.reset(seed=SEED)
        while len(scores) < EPISODES:
            *_, info = env.step(env.action_space.sample())
            if "episode" in info:
                scores.append(info["episode"]["r"])
                env.reset()
    return fmean(scores)


def measure() -> dict[str, Any]:
    if not FOLDER.evaluation.exists():
        train(run_dir=FOLDER.path, **({"resume": True} if FOLDER.latest.exists() else OPTIONS))
    closing = FOLDER.closing_evaluation()
    return {
        "random": random_score(),
        "curve": evaluation_curve(read_progress(FOLDER.path)),
        **{key: closing[key] for key in ("mean", "std", "episodes")},
    }


def main() -> None:
    result = measure()
    Results("atari").keep("ppo", result)
    cells = {
        "Random": f"{result['random']:,.0f}",
        **{f"{steps / 1e6:.2f}": f"{score:,.0f}" for steps, score in result["curve"]},
        "Best, on new episodes, ± sd": f"{result['mean']:,.0f} ± {result['std']:,.0f}",
    }
    header, row = ["Million steps", *cells], ["Score", *cells.values()]
    print(write_table("results.md", "atari", header, [row]))


if __name__ == "__main__":
    main()
