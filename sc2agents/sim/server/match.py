"""One joined game: the engine, set up as the client asked, and its real-time clock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim.abilities import ABILITIES
from sc2agents.sim.controls.calls import Field
from sc2agents.sim.enums import NEUTRAL, NOBODY, NONE, PLAYER, Command, Outcome
from sc2agents.sim.observe.rendering import Layer
from sc2agents.sim.rules.fog import is_seen
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.messages import UnsupportedError
from sc2agents.sim.server.raw_frame import RawFrame, reported_area
from sc2agents.sim.server.score import Details, Scorer
from sc2agents.sim.single import SingleGame
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Interface

LOOPS_PER_REAL_SECOND = 22.4  # The game's speed "Faster".

MAX_LOOPS = 2**19  # The real game ends there.
MAX_SIDE = 1024
CAMERA_WIDTHS = (4, 128)
_PYSC2_SIZES = Size(84, 84), Size(64, 64)
# Where a unit type, by its id, has another ability than the one that the engine lists.
_OWN_ABILITIES = {(18, Command.CANCEL_LAST): 308, (21, Command.LIFT): 452, (46, Command.LAND): 520}


class RecordView:
    """A NumPy record with its fields as attributes, and quicker than `np.recarray`.

    It lets plain Python read a game as the engine's kernels do, and so call the simpler of them.
    """

    _record: Any

    def __init__(self, record: Any) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, key: Any) -> Any:
        value = self._record[key]
        return RecordView(value) if value.dtype.names else value

    __getattr__ = __getitem__

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = value


class Clock:
    """Keeps a real-time game on time by catching up when a request arrives.

    It stands still until the client first looks, so that start-up costs no game time.
    """

    def __init__(self, match: "Match") -> None:
        self._match = match
        self._time_of_loop_zero: float | None = None

    def stop(self) -> None:
        """Stands still until the next `run_until`."""
        self._time_of_loop_zero = None

    def catch_up(self) -> None:
        """Plays the loops that have become due."""
        match = self._match
        if self._time_of_loop_zero is not None and not match.games.over[0]:
            due = int((time.monotonic() - self._time_of_loop_zero) * LOOPS_PER_REAL_SECOND)
            if due > match.loop:
                match.advance(due - match.loop)

    def run_until(self, loop: int) -> None:
        """Plays in real time up to this loop, or to the episode's end."""
        match = self._match
        if self._time_of_loop_zero is None:
            self._time_of_loop_zero = time.monotonic() - match.loop / LOOPS_PER_REAL_SECOND
        while match.loop < loop and not match.games.over[0]:
            next_loop = self._time_of_loop_zero + (match.loop + 1) / LOOPS_PER_REAL_SECOND
            time.sleep(max(next_loop - time.monotonic(), 0))
            match.advance(1)


class QuickSave(NamedTuple):
    """What `quick_load` needs to go back to a moment."""

    memory: NDArray[np.uint8]
    totals: Details
    earlier_loops: int


def _check_layers(layers: api.SpatialCameraSetup) -> None:
    sizes = layers.resolution, layers.minimap_resolution
    if not all(1 <= side <= MAX_SIDE for size in sizes for side in (size.x, size.y)):
        raise UnsupportedError(f"Resolutions outside 1 to {MAX_SIDE} pixels are unsupported.")
    if layers.HasField("width") and not CAMERA_WIDTHS[0] <= layers.width <= CAMERA_WIDTHS[1]:
        raise UnsupportedError(
            "Camera widths outside {} to {} are unsupported.".format(*CAMERA_WIDTHS)
        )


def _interface(scenario: Scenario, options: api.InterfaceOptions) -> Interface:
    has_layers, layers = options.HasField("feature_layer"), options.feature_layer
    if has_layers:
        _check_layers(layers)
    asked = [Size(size.x, size.y) for size in (layers.resolution, layers.minimap_resolution)]
    screen, minimap = asked if has_layers else _PYSC2_SIZES
    drawn = Layer.__members__ if has_layers else {}
    return Interface(
        screen,
        minimap,
        screen_layers=tuple(name for name in ALL_SCREEN_LAYERS if name in drawn),
        minimap_layers=tuple(name for name in ALL_MINIMAP_LAYERS if name in drawn),
        functions=(),
        unit_types=(),
        max_units=MAX_UNITS,
        step_mul=1,
        episode_loops=scenario.time_limit * LOOPS_PER_SECOND,
    )


class Match:
    """One game of a scenario, with the interface that the client joined with."""

    def __init__(
        self, scenario: Scenario, options: api.InterfaceOptions, seed: int, disable_fog: bool
    ) -> None:
        self.scenario, self.options = scenario, options
        self.has_layers = options.HasField("feature_layer")
        self.interface = _interface(scenario, options)
        self.games = SingleGame(
            scenario.without_fog() if disable_fog else scenario, self.interface, seed
        )
        self.game: Any = RecordView(self.games.game)
        self.units = self.games.units
        self.frame = RawFrame(scenario, options.raw_crop_to_playable_area)
        self.scorer, self.clock = Scorer(self.games), Clock(self)
        self.pending = api.ResponseObservation()  # Actions, errors and chat since the last one.
        self._set_display(options.feature_layer)
        self._start_episode()

    def _start_episode(self) -> None:
        """A team's first battle starts a loop in, as its later ones do, so that all are alike."""
        self.games.restart()
        self.games.advance(1 if self.scenario.team else 0)
        self._earlier_loops = -int(self.games.loops[0])  # Later, those of the battles before.

    def _set_display(self, layers: api.SpatialCameraSetup) -> None:
        display = self.game.display
        display.camera_width = layers.width or CAMERA_WIDTH
        display.minimap_unit_types = layers.allow_cheating_layers
        if layers.crop_to_playable_area:
            left, right, bottom, top = reported_area(self.scenario)
            display.minimap_left, display.minimap_top = left, top
            display.minimap_span = max(right - left, top - bottom)

    @property
    def loop(self) -> int:
        """The game loop that the client sees."""
        return self._earlier_loops + int(self.games.loops[0])

    def advance(self, loops: int) -> None:
        """Plays this many loops, but not past `MAX_LOOPS`, where the game ends in a tie.

        As SMAC's maps do, a team map spawns both sides again in the loop after both are gone.
        """
        if self.scenario.team and self._is_deserted():
            self._earlier_loops, loops = self.loop + 1, loops - 1
            self.games.restart()
        self.games.advance(min(loops, MAX_LOOPS - self.loop))
        if self.loop >= MAX_LOOPS and not self.games.over[0]:
            self.games.outcomes[0] = Outcome.TIE

    def _is_deserted(self) -> bool:
        units = self.units[: self.game.slots_used]
        fighting = units["alive"] & (units["health"] > 0) & (units["owner"] != NEUTRAL)
        return not (fighting.any() or self.games.over[0])

    def prepare_for_units(self) -> None:
        """Where the client draws the teams, a battle's time starts with the first unit it makes."""
        if self.scenario.draws_teams and self._is_deserted():
            self._earlier_loops = self.loop
            self.games.restart()

    def restart(self) -> None:
        """Begins the next episode, at loop 0."""
        self.scorer.end_episode()
        self._start_episode()
        self._begin()

    def quick_save(self) -> QuickSave:
        """Returns a copy of the game as it stands."""
        return QuickSave(self.games.changing.copy(), self.scorer.kept, self._earlier_loops)

    def quick_load(self, saved: QuickSave) -> None:
        """Goes back to a saved moment."""
        self.games.changing[:], self.scorer.kept, self._earlier_loops = saved
        self._begin()

    def _begin(self) -> None:
        self.pending.Clear()
        self.clock.stop()

    def warm_up(self) -> None:
        """Has Numba compile or load now what it would on first use, with the clock running."""
        saved, games, point = self.quick_save(), self.games, (0.0, 0.0)
        games.command(Command.STOP, point)
        games.move_camera(point)
        games.commands_of(0)
        games.check_site(0, point)
        games.path_length(0, point, point)
        games.perform(np.zeros((1, len(Field)), np.int32))
        games.observe()
        games.report_first()
        self.quick_load(saved)

    def set_fog(self, wanted: bool) -> None:
        """Turns a map's fog off or on. It comes back in the next loop, over explored ground."""
        if self.scenario.terrain.fog:
            self.game.setup.fog, self.game.vision_key = wanted, NONE
            if not wanted:
                self.game.sight[:] = self.scenario.without_fog().terrain.grids()["sight"]

    @contextmanager
    def fog_lifted(self) -> Iterator[None]:
        """A context with no fog, which leaves no ground explored."""
        game = self.game
        before = game.setup.fog, game.vision_key, game.sight.copy()
        self.set_fog(False)
        yield
        game.setup.fog, game.vision_key, game.sight[:] = before

    def find_known(self, tag: int) -> int:
        """Returns the slot of a unit that the player owns or sees, or else NOBODY."""
        slot = self.games.find(tag)
        if slot == NOBODY or self.units["owner"][slot] == PLAYER:
            return slot
        return slot if is_seen(self.game, self.game.units[slot]) else NOBODY

    def ability_of(self, kind: int, command: Command) -> int:
        """Returns the protocol's id for a command of this kind of unit."""
        type_id = self.scenario.types["type_id"][kind]
        return _OWN_ABILITIES.get((type_id, command), ABILITIES[command])
