"""Our PPO and DQN beside Stable-Baselines3's, with equal networks, batches and envs.

Each figure comes from a process of its own, so that the two libraries' threads never compete.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

SECONDS = 10
GAMES = 8
PPO = {"nsteps": 128, "epochs": 4, "minibatches": 4}
DQN = {"batch_size": 64, "train_freq": 8, "buffer_size": 50_000, "learning_starts": 0}
EPSILON = 0.05
WIDTH = 128  # Of our mlp's layers.


def ours(task: str, algorithm: str) -> float:
    from sc2agents.cli.bench import train_for

    options: dict[str, Any] = {"algorithm": algorithm, "network": "mlp", "num_envs": GAMES}
    if task == "MoveToBeacon":
        options |= {"map": task, "backend": "sim", "teacher": "none", "resolution": 32}
        options |= {"ar": False} if algorithm == "ppo" else {}
    else:
        options |= {"env": task, "normalize_obs": False, "normalize_reward": False}
    plain_dqn = {"nsteps": 1, "dueling": False, "prioritized": False, "exploration_fraction": 0.0}
    options |= PPO if algorithm == "ppo" else DQN | plain_dqn | {"exploration_final_eps": EPSILON}
    return train_for(SECONDS, **options)[0]


def theirs(task: str, algorithm: str) -> float:
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    from benchmarks.speed.peer_env import BatchedMap, SeparateAxes

    env = (
        BatchedMap("MoveToBeacon", GAMES, algorithm)
        if task == "MoveToBeacon"
        else make_vec_env(task, GAMES)
    )
    network = {"net_arch": [WIDTH, WIDTH], "activation_fn": torch.nn.ReLU}
    if algorithm == "ppo":
        batch = PPO["nsteps"] * GAMES // PPO["minibatches"]
        options = {"n_steps": PPO["nsteps"], "n_epochs": PPO["epochs"], "batch_size": batch}
        model = sb3.PPO("MlpPolicy", env, policy_kwargs=network, **options)
    else:
        options = DQN | {"train_freq": DQN["train_freq"] // GAMES}  # It counts all envs as one.
        options |= {"exploration_initial_eps": EPSILON, "exploration_final_eps": EPSILON}
        model = sb3.DQN("MlpPolicy", env, policy_kwargs=network, **options)
        if task == "MoveToBeacon":
            for each in (model.q_net, model.q_net_target):
                each.q_net[-1] = SeparateAxes(WIDTH)
            model.policy.optimizer = torch.optim.Adam(model.q_net.parameters(), 1e-4)
    chunk = PPO["nsteps"] * GAMES
    model.learn(chunk)
    started = time.perf_counter()
    while (spent := time.perf_counter() - started) < SECONDS:
        model.learn(chunk, reset_num_timesteps=False)
    return (model.num_timesteps - chunk) / spent


def _alone(measure: Callable[[str, str], float], task: str, algorithm: str) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, task, algorithm).result()


def beside_stable_baselines3() -> Iterator[tuple[str, float]]:
    for task in ("CartPole-v1", "MoveToBeacon"):
        for algorithm in ("ppo", "deepq"):
            our_speed, their_speed = (_alone(each, task, algorithm) for each in (ours, theirs))
            yield f"{task}: {algorithm}, samples/s", our_speed
            yield f"{task}: {algorithm}, Stable-Baselines3's samples/s", their_speed
