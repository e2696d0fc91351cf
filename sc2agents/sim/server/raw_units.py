"""The protocol's list of `Unit`s, from the engine's reports, which come shuffled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from s2clientprotocol import raw_pb2 as raw

from sc2agents.sim.enums import NOBODY
from sc2agents.sim.observe.reports import UNIT_REPORT
from sc2agents.sim.rules.roster import tag_of
from sc2agents.sim.server.match import Match
from sc2agents.sim.state import MAX_UNITS

_ALTITUDE = 3.75  # Of whatever flies. An estimate; no rule reads it.
_REPORT_FIELDS = list(UNIT_REPORT.names or ())
_PLAIN_FIELDS = _REPORT_FIELDS[: _REPORT_FIELDS.index("x")]


class RawUnits:
    def __init__(self, match: Match) -> None:
        self._match = match
        self.reports = np.zeros(MAX_UNITS, UNIT_REPORT)  # For the engine to fill.
        self._plain = self.reports[_PLAIN_FIELDS]
        self._rest = self.reports[["x", "y", "buff", "order_count"]]
        self._orders = self.reports["orders"]

    def write(self, count: int, units: Any) -> None:
        match = self._match
        rallying = np.flatnonzero(match.units["has_rally"]).tolist()
        rallies = {int(tag_of(match.game, slot)): slot for slot in rallying}
        rows = zip(self._plain[:count].tolist(), self._rest[:count].tolist(), strict=True)
        for index, (plain, (x, y, buff, order_count)) in enumerate(rows):
            fields = {
                name: value for name, value in zip(_PLAIN_FIELDS, plain, strict=True) if value
            }
            unit = units.add(display_type=raw.Visible, cloak=raw.NotCloaked, **fields)
            match.frame.write_on_ground(unit.pos, x, y, _ALTITUDE * ("is_flying" in fields))
            if buff:
                unit.buff_ids.append(buff)
            if order_count:
                _write_orders(match, self._orders[index, :order_count], unit)
            if fields["tag"] in rallies:
                _write_rally(match, match.units["rally"][rallies[fields["tag"]]], unit)


def _write_orders(match: Match, orders: NDArray[np.void], unit: Any) -> None:
    for ability, target_tag, has_point, x, y, progress in orders.tolist():
        order = unit.orders.add(ability_id=ability, progress=progress)
        if target_tag:
            order.target_unit_tag = target_tag
        elif has_point:
            match.frame.write_on_ground(order.target_world_space_pos, x, y)


def _write_rally(match: Match, rally: Any, unit: Any) -> None:
    target = unit.rally_targets.add()
    match.frame.write_on_ground(target.point, rally["x"], rally["y"])
    if rally["target"] != NOBODY:
        target.tag = tag_of(match.game, rally["target"])
