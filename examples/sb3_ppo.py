"""MaskablePPO learns MoveToBeacon on the batched simulator: python examples/sb3_ppo.py [SEED].

It needs stable-baselines3 and sb3-contrib. There is no teacher, and it reads only the screen.
"""

import sys

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers.vector import TransformObservation
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

from sc2agents.sb3 import SB3VecEnv

PIXELS, GAMES = 16, 128
OWN, NEUTRAL = 1, 3


def lines(observations: dict[str, np.ndarray]) -> np.ndarray:
    """The rows and columns that the Marine and the beacon cover. An action names one of each."""
    player_relative = observations["screen"][:, 0]
    covered = [(player_relative == side).any(axis) for side in (OWN, NEUTRAL) for axis in (1, 2)]
    return np.concatenate(covered, axis=1, dtype=np.float32)


def make_envs(seed: int) -> SB3VecEnv:
    envs = gymnasium.make_vec(
        "sc2agents/MoveToBeacon-v0",
        GAMES,
        resolution=PIXELS,
        layers=["player_relative"],
        autoreset_mode="Disabled",  # Gymnasium's observation wrappers refuse the default.
    )
    space = gymnasium.spaces.Box(0, 1, (4 * PIXELS,))
    batch = SB3VecEnv(TransformObservation(envs, lines, single_observation_space=space))
    batch.seed(seed)
    return batch


seed = int(sys.argv[1]) if sys.argv[1:] else 0
torch.set_num_threads(1)  # The network is too small to gain from more.
model = MaskablePPO(
    "MlpPolicy",
    make_envs(seed),
    n_steps=32,
    batch_size=512,
    n_epochs=4,
    gamma=0.9,
    learning_rate=lambda remaining: 4e-3 * remaining,
    ent_coef=0.01,
    seed=seed,
)
model.learn(1_000_000)
mean, _ = evaluate_policy(model, make_envs(seed + 10**6), GAMES, deterministic=False)
print(f"Mean score in the simulator: {mean:.1f}")
