"""Feature layers as the protocol's `ImageData`, at the real game's bit depths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDE = {"unit_type", "unit_hit_points", "unit_energy", "unit_shields", "buffs"}
_ONE_BIT = {
    "creep", "power", "selected", "camera", "hallucinations", "cloaked", "blip", "active",
    "pathable", "buildable", "placeholder", "alerts", "pathing_grid", "placement_grid",
}  # fmt: skip


def pack(name: str, pixels: NDArray[Any]) -> bytes:
    if name in _ONE_BIT:
        return np.packbits(pixels.astype(bool)).tobytes()
    return pixels.astype(np.int32 if name in _WIDE else np.uint8).tobytes()


def write_image(holder: Any, name: str, pixels: NDArray[Any]) -> None:
    image = getattr(holder, name)
    image.bits_per_pixel = 1 if name in _ONE_BIT else 32 if name in _WIDE else 8
    image.size.y, image.size.x = pixels.shape
    image.data = pack(name, pixels)
