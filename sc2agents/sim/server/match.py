"""One joined game: the engine, set up as the client asked."""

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
from sc2agents.sim.server.attributes import Attributes
from sc2agents.sim.server.clock import Clock
from sc2agents.sim.server.messages import UnsupportedError
from sc2agents.sim.server.raw_frame import RawFrame, reported_area
from sc2agents.sim.server.score import Details, Scorer
from sc2agents.sim.single import SingleGame
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Interface

MAX_LOOPS = 2**19  # The real game ends there.
MAX_SIDE = 1024
CAMERA_WIDTHS = (4, 128)
_PYSC2_SIZES = Size(84, 84), Size(64, 64)
# Where a unit type, by its id, has another ability than the one that the engine lists.
_OWN_ABILITIES = {(18, Command.CANCEL_LAST): 308, (21, Command.LIFT): 452, (46, Command.LAND): 520}


class Bookmark(NamedTuple):
    memory: NDArray[np.uint8]
    totals: Details
    earlier_loops: int


def _check_layers(layers: Any) -> None:
    sizes = layers.resolution, layers.minimap_resolution
    if not all(1 <= side <= MAX_SIDE for size in sizes for side in (size.x, size.y)):
        raise UnsupportedError(f"Resolutions outside 1 to {MAX_SIDE} pixels are unsupported.")
    if layers.HasField("width") and not CAMERA_WIDTHS[0] <= layers.width <= CAMERA_WIDTHS[1]:
        raise UnsupportedError(
            "Camera widths outside {} to {} are unsupported.".format(*CAMERA_WIDTHS)
        )


def _interface(scenario: Scenario, options: Any) -> Interface:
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
    def __init__(self, scenario: Scenario, options: Any, seed: int, disable_fog: bool) -> None:
        self.scenario, self.options = scenario, options
        self.has_layers = options.HasField("feature_layer")
        self.interface = _interface(scenario, options)
        self.games = SingleGame(
            scenario.without_fog() if disable_fog else scenario, self.interface, seed
        )
        self.game: Any = Attributes(self.games.game)
        self.units = self.games.units
        self.frame = RawFrame(scenario, options.raw_crop_to_playable_area)
        self.scorer, self.clock = Scorer(self.games), Clock(self.games)
        self.news = api.ResponseObservation()  # Actions, errors and chat since the last one.
        self._earlier_loops = 0  # Of the battles that a team map has seen since a restart.
        self._set_display(options.feature_layer)
        self.games.restart()

    def _set_display(self, layers: Any) -> None:
        display = self.game.display
        display.camera_width = layers.width or CAMERA_WIDTH
        display.minimap_unit_types = layers.allow_cheating_layers
        if layers.crop_to_playable_area:
            left, right, bottom, top = reported_area(self.scenario)
            display.minimap_left, display.minimap_top = left, top
            display.minimap_span = max(right - left, top - bottom)

    @property
    def loop(self) -> int:
        return self._earlier_loops + int(self.games.loops[0])

    def advance(self, loops: int) -> None:
        """As SMAC's maps do, a team map spawns both sides again in the loop after both are gone."""
        units = self.units[: self.game.slots_used]
        fighting = units["alive"] & (units["health"] > 0) & (units["owner"] != NEUTRAL)
        if self.scenario.team and not (fighting.any() or self.games.over[0]):
            self._earlier_loops, loops = self.loop + 1, loops - 1
            self.games.restart()
        self.games.advance(min(loops, MAX_LOOPS - self.loop))
        if self.loop >= MAX_LOOPS and not self.games.over[0]:
            self.games.outcomes[0] = Outcome.TIE

    def restart(self) -> None:
        self._earlier_loops = 0
        self.scorer.end_episode()
        self.games.restart()
        self._begin()

    def bookmark(self) -> Bookmark:
        return Bookmark(self.games.changing.copy(), self.scorer.kept, self._earlier_loops)

    def return_to(self, bookmark: Bookmark) -> None:
        self.games.changing[:], self.scorer.kept, self._earlier_loops = bookmark
        self._begin()

    def _begin(self) -> None:
        self.news.Clear()
        self.clock.stop()

    def rehearse(self) -> None:
        """Has Numba compile or load now what it would on first use, with the clock running."""
        bookmark, games, point = self.bookmark(), self.games, (0.0, 0.0)
        games.command(Command.STOP, point)
        games.move_camera(point)
        games.commands_of(0)
        games.check_site(0, point)
        games.path_length(0, point, point)
        games.perform(np.zeros((1, len(Field)), np.int32))
        games.observe()
        games.report_first()
        self.return_to(bookmark)

    def set_fog(self, wanted: bool) -> None:
        """On a map that has fog. It comes back in the next loop, over ground now explored."""
        if self.scenario.terrain.fog:
            self.game.setup.fog, self.game.vision_key = wanted, NONE
            if not wanted:
                self.game.sight[:] = self.scenario.without_fog().terrain.grids()["sight"]

    @contextmanager
    def fog_lifted(self) -> Iterator[None]:
        game = self.game
        before = game.setup.fog, game.vision_key, game.sight.copy()
        self.set_fog(False)
        yield
        game.setup.fog, game.vision_key, game.sight[:] = before

    def find_known(self, tag: int) -> int:
        """The slot of a unit that the player owns or sees, or else NOBODY."""
        slot = self.games.find(tag)
        if slot == NOBODY or self.units["owner"][slot] == PLAYER:
            return slot
        return slot if is_seen(self.game, self.game.units[slot]) else NOBODY

    def ability_of(self, kind: int, command: Command) -> int:
        type_id = self.scenario.types["type_id"][kind]
        return _OWN_ABILITIES.get((type_id, command), ABILITIES[command])
