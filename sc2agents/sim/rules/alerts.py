"""What the game tells the player of, as the protocol's `alerts`."""

from sc2agents.sim.enums import PLAYER, Alert
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import Game, Unit


@kernel
def alert(game: Game, unit: Unit, what: Alert) -> None:
    """If the unit that it is about is the player's."""
    game.alerts |= (unit.owner == PLAYER) << what.value


@kernel
def alert_to_attack(game: Game, victim: Unit) -> None:
    """Only for a unit off the screen: a recorded battle in full view raised none."""
    display = game.display
    half_width = display.camera_width / 2
    half_height = half_width * display.screen_height / display.screen_width
    is_in_view = (
        abs(victim.x - game.camera_x) <= half_width and abs(victim.y - game.camera_y) <= half_height
    )
    if victim.owner == PLAYER and game.loop >= game.next_attack_alert and not is_in_view:
        game.next_attack_alert = game.loop + game.rules.alert_loops
        is_building = game.types[victim.kind].structure
        alert(game, victim, Alert.BuildingUnderAttack if is_building else Alert.UnitUnderAttack)
