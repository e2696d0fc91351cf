"""When a scenario's triggers fire.

Each is looked at once in a loop, in order, and nothing that an action does makes one run again in
that loop. So triggers cannot loop for ever.
"""

from sc2agents.sim.enums import NOBODY, Event, Outcome
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.actions import carry_out
from sc2agents.sim.rules.geometry import length
from sc2agents.sim.rules.places import lies_in, matches
from sc2agents.sim.script import Filter, Trigger
from sc2agents.sim.state import Game, Unit


@kernel
def reset_triggers(game: Game) -> None:
    for trigger in game.triggers:
        trigger.fired, trigger.armed = 0, False


@kernel
def run_triggers(game: Game) -> None:
    changed, game.roster_changed = game.roster_changed, False
    for index in range(len(game.triggers)):
        trigger = game.triggers[index]
        if trigger.event == Event.TIME:
            since = game.loop - trigger.after
            if since == 0 or (since > 0 and trigger.every and since % trigger.every == 0):
                _fire_without_unit(game, trigger)
        elif trigger.event == Event.REACH:
            _check_arrivals(game, trigger, 1 << index)
        elif trigger.event == Event.CLEARED:
            if trigger.armed and (changed or game.roster_changed) and not _any(game, trigger.who):
                trigger.armed = False
                _fire_without_unit(game, trigger)
        else:
            _check_happenings(game, trigger)
    game.happening_count = 0
    if changed or game.roster_changed:
        for trigger in game.triggers:
            trigger.armed |= trigger.event == Event.CLEARED and _any(game, trigger.who)


@kernel
def _any(game: Game, who: Filter) -> bool:
    for slot in game.living:
        unit = game.units[slot]
        if matches(who, unit.kind, unit.owner, unit.label):
            return True
    return False


@kernel
def _fire(game: Game, trigger: Trigger) -> None:
    if game.outcome != Outcome.PLAYING or (trigger.times and trigger.fired == trigger.times):
        return
    trigger.fired += 1
    game.departed_count = 0
    for index in range(trigger.actions.first, trigger.actions.first + trigger.actions.count):
        carry_out(game, game.actions[index])


@kernel
def _fire_without_unit(game: Game, trigger: Trigger) -> None:
    game.cause.slot = game.cause.reached = NOBODY
    _fire(game, trigger)


@kernel
def _check_happenings(game: Game, trigger: Trigger) -> None:
    for index in range(game.happening_count):
        happening = game.happenings[index]
        if happening.event == trigger.event and matches(
            trigger.who, happening.kind, happening.owner, happening.label
        ):
            game.cause = happening
            _fire(game, trigger)


@kernel
def _check_arrivals(game: Game, trigger: Trigger, bit: int) -> None:
    """Fires for each unit as it arrives, and not again until it has left."""
    if game.loop == 0:
        return
    targets, newest = _list_targets(game, trigger), game.serials
    for slot in range(game.slots_used):  # Not by roster, which an action may change.
        unit = game.units[slot]
        is_due = unit.alive and unit.serial <= newest
        if not (is_due and matches(trigger.who, unit.kind, unit.owner, unit.label)):
            continue
        arrived, reached = _has_arrived(game, trigger, unit, targets)
        if arrived and not unit.arrivals & bit:
            cause = game.cause
            cause.slot, cause.reached, cause.x, cause.y = slot, reached, unit.x, unit.y
            _fire(game, trigger)
            targets = _list_targets(game, trigger)
            # If that took its target away, the next one that it touches is a new arrival.
            arrived = _has_arrived(game, trigger, unit, targets) == (True, reached)
        unit.arrivals = unit.arrivals & ~bit | bit * arrived


@kernel
def _list_targets(game: Game, trigger: Trigger) -> int:
    count = 0
    for slot in game.living:
        unit = game.units[slot]
        if matches(trigger.target, unit.kind, unit.owner, unit.label):
            game.listing[count] = slot
            count += 1
    return count


@kernel
def _has_arrived(game: Game, trigger: Trigger, unit: Unit, targets: int) -> tuple[bool, int]:
    """And the slot of what it has reached, if that is a unit."""
    if not trigger.target.owners:
        return lies_in(game, game.places[trigger.region], unit.x, unit.y, trigger.within), NOBODY
    for index in range(targets):
        other = game.units[game.listing[index]]
        if other.slot != unit.slot and length(other.x - unit.x, other.y - unit.y) <= trigger.within:
            return True, other.slot
    return False, NOBODY
