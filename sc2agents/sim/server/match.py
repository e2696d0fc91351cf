"""One joined game: the engine, set up as the client asked."""

from typing import Any

from sc2agents.sim.observe.rendering import Layer
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.single import SingleGame
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Interface

MAX_SIDE = 1024
CAMERA_WIDTHS = (4, 128)
_PYSC2_SIZES = Size(84, 84), Size(64, 64)


class UnsupportedError(Exception):
    """A request that the simulator cannot serve. The message names what is unsupported."""


def _drawn(layers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(layer for layer in layers if layer in Layer.__members__)


def _check_options(options: Any) -> None:
    layers = options.feature_layer
    if options.HasField("render"):
        raise UnsupportedError("RGB rendering is unsupported. Ask for feature layers instead.")
    if layers.crop_to_playable_area or options.raw_crop_to_playable_area:
        raise UnsupportedError("Cropping to the playable area is unsupported.")
    if not options.HasField("feature_layer"):
        return
    sizes = layers.resolution, layers.minimap_resolution
    if not all(1 <= side <= MAX_SIDE for size in sizes for side in (size.x, size.y)):
        raise UnsupportedError(f"Resolutions outside 1 to {MAX_SIDE} pixels are unsupported.")
    if layers.HasField("width") and not CAMERA_WIDTHS[0] <= layers.width <= CAMERA_WIDTHS[1]:
        raise UnsupportedError(
            "Camera widths outside {} to {} are unsupported.".format(*CAMERA_WIDTHS)
        )


class Match:
    def __init__(self, scenario: Scenario, options: Any, seed: int, disable_fog: bool) -> None:
        _check_options(options)
        self.scenario, self.options = scenario, options
        self.has_layers = options.HasField("feature_layer")
        layers = options.feature_layer
        asked = [Size(size.x, size.y) for size in (layers.resolution, layers.minimap_resolution)]
        screen, minimap = asked if self.has_layers else _PYSC2_SIZES
        self.interface = Interface(
            screen,
            minimap,
            screen_layers=_drawn(ALL_SCREEN_LAYERS) if self.has_layers else (),
            minimap_layers=_drawn(ALL_MINIMAP_LAYERS) if self.has_layers else (),
            functions=(),
            unit_types=(),
            max_units=MAX_UNITS,
            step_mul=1,
            episode_loops=scenario.time_limit * LOOPS_PER_SECOND,
        )
        self.games = SingleGame(
            scenario.without_fog() if disable_fog else scenario, self.interface, seed
        )
        self.game, self.units = self.games.game, self.games.units
        self.game["display"]["camera_width"] = layers.width or CAMERA_WIDTH
        self.game["display"]["minimap_unit_types"] = layers.allow_cheating_layers
        # What the next observation will report: `Action`s that worked, and `ActionError`s.
        self.executed: list[Any] = []
        self.errors: list[Any] = []
        self.restart()

    def restart(self) -> None:
        self.executed.clear()
        self.errors.clear()
        self.games.restart()
