"""Reads a scenario's groups, rewards, triggers and endings, all of which become triggers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim.enums import ENEMY, NEUTRAL, PLAYER, Event, Form, Outcome, Verb
from sc2agents.sim.records import table_of
from sc2agents.sim.scenarios.actions import GROUP_KEYS, REWARDS, ActionReader
from sc2agents.sim.scenarios.names import OWNERS, Names, Row, side
from sc2agents.sim.scenarios.reading import Section
from sc2agents.sim.script import Action, Place, Point, Trigger
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_SIDE

KEYS = ("regions", "points", "groups", "triggers", "rewards", "end_when_gone")
MAX_GROUPS = 60  # Each has a bit in a mask,
MAX_TRIGGERS = 48  # and so has each of these, with those that other keys stand for.
MAX_ACTIONS = 32
MAX_SECONDS = 7200

EVENT_REWARDS = {
    "enemy_killed": (Event.KILL, ENEMY),
    "unit_lost": (Event.KILL, PLAYER),
    "unit_trained": (Event.TRAINED, PLAYER),
    "item_collected": (Event.COLLECTED, NEUTRAL),
}
_EVENT_KEYS = {
    "start": (),
    "time": ("after", "every", "times"),
    "kill": ("who", "times"),
    "cleared": ("who", "times"),
    "reach": ("who", "target", "within", "times"),
    "trained": ("who", "times"),
    "collected": ("who", "times"),
}
_ALL_KEYS = ("on", "do", "who", "target", "within", "after", "every", "times")
_ENDINGS = {"agent": Outcome.DEFEAT, "enemy": Outcome.VICTORY}
_POINT_REACH = 1.0


class Rule(NamedTuple):
    trigger: Row
    actions: list[Row]

    @property
    def is_start(self) -> bool:
        return self.trigger["event"] == Event.TIME and "after" not in self.trigger

    @property
    def spawns(self) -> list[Row]:
        return [action for action in self.actions if action["verb"] == Verb.SPAWN]

    @property
    def kill_reward(self) -> float:
        """What it pays for the death of an enemy."""
        if self.trigger["event"] != Event.KILL or not self.trigger["who"]["owners"] & ENEMY:
            return 0.0
        return float(sum(each["amount"] for each in self.actions if each["verb"] == Verb.SCORE))


def read_rules(
    file: Section, rewards: Section, names: Names, types: NDArray[np.void]
) -> list[Rule]:
    """In the order in which they run."""
    reader = ActionReader(names, types)
    rules = [Rule({"event": Event.TIME}, _read_groups(file, names, reader))]
    for key, (event, owner) in EVENT_REWARDS.items():
        if amount := rewards.number(key, *REWARDS, 0):
            pay = {"verb": Verb.SCORE, "amount": amount}
            rules.append(Rule({"event": event, "who": side(owner)}, [pay]))
    for path, typed in file.items("triggers", MAX_TRIGGERS, "[[triggers]], with two brackets"):
        rules.append(_read_trigger(path, typed, file, names, reader))
    return rules if "team" in file else rules + _endings(file, rules)


def _read_groups(file: Section, names: Names, reader: ActionReader) -> list[Row]:
    listed = file.items("groups", MAX_GROUPS, "[[groups]], with two brackets")
    groups = [Section(path, typed, GROUP_KEYS, file.parameters) for path, typed in listed]
    # Names first, so that a group can be sent after a later one.
    labels = [
        names.add_label(group.name("name"), group.get("name")) if "name" in group else None
        for group in groups
    ]
    actions = reader.redraws([*names.points])
    for group, label in zip(groups, labels, strict=True):
        rows = reader.group(group, label)
        if group.flag("start", True):
            actions += rows
        elif label is None:
            raise UsageError(
                f"{group.path} has start = false, so a trigger needs its name. Add one."
            )
    return actions


def _read_trigger(path: str, typed: Any, file: Section, names: Names, reader: ActionReader) -> Rule:
    event = Section(path, typed, _ALL_KEYS).word("on", _EVENT_KEYS)
    section = Section(path, typed, ("on", "do", *_EVENT_KEYS[event]), file.parameters)
    trigger: Row = {"event": Event.TIME, "times": section.number("times", 1, 10**6, 0)}
    roles: tuple[str, ...] = ()
    if event == "time":
        trigger |= _read_times(section)
    elif event != "start":
        who = section.get("who", example='"enemy", "agent Marine" or the name of a group')
        trigger |= {"event": Event[event.upper()], "who": names.who(section.name("who"), who)}
        roles = () if event == "cleared" else ("it",)
    if event == "reach":
        trigger |= _read_goal(section, names)
        roles += ("target",) * ("target" in trigger)
    if isinstance(section.get("do", example="[{ score = 1 }]"), dict):
        section.values["do"] = [section.get("do")]
    listed = section.items("do", MAX_ACTIONS, "do = [{ score = 1 }]")
    return Rule(trigger, [row for each in listed for row in reader.action(*each, section, roles)])


def _read_times(section: Section) -> Row:
    if "after" not in section and "every" not in section:
        raise UsageError(f"{section.path} does not say when. Add after or every, in game seconds.")
    every = section.number("every", 1 / LOOPS_PER_SECOND, float(MAX_SECONDS), 0)
    after = section.number("after", 0.0, float(MAX_SECONDS), every)
    return {"after": round(after * LOOPS_PER_SECOND), "every": round(every * LOOPS_PER_SECOND)}


def _read_goal(section: Section, names: Names) -> Row:
    what, typed = section.name("target"), section.get("target", example="a place, or some units")
    if names.is_place(typed):
        span = names.span(what, typed)
        if span["count"] > 1:
            raise UsageError(f"{what} lists several places. Give one.")
        place = names.places[span["first"]]
        left, right, bottom, top = place.get("box", (0, 0, 0, 0))
        has_area = place["form"] == Form.RING or (left < right and bottom < top)
        goal, reach = {"region": span["first"]}, 0.0 if has_area else _POINT_REACH
    else:
        goal, reach = {"target": names.who(what, typed)}, _POINT_REACH
    return goal | {"within": section.number("within", 0.0, float(MAX_SIDE), reach)}


def _endings(file: Section, rules: list[Rule]) -> list[Rule]:
    """Unless the file says otherwise, for each side that no trigger brings more units."""
    if "end_when_gone" in file:
        sides = file.words("end_when_gone", _ENDINGS)
    else:
        later = {spawn["owner"] for rule in rules if not rule.is_start for spawn in rule.spawns}
        sides = [name for name in _ENDINGS if OWNERS[name] not in later]
    return [
        Rule(
            {"event": Event.CLEARED, "who": side(OWNERS[name])},
            [{"verb": Verb.END, "choice": outcome}],
        )
        for name, outcome in _ENDINGS.items()
        if name in sides
    ]


def script_tables(rules: list[Rule], names: Names) -> dict[str, NDArray[np.void]]:
    """By their names in a game."""
    triggers: list[Row] = []
    actions: list[Row] = []
    for rule in rules:
        span = {"first": len(actions), "count": len(rule.actions)}
        triggers.append(rule.trigger | {"actions": span})
        actions += rule.actions
    return {
        "triggers": table_of(Trigger, triggers),
        "actions": table_of(Action, actions),
        "places": table_of(Place, names.places),
        "points": table_of(Point, [*names.points.values()]),
    }
