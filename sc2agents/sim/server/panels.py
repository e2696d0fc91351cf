"""The protocol's `ObservationUI`: the control groups, and the panel of the selection."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.abilities import ABILITIES
from sc2agents.sim.enums import NONE, Command
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.interface import Observation


class Panels:
    def __init__(self, scenario: Scenario) -> None:
        rows = scenario.types[["type_id", "made_with", "health", "shields", "energy"]].tolist()
        self._makers = {row[0]: ABILITIES[Command(row[1])] for row in rows if row[1] != NONE}
        self._maxima = {
            type_id: {
                "max_health": int(life),
                "max_shields": int(shields),
                "max_energy": int(energy),
            }
            for type_id, _, life, shields, energy in rows
        }

    def write(self, seen: Observation, ui: Any) -> None:
        for index, (leader, count) in enumerate(seen["control_groups"].tolist()):
            if count:
                ui.groups.add(control_group_index=index, leader_unit_type=leader, count=count)
        selection, queue = self._infos(seen["selection"]), self._infos(seen["build_queue"])
        if queue:
            ui.production.unit.MergeFrom(type(ui.production.unit)(**selection[0]))
            for unit in queue:
                progress = ui.production.build_queue.add(**unit).build_progress
                ability = self._makers.get(unit["unit_type"])
                ui.production.production_queue.add(ability_id=ability, build_progress=progress)
        elif len(selection) == 1:
            ui.single.unit.MergeFrom(type(ui.single.unit)(**selection[0]))
        else:
            for unit in selection:
                ui.multi.units.add(**unit)

    def _infos(self, table: NDArray[np.int16]) -> list[dict[str, Any]]:
        rows = table[table[:, 0] > 0].tolist()
        return [
            {
                "unit_type": unit_type,
                "player_relative": alliance,
                "health": health,
                "shields": shields,
                "energy": energy,
                # PySC2 rounds progress down to a percentage, so send the middle of the percent.
                "build_progress": (percent + 0.5) / 100 if percent else None,
            }
            | self._maxima[unit_type]
            for unit_type, alliance, health, shields, energy, _, percent in rows
        ]
