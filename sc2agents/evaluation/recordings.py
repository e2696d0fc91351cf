"""Our own record of one episode, on either game: a NumPy archive that needs no pickle."""

import io
import json
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import rules_version_of
from sc2agents.files import UNREADABLE, read_arrays, reading, replacing
from sc2agents.migrations import RECORDING_FORMAT, check_format, upgrade_recording
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import stack
from sc2agents.spec.interface import Interface, Observation, interface_from_json
from sc2agents.spec.view import Agents, Area, Moment, View

SUFFIX = ".sc2rec"
MAX_UNPACKED_BYTES = 2**31
_MOST_DESCRIPTION_BYTES = 2**24
_KIND = "sc2agents recording"
_DESCRIBED = (
    "map", "game", "player", "measure", "choices", "parts", "features", "outcome",
    "has_enemy_orders",
)  # fmt: skip
_OF_AGENTS = tuple(f"agent_{name}" for name in Agents._fields)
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


class Place(NamedTuple):
    """An episode's place among those that were recorded together, each in a file of its own."""

    series: str = ""  # A random name that they share; empty for a lone episode.
    number: int = 1


def new_series() -> Iterator[Place]:
    """Yields the places of episodes that belong together."""
    series = secrets.token_hex(8)
    return (Place(series, number) for number in count(1))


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
    names: dict[int, str] = field(default_factory=dict)  # As in a `View`,
    has_enemy_orders: bool = False  # and so are these two.
    outcome: str = ""  # Empty if the episode was unfinished, or its release recorded none.
    parts: list[str] = field(default_factory=list)  # Of a `Thought`: the columns of `chances`.
    features: dict[str, list[str]] = field(default_factory=dict)  # `Team.observation_features`.
    place: Place = field(default_factory=Place)

    def __len__(self) -> int:
        return len(self.arrays["loops"])

    @property
    def score(self) -> float:
        """The episode's final score."""
        return float(self.arrays["scores"][-1])

    @property
    def is_team(self) -> bool:
        """Whether it is of a team task."""
        return "agent_actions" in self.arrays

    def moments(self) -> list[Moment]:
        """Returns the frames as a viewer draws them."""
        arrays = self.arrays
        units = np.split(arrays["units"], arrays["unit_counts"].cumsum()[:-1])
        lasting = arrays.get("ground"), self.names, self.has_enemy_orders
        moments = []
        for step, seen in enumerate(units):
            loop, score, camera, sight = (
                arrays[name][step] for name in ("loops", "scores", "cameras", "sight")
            )
            outcome = self.outcome if step == len(self) - 1 else ""
            view = View(loop, score, tuple(camera), self.area, sight, seen, *lasting, outcome)
            order = str(arrays["orders"][step]) if "orders" in arrays else ""
            agents = Agents(*(arrays[name][step] for name in _OF_AGENTS)) if self.is_team else None
            moments.append(Moment(view, arrays["actions"][step], order, agents))
        return moments

    def save(self, path: Path) -> None:
        """Writes a `.sc2rec` file."""
        described = (*_DESCRIBED, "area", "names", "place")
        description = {name: getattr(self, name) for name in described}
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
            described = {name: stored[name] for name in _DESCRIBED}
            interface = interface_from_json(stored["interface"])
            if not isinstance(interface, Interface):
                raise ValueError("it is not of a map")
            names = {int(key): name for key, name in stored["names"].items()}
            described |= {"area": tuple(stored["area"]), "place": Place(*stored["place"])}
            return cls(**described, interface=interface, arrays=arrays, names=names)
        except UsageError:
            raise
        except UNREADABLE as error:
            raise UsageError(
                f"{path} is cut short, or is not a recording ({error}). "
                f"Give a {SUFFIX} file from --save_replay, or a .SC2Replay."
            ) from None


def _check_frames(arrays: dict[str, NDArray[Any]]) -> None:
    optional = [*arrays.keys() & {"orders"}, *_OF_AGENTS * ("agent_actions" in arrays)]
    lengths = {len(arrays[name]) for name in (*_FOR_EACH_FRAME, *optional)}
    units = arrays["units"]
    if (
        len(lengths) != 1
        or 0 in lengths
        or not {"tag", "unit_type", "x", "y"} <= set(units.dtype.names or ())
        or arrays["unit_counts"].sum() != len(units)
    ):
        raise ValueError("its frames do not add up")


def series_of(path: Path) -> list[Path]:
    """Returns the files beside `path` that were recorded together with it, in order, and itself."""
    own = _place_of(path)
    if not own.series:
        return [path]
    places = {other: _place_of(other) for other in path.parent.glob(f"*{SUFFIX}")}
    files = {place.number: other for other, place in places.items() if place.series == own.series}
    return [file for _, file in sorted((files | {own.number: path}).items())]


def _place_of(path: Path) -> Place:
    """Reads only the description. A file that is no recording belongs to no series."""
    with suppress(*UNREADABLE), zipfile.ZipFile(path) as archive:
        if archive.getinfo("description.npy").file_size <= _MOST_DESCRIPTION_BYTES:
            description = np.load(io.BytesIO(archive.read("description.npy")), allow_pickle=False)
            series, number = json.loads(str(description))["place"]
            return Place(series, int(number))
    return Place()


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
            | dict(zip(_OF_AGENTS, moment.agents or (), strict=False))
        )

    def finish(self, map_name: str, game: str, player: str) -> Recording:
        """Returns the recording of the frames so far."""
        arrays = stack(self._frames) | {
            "units": np.concatenate([view.units for view in self._views])
        }
        if not any(arrays["orders"]):
            del arrays["orders"]
        measure, choices = self._thoughts[0][:2] if self._thoughts else ("", [])
        parts = list(dict.fromkeys(part for thought in self._thoughts for part in thought.parts))
        arrays |= self._thought_arrays(parts) if self._thoughts else {}
        first, last = self._views[0], self._views[-1]
        if first.ground is not None:
            arrays["ground"] = first.ground
        return Recording(
            map_name, game, player, self._interface, first.area, measure, choices, arrays,
            dict(first.names), first.has_enemy_orders, last.outcome, parts,
        )  # fmt: skip

    def _thought_arrays(self, parts: list[str]) -> dict[str, NDArray[Any]]:
        """Each is a frame short, since the ending has no thought."""
        thoughts = self._thoughts
        chances = [[thought.parts.get(part, np.nan) for part in parts] for thought in thoughts]
        return {
            "weights": np.array([thought.weights for thought in thoughts], np.float32),
            "values": np.array([thought.value for thought in thoughts], np.float32),
            "chances": np.array(chances, np.float32),
            "heat": np.array([self._shades(thought.heat) for thought in thoughts]),
        }

    def _shades(self, heat: NDArray[np.float32] | None) -> NDArray[np.uint8]:
        """The square root keeps unlikely pixels from rounding to nothing."""
        size = self._interface.screen_size
        shades = np.zeros(size.pixels) if heat is None else 255 * np.sqrt(heat / heat.max())
        return np.array(shades.reshape(size.shape), np.uint8)
