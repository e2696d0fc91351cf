"""Films a Gymnasium env through its own `render`."""

from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec
from PIL import Image

from sc2agents.envs.gym.outside_envs import learners_view, make_env
from sc2agents.errors import UsageError
from sc2agents.evaluation.paths import new_replay_file, replay_folder
from sc2agents.files import replacing
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import stack
from sc2agents.viewing.videos import MOST_GIF_FRAMES, gif_of

_LARGEST_SIDE = 480


def film_episode(
    agent: Agent, spec: EnvSpec, view: tuple[int, int, bool], seed: int, folder: str | Path
) -> tuple[float, Path]:
    """The episode's score, and its GIF. A long episode is thinned to fit."""
    with closing(make_env(spec, 1)) as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise UsageError(f"{spec.id} has no render mode rgb_array. Leave out save_replay.")
    folder = replay_folder(folder)
    spec = replace(spec, kwargs=spec.kwargs | {"render_mode": "rgb_array"})
    pictures, stride, score = list[Image.Image](), 1, 0.0
    with closing(learners_view(spec, *view)) as env:
        observation, _ = env.reset(seed=seed)
        for step in count():
            if step % stride == 0:
                pictures.append(Image.fromarray(np.asarray(env.render())))
                pictures[-1].thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
            if len(pictures) == MOST_GIF_FRAMES:
                pictures, stride = pictures[::2], 2 * stride
            action = agent.act(stack([observation]), np.array([step == 0]))[0]
            observation, reward, ended, cut, _ = env.step(action)
            score += float(reward)
            if ended or cut:
                break
    with new_replay_file(folder, spec.name, ".gif") as path, replacing(path) as file:
        file.write(gif_of(pictures))
    return score, path
