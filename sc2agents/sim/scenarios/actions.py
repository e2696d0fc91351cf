"""Reads groups of units, and what a trigger does, into rows of actions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim.enums import CLIFF, NEUTRAL, NONE, PLAYER, WALL, Command, Outcome, Role, Verb
from sc2agents.sim.scenarios.names import OWNERS, Names, Row
from sc2agents.sim.scenarios.reading import Section, shown, word
from sc2agents.sim.state import MAX_SIDE, MAX_UNITS

MAX_REWARD = 1e6
REWARDS = (-MAX_REWARD, MAX_REWARD)
OUTCOMES = {"victory": Outcome.VICTORY, "defeat": Outcome.DEFEAT, "tie": Outcome.TIE}

_ORDERS = {
    "attack": Command.ATTACK,
    "move": Command.MOVE,
    "patrol": Command.PATROL,
    "hold": Command.HOLD,
    "stop": Command.STOP,
    "gather": Command.GATHER,
    "rally": Command.RALLY_WORKERS,
}
_SPAWNING = (
    "owner", "count", "at", "away_from", "offsets", "formation", "selected", "returning", *_ORDERS
)  # fmt: skip
GROUP_KEYS = ("type", "name", "start", "persists", *_SPAWNING)
_VERBS = {
    "spawn": _SPAWNING,
    "order": tuple(_ORDERS),
    "send_idle": ("attack",),
    "heal": ("amount",),
    "score": (),
    "end": (),
    "teleport": ("to", "away_from"),
    "remove": (),
    "redraw": (),
}
_NOWHERE = {"first": 0, "count": 1}  # Any place will do for an order that takes none.


class ActionReader:
    """`roles` are those of "it" and "target" that the trigger at hand has."""

    def __init__(self, names: Names, types: NDArray[np.void]) -> None:
        self._names, self._types = names, types
        self._groups: dict[str, tuple[Row, list[Row]]] = {}

    def group(self, group: Section, name: str | None) -> list[Row]:
        kind = self._names.kinds[group.word("type", self._names.kinds)]
        spawn = self._spawn(group, self._fresh(kind, self._names.labels.get(name or "", 0)), ())
        spawn["persists"] = group.flag("persists")
        if spawn["persists"] and not self._types[kind]["contents"]:
            raise UsageError(f"{group.name('persists')} is only for resources. Remove it.")
        orders = self._first_orders(group, spawn, ())
        if name:
            self._groups[name] = spawn, orders
        return [spawn, *orders]

    def action(self, path: str, typed: Any, parent: Section, roles: tuple[str, ...]) -> list[Row]:
        keys = [key.strip().casefold() for key in typed] if isinstance(typed, dict) else []
        verbs = [verb for verb in _VERBS if verb in keys]
        if len(verbs) != 1:
            raise UsageError(
                f"{path} is {shown(typed)}. An action is a table such as {{ score = 1 }}, with "
                f"just one of the keys: {', '.join(_VERBS)}."
            )
        (verb,) = verbs
        section = Section(path, typed, (verb, *_VERBS[verb]), parent.parameters)
        if verb == "score":
            return [{"verb": Verb.SCORE, "amount": section.number(verb, *REWARDS)}]
        if verb == "end":
            return [{"verb": Verb.END, "choice": OUTCOMES[section.word(verb, OUTCOMES)]}]
        if verb == "redraw":
            return self.redraws(section.words(verb, self._names.points))
        if verb == "spawn":
            return self._later_spawn(section, roles)
        who = self._names.who(section.name(verb), section.get(verb), roles)
        return [self._act_on(verb, section, roles) | {"who": who}]

    def redraws(self, points: list[str]) -> list[Row]:
        named = enumerate(self._names.points)
        return [{"verb": Verb.REDRAW, "choice": row} for row, name in named if name in points]

    def _act_on(self, verb: str, section: Section, roles: tuple[str, ...]) -> Row:
        if verb == "heal":
            return {"verb": Verb.HEAL, "amount": section.number("amount", 0.0, 1e6, math.inf)}
        if verb == "remove":
            return {"verb": Verb.REMOVE}
        if verb == "send_idle":
            quarry = self._names.who(
                section.name("attack"), section.get("attack", example='"agent"')
            )
            return {"verb": Verb.SEND_IDLE, "quarry": quarry}
        if verb == "teleport":
            typed = section.get("to", example="[x, y]")
            places = self._names.span(section.name("to"), typed, has_it="it" in roles)
            return {"verb": Verb.TELEPORT, "places": places} | _distances(section)
        order = self._order(section, roles)
        if order is None:
            raise UsageError(f"{section.path} gives no order. Add one of: {', '.join(_ORDERS)}.")
        return order

    def _fresh(self, kind: int, label: int) -> Row:
        neutral = {"owner": NEUTRAL} if self._types[kind]["invulnerable"] else {}
        return {"verb": Verb.SPAWN, "kind": kind, "label": label} | neutral

    def _later_spawn(self, section: Section, roles: tuple[str, ...]) -> list[Row]:
        """A named group again, but for the keys that are given; or units of a type."""
        name = word(
            section.name("spawn"), section.get("spawn"), [*self._groups, *self._names.kinds]
        )
        if name in self._groups:
            spawn, orders = self._groups[name]
        else:
            spawn, orders = self._fresh(self._names.kinds[name], 0), []
        spawn = self._spawn(section, spawn | {"persists": False}, roles)
        return [spawn, *(self._first_orders(section, spawn, roles) or orders)]

    def _spawn(self, section: Section, spawn: Row, roles: tuple[str, ...]) -> Row:
        """`spawn`, with the keys that the section gives, and those that it has to."""
        shape, spawn = self._types[spawn["kind"]], spawn | _distances(section)
        if "owner" in section or "owner" not in spawn:
            spawn["owner"] = OWNERS[section.word("owner", OWNERS)]
        if shape["invulnerable"] and spawn["owner"] != NEUTRAL:
            raise UsageError(f'{section.name("owner")} must be "neutral" for this type.')
        if "at" in section or "places" not in spawn:
            barriers = int(shape["blocked_by"]) & (WALL | CLIFF)
            typed = section.get("at", example="[x, y]")
            spawn["places"] = self._names.span(section.name("at"), typed, barriers, "it" in roles)
        usual = spawn.get("count", spawn["places"]["count"])
        spawn["count"] = section.number("count", 0, MAX_UNITS, usual)
        if "offsets" in section:
            spawn["offsets"] = self._names.offsets(section)
        if "formation" in section:
            spawn["in_line"] = section.word("formation", ("cluster", "line")) == "line"
        spawn |= {key: section.flag(key) for key in ("selected", "returning") if key in section}
        if spawn.get("selected") and spawn["owner"] != PLAYER:
            raise UsageError(
                f"{section.name('selected')} is only for the agent's units. Remove it."
            )
        return spawn

    def _first_orders(self, section: Section, spawn: Row, roles: tuple[str, ...]) -> list[Row]:
        order, shape = self._order(section, roles), self._types[spawn["kind"]]
        if order is None:
            return []
        key = next(key for key in _ORDERS if key in section)
        if key == "gather":
            suits = shape["worker"] and spawn["owner"] == PLAYER
        else:
            suits = shape["trains"] != NONE if key == "rally" else shape["speed"] > 0
        if not suits:
            raise UsageError(f"{section.name(key)} is not an order for these units. Remove it.")
        return [order | {"who": {"role": Role.SPAWNED}}]

    def _order(self, section: Section, roles: tuple[str, ...]) -> Row | None:
        keys = [key for key in _ORDERS if key in section]
        if len(keys) > 1:
            raise UsageError(f"{section.path} has both {keys[0]} and {keys[1]}. Keep one.")
        if not keys:
            return None
        (key,), names = keys, self._names
        what, typed = section.name(key), section.get(key)
        order = {"verb": Verb.ORDER, "choice": _ORDERS[key]}
        if key in ("hold", "stop"):
            return order | {"places": _NOWHERE} if section.flag(key) else None
        if key == "attack" and not names.is_place(typed) and typed.strip().casefold() != "it":
            return {"verb": Verb.HUNT, "quarry": names.who(what, typed)}
        places = names.span(what, typed, has_it="it" in roles)
        if places["count"] > 1:
            raise UsageError(f"{what} lists several places. Give one.")
        return order | {"places": places}


def _distances(section: Section) -> Row:
    if "away_from" not in section:
        return {}
    sides = section.section("away_from", ("agent", "enemy"))
    return {f"from_{key}": sides.number(key, 0.0, float(MAX_SIDE), 0) for key in ("agent", "enemy")}
