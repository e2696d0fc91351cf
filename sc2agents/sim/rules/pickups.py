"""Items, such as mineral shards, which collect themselves when the player's units come near."""

from sc2agents.sim.enums import PLAYER, Event
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import roster
from sc2agents.sim.rules.geometry import gap
from sc2agents.sim.rules.targeting import is_scanning
from sc2agents.sim.state import Game, Unit


@kernel
def update_item(game: Game, item: Unit) -> None:
    if item.vanish_in:
        item.vanish_in -= 1
        if not item.vanish_in:
            game.minerals += game.types[item.kind].load
            roster.remove(game, item)
            roster.announce(game, Event.COLLECTED, item)
    elif is_scanning(game, item) and _is_in_reach(game, item):
        item.vanish_in = game.rules.pickup_loops


@kernel
def _is_in_reach(game: Game, item: Unit) -> bool:
    for slot in game.movers:
        unit = game.units[slot]
        if unit.owner == PLAYER and gap(game, unit, item) <= game.rules.pickup_range:
            return True
    return False
