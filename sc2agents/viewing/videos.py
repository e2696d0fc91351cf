"""Makes a GIF or an MP4 of recordings, or of a Gymnasium env's own pictures."""

import contextlib
import io
import itertools
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec
from PIL import Image

from sc2agents.envs.gym_adapters import learner_env, plain_env
from sc2agents.envs.vector import score_after
from sc2agents.errors import UsageError
from sc2agents.evaluation.recordings import Recording
from sc2agents.files import new_replay_file, replacing, replay_folder, write_output, writing
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import stack
from sc2agents.viewing.looks import COLOURS
from sc2agents.viewing.orders import looking_ahead
from sc2agents.viewing.painter import Painter

SUFFIXES = (".gif", ".mp4")
FRAMES_PER_SECOND = 12.5  # At 8 loops a step, about four times the game's own speed.
MOST_GIF_FRAMES = 600  # Pillow holds them all in memory.
_GIF_COLOURS = 64

_LARGEST_SIDE = 480


def pictures_of(
    recordings: Sequence[Recording], width: int, seconds: float
) -> Iterator[Image.Image]:
    """Yields the frames of a video of these recordings side by side, each `width` wide.

    An episode that would take over `seconds` skips steps.
    """
    frames = min(max(map(len, recordings)), max(round(seconds * FRAMES_PER_SECOND), 2))
    columns = len(recordings) if len(recordings) < 4 else math.ceil(math.sqrt(len(recordings)))
    painters = [Painter(each.interface, each.map, each.game, width) for each in recordings]
    episodes = [looking_ahead(each.moments()) for each in recordings]
    for painter, moments in zip(painters, episodes, strict=True):
        painter.fit_to(moments)
    for frame in range(frames):
        tiles = [
            painter.paint(moments[_step_at(frame, frames, len(moments))])
            for painter, moments in zip(painters, episodes, strict=True)
        ]
        (wide, high), rows = tiles[0].size, math.ceil(len(tiles) / columns)
        picture = Image.new("RGB", (columns * wide, rows * high), COLOURS["page"])
        for index, tile in enumerate(tiles):
            picture.paste(tile, (index % columns * wide, index // columns * high))
        yield picture


def _step_at(frame: int, frames: int, steps: int) -> int:
    return min(max(frame, frame * (steps - 1) // max(frames - 1, 1)), steps - 1)


def gif_of(pictures: Iterable[Image.Image]) -> bytes:
    """Returns the bytes of a looping GIF."""
    first, *rest = (each.quantize(_GIF_COLOURS, Image.Quantize.FASTOCTREE) for each in pictures)
    gif, milliseconds = io.BytesIO(), round(1000 / FRAMES_PER_SECOND)
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return gif.getvalue()


def write_video(pictures: Iterator[Image.Image], path: Path) -> None:
    """Writes a GIF, or through ffmpeg an MP4, by the path's suffix."""
    if path.suffix.lower() == ".gif":
        return write_output(path, gif_of(pictures))
    if not shutil.which("ffmpeg"):
        raise UsageError("An .mp4 needs the program ffmpeg. Install it, or use --out NAME.gif.")
    # Beside the target, so that the video takes its place only when whole.
    with writing(path, "out"), tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        if complaint := _encode(pictures, video := Path(folder, "video.mp4")):
            raise UsageError(
                f"ffmpeg could not write {path}: {complaint}. Choose another --out, or a .gif."
            )
        video.replace(path)
    return None


def _encode(pictures: Iterator[Image.Image], video: Path) -> str:
    """What ffmpeg said first, if it failed. It can meet a full disk and still exit with 0."""
    first = next(pictures)
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.width}x{first.height} -r {FRAMES_PER_SECOND}"
    command = f"ffmpeg -loglevel error -xerror {source} -i - -pix_fmt yuv420p -movflags +faststart"
    with subprocess.Popen(
        [*command.split(), video.absolute()], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as encoder:
        assert encoder.stdin
        with contextlib.suppress(OSError):  # It has given up, and says why.
            encoder.stdin.writelines(each.tobytes() for each in itertools.chain([first], pictures))
        said = encoder.communicate()[1].decode(errors="replace").strip().partition("\n")[0]
    return said or f"it exited with {encoder.returncode}" * bool(encoder.returncode)


def film_episode(
    agent: Agent, spec: EnvSpec, view: tuple[int, int, bool], seed: int, folder: str | Path
) -> tuple[float, int, Path]:
    """Plays one episode of a Gymnasium env. Returns its score, its length and the path of its GIF.

    `view` holds the arguments of `learner_env`. A long episode is thinned to fit.
    """
    with closing(plain_env(spec, 1)) as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise UsageError(f"{spec.id} has no render mode rgb_array. Leave out save_replay.")
    folder = replay_folder(folder)
    spec = replace(spec, kwargs=spec.kwargs | {"render_mode": "rgb_array"})
    pictures, stride, score = list[Image.Image](), 1, 0.0
    with closing(learner_env(spec, *view)) as env:
        observation, _ = env.reset(seed=seed)
        for step in count():
            if step % stride == 0:
                pictures.append(Image.fromarray(np.asarray(env.render())))
                pictures[-1].thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
            if len(pictures) == MOST_GIF_FRAMES:
                pictures, stride = pictures[::2], 2 * stride
            action = agent.act(stack([observation]), np.array([step == 0]))[0]
            observation, reward, ended, cut, info = env.step(action)
            score = score_after(score, reward, info)
            if ended or cut:
                break
    with new_replay_file(folder, spec.name, ".gif") as path, replacing(path) as file:
        file.write(gif_of(pictures))
    return score, step + 1, path
