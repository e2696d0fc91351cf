"""Writes the protocol's `ResponseObservation`: feature layers, panels and raw units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import Player
from s2clientprotocol import raw_pb2 as raw
from s2clientprotocol import sc2api_pb2 as api
from s2clientprotocol import spatial_pb2, ui_pb2

from sc2agents.sim import entry_points
from sc2agents.sim.abilities import ABILITIES, NEEDS_TARGET
from sc2agents.sim.enums import ENEMY, NOBODY, NONE, PLAYER, Command, Outcome
from sc2agents.sim.observe.reports import UNIT_REPORT
from sc2agents.sim.rules.roster import tag_of
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.match import Match
from sc2agents.sim.server.messages import pack, write_image
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Observation

_ALTITUDE = 3.75  # Of whatever flies. An estimate; no rule reads it.
_REPORT_FIELDS = list(UNIT_REPORT.names or ())
_PLAIN_FIELDS = _REPORT_FIELDS[: _REPORT_FIELDS.index("x")]


class Observer:
    """Writes a match's observations, with the parts that its client asked for."""

    def __init__(self, match: Match) -> None:
        self._match, self._panels, self._units = match, Panels(match.scenario), RawUnits(match)
        self._unchanging = self._blank_observation()

    def _blank_observation(self) -> api.Observation:
        match, observation = self._match, api.Observation()
        if match.has_layers:
            layers, interface = observation.feature_layer_data, match.interface
            for name in ALL_SCREEN_LAYERS:
                write_image(layers.renders, name, np.zeros(interface.screen_size.shape))
            for name in ALL_MINIMAP_LAYERS:
                write_image(layers.minimap_renders, name, np.zeros(interface.minimap_size.shape))
        if match.options.raw:
            nowhere = match.frame.grid(np.zeros_like(match.game.sight))
            write_image(observation.raw_data.map_state, "creep", nowhere)
        return observation

    def write(self, response: api.ResponseObservation) -> None:
        """Fills `response` with the game as it stands, and what has happened since the last."""
        match, observation = self._match, response.observation
        obs = {key: batch[0] for key, batch in match.games.observe().items()}
        unit_count, commands = entry_points.report_units(match.games.memory, self._units.reports)
        observation.CopyFrom(self._unchanging)
        observation.game_loop = match.loop
        for name, value in zip(Player.__members__, obs["player"].tolist(), strict=True):
            setattr(observation.player_common, name, value)
        for command, ability in ABILITIES.items():
            if commands >> command & 1:
                observation.abilities.add(
                    ability_id=ability, requires_point=command in NEEDS_TARGET
                )
        match.scorer.write(observation.score)
        if match.has_layers:
            self._write_layers(obs, observation.feature_layer_data)
            self._panels.write(obs, observation.ui_data)
        if match.options.raw:
            self._write_raw(unit_count, observation.raw_data)
        self._write_pending(response)

    def _write_layers(self, obs: Observation, layers: spatial_pb2.ObservationFeatureLayer) -> None:
        interface = self._match.interface
        for name, pixels in zip(interface.screen_layers, obs["screen"], strict=True):
            getattr(layers.renders, name).data = pack(name, pixels)
        for name, pixels in zip(interface.minimap_layers, obs["minimap"], strict=True):
            getattr(layers.minimap_renders, name).data = pack(name, pixels)

    def _write_raw(self, count: int, raw_data: raw.ObservationRaw) -> None:
        match, game = self._match, self._match.game
        match.frame.write(raw_data.player.camera, game.camera_x, game.camera_y)
        raw_data.event.dead_units.extend(match.games.take_dead_tags())
        write_image(raw_data.map_state, "visibility", match.frame.grid(game.sight))
        self._units.write(count, raw_data)

    def _write_pending(self, response: api.ResponseObservation) -> None:
        match, game = self._match, self._match.game
        response.MergeFrom(match.pending)
        match.pending.Clear()
        response.observation.alerts.extend(match.games.take_alerts())
        if game.late_error:
            response.action_errors.add(result=int(game.late_error))
            game.late_error = 0
        if outcome := int(game.outcome):
            response.player_result.add(player_id=PLAYER, result=outcome)
            if ENEMY in match.scenario.races:  # As recorded, it loses even when the player does.
                theirs = Outcome.TIE if outcome == Outcome.TIE else Outcome.DEFEAT
                response.player_result.add(player_id=ENEMY, result=theirs)


class Panels:
    """Writes `ObservationUI`: the control groups, and the panel of the selection."""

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

    def write(self, obs: Observation, ui: ui_pb2.ObservationUI) -> None:
        """`obs` is one game's observation, with no batch axis."""
        for index, (leader, count) in enumerate(obs["control_groups"].tolist()):
            if count:
                ui.groups.add(control_group_index=index, leader_unit_type=leader, count=count)
        selection, queue = self._infos(obs["selection"]), self._infos(obs["build_queue"])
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
        """Returns the fields of a `UnitInfo` for each used row of a panel, [unit, feature]."""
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


class RawUnits:
    """Writes the list of raw `Unit`s from the engine's reports, which come shuffled."""

    def __init__(self, match: Match) -> None:
        self._match = match
        self.reports = np.zeros(MAX_UNITS, UNIT_REPORT)  # For the engine to fill.
        self._plain = self.reports[_PLAIN_FIELDS]
        self._rest = self.reports[["x", "y", "buff", "order_count"]]
        self._orders = self.reports["orders"]

    def write(self, count: int, raw_data: raw.ObservationRaw) -> None:
        """Adds the first `count` of `reports` to the observation's units."""
        match = self._match
        rallying = np.flatnonzero(match.units["has_rally"]).tolist()
        rallies = {int(tag_of(match.game, slot)): slot for slot in rallying}
        rows = zip(self._plain[:count].tolist(), self._rest[:count].tolist(), strict=True)
        for index, (plain, (x, y, buff, order_count)) in enumerate(rows):
            fields = {
                name: value for name, value in zip(_PLAIN_FIELDS, plain, strict=True) if value
            }
            unit = raw_data.units.add(display_type=raw.Visible, cloak=raw.NotCloaked, **fields)
            match.frame.write_on_ground(unit.pos, x, y, _ALTITUDE * ("is_flying" in fields))
            if buff:
                unit.buff_ids.append(buff)
            if order_count:
                _write_orders(match, self._orders[index, :order_count], unit)
            if fields["tag"] in rallies:
                _write_rally(match, match.units["rally"][rallies[fields["tag"]]], unit)


def _write_orders(match: Match, orders: NDArray[np.void], unit: raw.Unit) -> None:
    for ability, target_tag, has_point, x, y, progress in orders.tolist():
        order = unit.orders.add(ability_id=ability, progress=progress)
        if target_tag:
            order.target_unit_tag = target_tag
        elif has_point:
            match.frame.write_on_ground(order.target_world_space_pos, x, y)


def _write_rally(match: Match, rally: np.void, unit: raw.Unit) -> None:
    target = unit.rally_targets.add()
    match.frame.write_on_ground(target.point, rally["x"], rally["y"])
    if rally["target"] != NOBODY:
        target.tag = tag_of(match.game, rally["target"])
