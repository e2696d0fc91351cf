"""Between world units and the pixels of the screen and the minimap."""

from sc2agents.sim.enums import NOBODY
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.fog import is_seen
from sc2agents.sim.rules.geometry import inside, round_half_up
from sc2agents.sim.state import Game, Unit


@kernel
def pixels_per_unit(game: Game) -> float:
    return game.display.screen_width / game.display.camera_width


@kernel
def to_screen(game: Game, x: float, y: float) -> tuple[float, float]:
    scale = pixels_per_unit(game)
    return (
        (x - game.camera_x) * scale + game.display.screen_width / 2,
        (game.camera_y - y) * scale + game.display.screen_height / 2,
    )


@kernel
def from_screen(game: Game, column: int, row: int) -> tuple[float, float]:
    """A pixel stands for its centre."""
    display = game.display
    return (
        game.camera_x
        + (column + 0.5 - display.screen_width / 2) * display.camera_width / display.screen_width,
        game.camera_y
        - (row + 0.5 - display.screen_height / 2) * display.camera_width / display.screen_width,
    )


@kernel
def to_minimap(game: Game, x: float, y: float) -> tuple[float, float]:
    display = game.display
    return (
        (x - display.minimap_left) * display.minimap_width / display.minimap_span,
        (display.minimap_top - y) * display.minimap_height / display.minimap_span,
    )


@kernel
def from_minimap(game: Game, column: int, row: int) -> tuple[float, float]:
    display = game.display
    return (
        display.minimap_left + (column + 0.5) * display.minimap_span / display.minimap_width,
        display.minimap_top - (row + 0.5) * display.minimap_span / display.minimap_height,
    )


@kernel
def move_camera(game: Game, x: float, y: float) -> None:
    game.camera_x, game.camera_y = inside(game.setup.camera_limits, x, y, 0.0)


@kernel
def is_on_screen(game: Game, unit: Unit) -> bool:
    """As in the real game, any part of its disc will do."""
    display = game.display
    half_width = display.camera_width / 2
    half_height = half_width * display.screen_height / display.screen_width
    beyond_x = max(abs(unit.x - game.camera_x) - half_width, 0.0)
    beyond_y = max(abs(unit.y - game.camera_y) - half_height, 0.0)
    return beyond_x**2 + beyond_y**2 < unit.radius**2


@kernel
def span_around(centre: float, size: float) -> tuple[int, int]:
    """The first pixel and the pixel count of something drawn `size` pixels wide."""
    count = max(1, round_half_up(size))
    return round_half_up(centre - count / 2), count


@kernel
def stamp_of(game: Game, unit: Unit) -> tuple[int, int, int]:
    """Left, top and diameter of the unit's disc. It is snapped to pixels, so keeps its shape."""
    column, row = to_screen(game, unit.x, unit.y)
    size = 2 * unit.radius * pixels_per_unit(game)
    left, diameter = span_around(column, size)
    return left, span_around(row, size)[0], diameter


@kernel
def stamp_covers(diameter: int, column: int, row: int) -> bool:
    """`column` and `row` count from the stamp's top left corner."""
    return (2 * column + 1 - diameter) ** 2 + (2 * row + 1 - diameter) ** 2 <= diameter**2


@kernel
def unit_at_pixel(game: Game, column: int, row: int) -> int:
    """The smallest unit whose disc covers a screen pixel."""
    for position in range(game.unit_count - 1, -1, -1):
        unit = game.units[game.roster[position]]
        left, top, diameter = stamp_of(game, unit)
        if stamp_covers(diameter, column - left, row - top) and is_seen(game, unit):
            return unit.slot
    return NOBODY
