"""How things are drawn, in the page and in videos alike."""

from typing import NamedTuple

from pysc2.lib.features import PlayerRelative

from sc2agents.spec import minigames

COLOURS = {
    "page": "#0e1218",
    "ground": "#2a3546",
    "grid": "#334055",
    "text": "#e8edf4",
    "faint": "#93a1b5",
    "selected": "#6dff9c",
    "order": "#5a7fa8",
    "shot": "#ffd257",
    "click": "#ffffff",
    "health": "#6dff9c",
    "wounded": "#ff6b5e",
}
FOG_OPACITY = (0.85, 0.5, 0.0)  # Unexplored, explored, visible.


class Look(NamedTuple):
    name: str
    colour: str
    shape: str  # disc, block, slab, gem or ring.


BY_TYPE = {
    minigames.MARINE: Look("Marine", "#58a6ff", "disc"),
    minigames.SCV: Look("SCV", "#e3c58d", "disc"),
    minigames.ZERGLING: Look("Zergling", "#ff7b72", "disc"),
    minigames.BANELING: Look("Baneling", "#c6e84a", "disc"),
    minigames.ROACH: Look("Roach", "#e0566b", "disc"),
    minigames.COMMAND_CENTER: Look("Command Center", "#3569a8", "block"),
    minigames.DEPOT: Look("Depot", "#566b8c", "block"),
    minigames.BARRACKS: Look("Barracks", "#7a68c9", "block"),
    minigames.REFINERY: Look("Refinery", "#3fa37c", "block"),
    minigames.MINERAL_FIELD: Look("Minerals", "#56d4e8", "slab"),
    minigames.GEYSER: Look("Geyser", "#2f6b4f", "disc"),
    minigames.BEACON: Look("Beacon", "#56e8c0", "ring"),
    minigames.SHARD: Look("Shard", "#56d4e8", "gem"),
}
BY_ALLIANCE = {
    PlayerRelative.SELF.value: Look("Own", "#58a6ff", "disc"),
    PlayerRelative.ENEMY.value: Look("Enemy", "#ff7b72", "disc"),
}
OTHER = Look("Neutral", "#93a1b5", "disc")


def look_of(unit_type: int, alliance: int) -> Look:
    """On a melee map both sides can have one type, and then the side matters more."""
    look = BY_TYPE.get(unit_type)
    is_zerg = unit_type in (minigames.ZERGLING, minigames.BANELING, minigames.ROACH)
    if look and is_zerg == (alliance == PlayerRelative.ENEMY.value):
        return look
    return BY_ALLIANCE.get(alliance, OTHER)
