"""Helpers for the protocol's messages: refusals, text fields and images."""

from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

MAX_SHOWN = 200  # Characters of a client's text in a message of ours.

_WIDE = {"unit_type", "unit_hit_points", "unit_energy", "unit_shields", "buffs"}
_ONE_BIT = {
    "creep", "power", "selected", "camera", "hallucinations", "cloaked", "blip", "active",
    "pathable", "buildable", "placeholder", "alerts", "pathing_grid", "placement_grid",
}  # fmt: skip


class UnsupportedError(Exception):
    """A request that the simulator cannot serve. The message names what is unsupported."""


def text_of(field: str | bytes) -> str:
    """Returns a string field as text. Protobuf gives bytes where it is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def pack(name: str, pixels: NDArray[Any]) -> bytes:
    """Returns the pixels, [y, x], as bytes at the bit depth that the real game gives this layer."""
    if name in _ONE_BIT:
        return np.packbits(pixels.astype(bool)).tobytes()
    return pixels.astype(np.int32 if name in _WIDE else np.uint8).tobytes()


def write_image(holder: Message, name: str, pixels: NDArray[Any]) -> None:
    """Fills the `ImageData` field `name` of a message with `pixels`, [y, x]."""
    image = getattr(holder, name)
    image.bits_per_pixel = 1 if name in _ONE_BIT else 32 if name in _WIDE else 8
    image.size.y, image.size.x = pixels.shape
    image.data = pack(name, pixels)
