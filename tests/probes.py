"""Tiny envs that each call for one skill. Random play scores at most 0.5, and the best 1."""

import os
import signal
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Probe(gymnasium.Env):
    observation_space = spaces.Box(0, 1, (3,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.cue = 0, int(self.np_random.integers(2))
        return self.observe(), {}

    def observe(self):
        return np.array([self.cue, 1 - self.cue, 0], np.float32)

    def step(self, action):
        self.time += 1
        reward, ended = self.judge(action)
        return self.observe(), float(reward), ended, False, {}


class Bandit(Probe):
    action_space = spaces.Discrete(3, start=-1)

    def judge(self, action):
        return action == -1, True


class Match(Probe):
    def judge(self, action):
        return action == self.cue, True


class Delayed(Probe):
    """The first action must match the cue. That pays two steps later, whatever is done then."""

    def observe(self):
        if self.time == 0:
            return super().observe()
        return np.array([self.matched, self.matched, self.time / 3], np.float32)

    def judge(self, action):
        if self.time == 1:
            self.matched = action == self.cue
        return self.time == 3 and self.matched, self.time == 3


class Memory(Probe):
    """The cue is gone by the step that must match it."""

    def observe(self):
        return super().observe() * (self.time == 0)

    def judge(self, action):
        return self.time == 2 and action == self.cue, self.time == 2


class Aim(Probe):
    action_space = spaces.Box(10, 14, (1,))

    def judge(self, action):
        assert self.action_space.contains(action)
        return abs(action[0] - (13.5 if self.cue else 10.5)) < 1, True


class Pair(Probe):
    action_space = spaces.MultiDiscrete([2, 3])

    def judge(self, action):
        return list(action) == [self.cue, 2], True


class Picture(Match):
    observation_space = spaces.Box(0, 255, (36, 36, 3), np.uint8)

    def observe(self):
        picture = np.zeros((36, 36, 3), np.uint8)
        picture[:18, :, self.cue] = 255
        return picture


class Forever(Probe):
    """Pays 1 a step, and only a time limit stops it."""

    def observe(self):
        return np.ones(3, np.float32)

    def judge(self, action):
        return 1, False


class Ending(Forever):
    def judge(self, action):
        return 1, self.time == 3


class Broken(Probe):
    def judge(self, action):
        if self.time == 40:
            raise ZeroDivisionError("in the env")
        return 0, False


class Poisoned(Probe):
    def judge(self, action):
        return np.nan, False


class Fragile(Probe):
    """Action 1 ends its own process, and 2 hangs it."""

    def judge(self, action):
        if action == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600 if action == 2 else 0)
        return 0, False


for probe in (Bandit, Match, Delayed, Memory, Aim, Pair, Picture, Ending, Broken, Poisoned):
    gymnasium.register(f"{probe.__name__}-v0", probe)
gymnasium.register("Forever-v0", Forever, max_episode_steps=3)
