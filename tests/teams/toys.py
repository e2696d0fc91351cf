"""Small team tasks whose answers are known."""

import numpy as np

from sc2agents.envs.vector import Spaces, Step, StepInfo, VecEnv
from sc2agents.spec.interface import TeamInterface

A, B = 1, 2  # Action 0 is the no-op of the dead.


class TwoStepGame(VecEnv):
    """From QMIX's paper. The first agent picks a matrix, and then both pick its row and column."""

    game = "toy"
    PAYOFFS = np.array([[[0, 0], [0, 0]], [[7, 7], [7, 7]], [[0, 1], [1, 8]]], np.float32)

    def __init__(self, num_envs=32):
        self.num_envs = num_envs
        self.spaces = Spaces.of_interface(TeamInterface(2, 1, 3, (3, 0, 0, 0), (1, 1, 0), (), 2))

    def observe(self, stages):
        state = np.eye(3, dtype=np.float32)[stages]
        return {
            "observation": np.stack([state, state], axis=1),
            "available": np.tile(np.int8([0, 1, 1]), (len(stages), 2, 1)),
            "recent_actions": np.full((len(stages), 2, 4), -1, np.int32),
            "state": state,
        }

    def reset(self):
        self.stages = np.zeros(self.num_envs, int)
        return self.observe(self.stages)

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        reward = self.PAYOFFS[self.stages, self.actions[:, 0] - A, self.actions[:, 1] - A]
        done = self.stages > 0
        self.stages = np.where(done, 0, self.actions[:, 0])
        observation = self.observe(self.stages)
        info = StepInfo(done, done & False, reward, 1 + done, observation, wins=reward == 8)
        return Step(observation, reward, done, info)

    def close(self):
        pass


class Secret(TwoStepGame):
    """One step, in which the second agent must name a coin that only the first one sees."""

    def reset(self):
        self.random = np.random.default_rng(0)
        return self.toss()

    def toss(self):
        self.coins = self.random.choice([A, B], self.num_envs)
        observation = self.observe(self.coins)
        observation["observation"][:, 1] = 0
        return observation

    def step_wait(self):
        won, done = self.actions[:, 1] == self.coins, np.ones(self.num_envs, bool)
        observation, reward = self.toss(), np.float32(won)
        info = StepInfo(done, ~done, reward, 1 * done, observation, wins=won)
        return Step(observation, reward, done, info)


def duel(folder, extra=""):
    """Two Marines against a wounded one, who waits in sight. They win once they shoot."""
    path = folder / "duel.toml"
    path.write_text(
        f"""
format = 2
size = [16, 16]
time_limit = 4
groups = [
    {{ owner = "agent", type = "Marine", count = 2, at = [5, 8] }},
    {{ owner = "enemy", type = "Marine", count = 1, at = [10, 8] }},
]
[units]
Marine = {{ health = 24 }}
{extra}
"""
    )
    return str(path)
