"""Our own record of one episode, on either game: a NumPy archive that needs no pickle."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import UNREADABLE, read_arrays, reading, replacing
from sc2agents.migrations import RECORDING_FORMAT, check_format, upgrade_recording
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import stack
from sc2agents.spec.interface import Interface, Observation, interface_from_json
from sc2agents.spec.view import Area, Moment, View

SUFFIX = ".sc2rec"
MAX_UNPACKED_BYTES = 2**31
_KIND = "sc2agents recording"
_DESCRIBED = ("map", "game", "player", "measure", "choices")
_FOR_EACH_FRAME = (
    "loops",
    "scores",
    "cameras",
    "sight",
    "unit_counts",
    "actions",
    "screen",
    "minimap",
    "player",
)


@dataclass(frozen=True)
class Recording:
    """One episode.

    A frame is what the agent saw and then did; the last is the ending, with a no-op.
    """

    map: str
    game: str
    player: str  # Such as "the script", or a run's name.
    interface: Interface
    area: Area
    measure: str  # As in a `Thought`; empty if the agent explains nothing.
    choices: list[str]
    # By frame, but for `units`, which holds all frames' in turn, and `ground`, if there is any.
    arrays: dict[str, NDArray[Any]]
    names: dict[int, str] = field(default_factory=dict)  # As in a `View`.

    def __len__(self) -> int:
        return len(self.arrays["loops"])

    @property
    def score(self) -> float:
        """The episode's final score."""
        return float(self.arrays["scores"][-1])

    def moments(self) -> list[Moment]:
        """Returns the frames as a viewer draws them."""
        arrays = self.arrays
        units = np.split(arrays["units"], arrays["unit_counts"].cumsum()[:-1])
        views = zip(
            arrays["loops"],
            arrays["scores"],
            arrays["cameras"],
            arrays["sight"],
            units,
            strict=True,
        )
        lasting = arrays.get("ground"), self.names
        orders = map(str, arrays.get("orders", [""] * len(self)))
        return [
            Moment(
                View(loop, score, tuple(camera), self.area, sight, seen, *lasting), action, order
            )
            for (loop, score, camera, sight, seen), action, order in zip(
                views, arrays["actions"], orders, strict=True
            )
        ]

    def save(self, path: Path) -> None:
        """Writes a `.sc2rec` file."""
        description = {name: getattr(self, name) for name in (*_DESCRIBED, "area", "names")}
        description |= {
            "kind": _KIND,
            "format": RECORDING_FORMAT,
            "rules_version": rules_version_of(self.game),
            "interface": asdict(self.interface),
        }
        arrays: dict[str, Any] = self.arrays | {"description": np.array(json.dumps(description))}
        archive = io.BytesIO()  # A ZipFile that meets a full disk complains again when it is freed.
        np.savez_compressed(archive, **arrays)
        with replacing(path) as file:
            file.write(archive.getbuffer())

    @classmethod
    def load(cls, path: Path) -> "Recording":
        """Reads a `.sc2rec` file of this release or an earlier one."""
        with reading(path):
            if not path.is_file():
                raise UsageError(f"There is no file {path}. `eval --save_replay` makes one.")
            path.open("rb").close()  # Or a lack of permission would be taken for damage.
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise UsageError(f"{path} unpacks to over 2 GB, which no recording does.")
            arrays = read_arrays(path)
            stored = json.loads(str(arrays.pop("description")))
            if stored.get("kind") != _KIND:
                raise ValueError("it is another kind of archive")
            check_format(path, stored["format"], RECORDING_FORMAT)
            _check_frames(arrays)
            stored, arrays = upgrade_recording(stored, arrays)
            texts = {name: stored[name] for name in _DESCRIBED}
            interface = interface_from_json(stored["interface"])
            if not isinstance(interface, Interface):
                raise ValueError("it is not of a map")
            names = {int(key): name for key, name in stored["names"].items()}
            area = tuple(stored["area"])
            return cls(**texts, interface=interface, area=area, arrays=arrays, names=names)
        except UsageError:
            raise
        except UNREADABLE as error:
            raise UsageError(
                f"{path} is cut short, or is not a recording ({error}). "
                f"Give a {SUFFIX} file from --save_replay, or a .SC2Replay."
            ) from None


def _check_frames(arrays: dict[str, NDArray[Any]]) -> None:
    lengths = {len(arrays[name]) for name in {*_FOR_EACH_FRAME, *arrays.keys() & {"orders"}}}
    units = arrays["units"]
    if (
        len(lengths) != 1
        or 0 in lengths
        or not {"tag", "unit_type", "x", "y"} <= set(units.dtype.names or ())
        or arrays["unit_counts"].sum() != len(units)
    ):
        raise ValueError("its frames do not add up")


class Tape:
    """Gathers a `Recording` frame by frame."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._frames: list[dict[str, Any]] = []
        self._views: list[View] = []
        self._thoughts: list[Thought] = []

    def add(self, observation: Observation, moment: Moment, thought: Thought | None) -> None:
        """Adds a frame. `observation` has no batch axis."""
        view = moment.view
        self._views.append(view)
        self._thoughts += [thought] if thought else []
        self._frames.append(
            {key: observation[key] for key in ("screen", "minimap", "player")}
            | {"loops": view.loop, "scores": view.score, "cameras": view.camera}
            | {"sight": view.sight, "unit_counts": len(view.units), "actions": moment.action}
            | {"orders": moment.order}
        )

    def finish(self, map_name: str, game: str, player: str) -> Recording:
        """Returns the recording of the frames so far."""
        arrays = stack(self._frames) | {
            "units": np.concatenate([view.units for view in self._views])
        }
        if not any(arrays["orders"]):
            del arrays["orders"]
        measure, choices = self._thoughts[0][:2] if self._thoughts else ("", [])
        if self._thoughts:  # The ending has none.
            arrays["weights"] = np.array(
                [thought.weights for thought in self._thoughts], np.float16
            )
            arrays["values"] = np.array([thought.value for thought in self._thoughts], np.float32)
            arrays["heat"] = np.array([self._shades(thought.heat) for thought in self._thoughts])
        first = self._views[0]
        if first.ground is not None:
            arrays["ground"] = first.ground
        return Recording(
            map_name, game, player, self._interface, first.area, measure, choices, arrays,
            dict(first.names),
        )  # fmt: skip

    def _shades(self, heat: NDArray[np.float32] | None) -> NDArray[np.uint8]:
        """The square root keeps unlikely pixels from rounding to nothing."""
        size = self._interface.screen_size
        shades = np.zeros(size.pixels) if heat is None else 255 * np.sqrt(heat / heat.max())
        return np.array(shades.reshape(size.shape), np.uint8)
