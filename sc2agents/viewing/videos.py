"""Writes pictures as a GIF or an MP4."""

import contextlib
import io
import itertools
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from sc2agents.errors import UsageError
from sc2agents.evaluation.paths import writing
from sc2agents.evaluation.recordings import Recording
from sc2agents.files import write_output
from sc2agents.viewing.looks import COLOURS
from sc2agents.viewing.painter import Painter

SUFFIXES = (".gif", ".mp4")
FRAMES_PER_SECOND = 12.5  # At 8 loops a step, about four times the game's own speed.
MOST_GIF_FRAMES = 600  # Pillow holds them all in memory.
_GIF_COLOURS = 64


def pictures_of(
    recordings: Sequence[Recording], width: int, seconds: float
) -> Iterator[Image.Image]:
    """Side by side, each `width` wide. An episode that would take over `seconds` skips steps."""
    frames = min(max(map(len, recordings)), max(round(seconds * FRAMES_PER_SECOND), 2))
    columns = len(recordings) if len(recordings) < 4 else math.ceil(math.sqrt(len(recordings)))
    painters = [Painter(each.interface, each.map, each.game, width) for each in recordings]
    episodes = [each.moments() for each in recordings]
    for painter, moments in zip(painters, episodes, strict=True):
        painter.foresee(moments)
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
    first, *rest = (each.quantize(_GIF_COLOURS, Image.Quantize.FASTOCTREE) for each in pictures)
    gif, milliseconds = io.BytesIO(), round(1000 / FRAMES_PER_SECOND)
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return gif.getvalue()


def write_video(pictures: Iterator[Image.Image], path: Path) -> None:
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
