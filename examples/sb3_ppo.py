"""Trains Stable-Baselines3's PPO on the simulator's MoveToBeacon: python examples/sb3_ppo.py."""

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import sc2agents  # noqa: F401 - registers the envs

PIXELS = 16
OWN, NEUTRAL = 1, 3


def features(observation: dict[str, np.ndarray]) -> np.ndarray:
    """The rows and columns that the Marine and the beacon cover, and the functions on offer."""
    player_relative = observation["screen"][0]
    lines = [(player_relative == side).any(axis) for side in (OWN, NEUTRAL) for axis in (0, 1)]
    return np.concatenate([*lines, observation["available"]], dtype=np.float32)


def make_env() -> gymnasium.Env:
    env = gymnasium.make("sc2agents/MoveToBeacon-v0", resolution=PIXELS)
    return TransformObservation(env, features, gymnasium.spaces.Box(0, 1, (4 * PIXELS + 3,)))


model = PPO(
    "MlpPolicy",
    make_vec_env(make_env, 16),
    n_steps=64,
    batch_size=256,
    gamma=0.9,
    learning_rate=1e-3,
    seed=0,
)
model.learn(150_000)
mean, _ = evaluate_policy(model, make_vec_env(make_env, 10, seed=1000), 100, deterministic=False)
print(f"Mean score in the simulator: {mean:.1f}")
