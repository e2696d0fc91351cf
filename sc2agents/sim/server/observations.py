"""Writes the protocol's `ResponseObservation`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import Player
from s2clientprotocol import raw_pb2 as raw
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import entry_points
from sc2agents.sim.abilities import ABILITIES, NEEDS_TARGET
from sc2agents.sim.enums import NONE, PLAYER, Command
from sc2agents.sim.observe.reports import UNIT_REPORT
from sc2agents.sim.server.images import pack, write_image
from sc2agents.sim.server.match import Match
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Observation

GROUND_HEIGHT = 8.0

_REPORT_FIELDS = list(UNIT_REPORT.names or ())
_PLAIN_FIELDS = _REPORT_FIELDS[: _REPORT_FIELDS.index("x")]


class Observer:
    def __init__(self, match: Match) -> None:
        self._match = match
        self._reports = np.zeros(MAX_UNITS, UNIT_REPORT)
        self._plain = self._reports[_PLAIN_FIELDS]
        self._rest = self._reports[["x", "y", "buff", "order_count"]]
        self._orders = self._reports["orders"]
        self._makers = {
            type_id: ABILITIES[Command(command)]
            for type_id, command in match.scenario.types[["type_id", "made_with"]].tolist()
            if command != NONE
        }
        self._unchanging = self._blank_observation()

    def _blank_observation(self) -> Any:
        match, observation = self._match, api.Observation()
        observation.score.score_type = observation.score.Curriculum
        if match.has_layers:
            layers, interface = observation.feature_layer_data, match.interface
            for name in ALL_SCREEN_LAYERS:
                write_image(layers.renders, name, np.zeros(interface.screen_size.shape))
            for name in ALL_MINIMAP_LAYERS:
                write_image(layers.minimap_renders, name, np.zeros(interface.minimap_size.shape))
        if match.options.raw:
            for name in ("visibility", "creep"):
                write_image(observation.raw_data.map_state, name, match.game["sight"] * 0)
        return observation

    def write(self, response: Any) -> None:
        match, observation = self._match, response.observation
        seen = {key: batch[0] for key, batch in match.games.observe().items()}
        unit_count, commands = entry_points.report_units(match.games.memory, self._reports)
        observation.CopyFrom(self._unchanging)
        observation.game_loop = match.games.loops[0]
        for name, value in zip(Player.__members__, seen["player"].tolist(), strict=True):
            setattr(observation.player_common, name, value)
        for command, ability in ABILITIES.items():
            if commands >> command & 1:
                observation.abilities.add(
                    ability_id=ability, requires_point=command in NEEDS_TARGET
                )
        self._write_score(observation.score)
        if match.has_layers:
            self._write_layers(seen, observation.feature_layer_data)
            _write_panels(seen, observation.ui_data, self._makers)
        if match.options.raw:
            self._write_raw(unit_count, observation.raw_data)
        self._write_events(response)

    def _write_score(self, score: Any) -> None:
        game, details = self._match.game, score.score_details
        score.score = round(float(self._match.games.scores[0]))
        tally = game["tally"]
        for name, value in zip(tally.dtype.names, tally.item(), strict=True):
            setattr(details, name, value)
        details.food_used.army = game["army_supply"]
        details.food_used.economy = game["worker_supply"]
        for name in ("damage_dealt", "damage_taken", "healed"):
            total = getattr(details, f"total_{name}")
            total.life, total.shields = game[name].item()

    def _write_layers(self, seen: Observation, layers: Any) -> None:
        interface = self._match.interface
        for name, pixels in zip(interface.screen_layers, seen["screen"], strict=True):
            getattr(layers.renders, name).data = pack(name, pixels)
        for name, pixels in zip(interface.minimap_layers, seen["minimap"], strict=True):
            getattr(layers.minimap_renders, name).data = pack(name, pixels)

    def _write_raw(self, count: int, raw_data: Any) -> None:
        game = self._match.game
        raw_data.player.camera.x, raw_data.player.camera.y = game["camera_x"], game["camera_y"]
        raw_data.event.dead_units.extend(self._match.games.take_dead_tags())
        raw_data.map_state.visibility.data = game["sight"].tobytes()
        rows = zip(self._plain[:count].tolist(), self._rest[:count].tolist(), strict=True)
        for index, (plain, (x, y, buff, order_count)) in enumerate(rows):
            fields = {
                name: value for name, value in zip(_PLAIN_FIELDS, plain, strict=True) if value
            }
            unit = raw_data.units.add(display_type=raw.Visible, cloak=raw.NotCloaked, **fields)
            position = unit.pos
            position.x, position.y, position.z = x, y, GROUND_HEIGHT
            if buff:
                unit.buff_ids.append(buff)
            if order_count:
                _write_orders(self._orders[index, :order_count], unit)

    def _write_events(self, response: Any) -> None:
        match = self._match
        response.actions.extend(match.executed)
        response.action_errors.extend(match.errors)
        match.executed.clear()
        match.errors.clear()
        if match.game["late_error"]:
            response.action_errors.add(result=int(match.game["late_error"]))
            match.game["late_error"] = 0
        if match.games.outcomes[0]:
            response.player_result.add(player_id=PLAYER, result=int(match.games.outcomes[0]))


def _write_orders(orders: NDArray[np.void], unit: Any) -> None:
    for ability, target_tag, has_point, x, y, progress in orders.tolist():
        order = unit.orders.add(ability_id=ability, progress=progress)
        if target_tag:
            order.target_unit_tag = target_tag
        elif has_point:
            order.target_world_space_pos.x, order.target_world_space_pos.y = x, y


def _unit_infos(table: NDArray[np.int16]) -> list[dict[str, Any]]:
    # PySC2 rounds progress down to a percentage, so send the middle of the percent.
    return [
        {"unit_type": unit_type, "player_relative": alliance, "health": health}
        | ({"shields": shields} if shields else {})
        | ({"energy": energy} if energy else {})
        | ({"build_progress": (percent + 0.5) / 100} if percent else {})
        for unit_type, alliance, health, shields, energy, _, percent in table[
            table[:, 0] > 0
        ].tolist()
    ]


def _write_panels(seen: Observation, ui: Any, makers: dict[int, int]) -> None:
    for index, (leader, count) in enumerate(seen["control_groups"].tolist()):
        if count:
            ui.groups.add(control_group_index=index, leader_unit_type=leader, count=count)
    selection, queue = _unit_infos(seen["selection"]), _unit_infos(seen["build_queue"])
    if queue:
        items = [
            {
                "ability_id": makers[unit["unit_type"]],
                "build_progress": unit.get("build_progress", 0),
            }
            for unit in queue
        ]
        panel = {
            "production": {"unit": selection[0], "build_queue": queue, "production_queue": items}
        }
    elif len(selection) == 1:
        panel = {"single": {"unit": selection[0]}}
    elif selection:
        panel = {"multi": {"units": selection}}
    else:
        return
    ui.MergeFrom(type(ui)(**panel))
