"""One battle on the real game, with the requests that SMAC sends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pysc2 import run_configs
from pysc2.env.sc2_env import MAX_STEP_COUNT
from pysc2.lib.remote_controller import RequestError
from s2clientprotocol import debug_pb2 as debug
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.envs.sc2 import installation
from sc2agents.envs.sc2.installation import GAME_TIMEOUT
from sc2agents.envs.sc2.process import GAME_FAILURES, GameProcess, start_game
from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.envs.views import TAG_MASK, view_of_observation
from sc2agents.errors import GameError, LaunchError, UsageError
from sc2agents.sim.enums import ENEMY, PLAYER, Outcome
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.install import map_path
from sc2agents.sim.teams import playing
from sc2agents.sim.teams.tables import FIRST_MOVE, FIRST_TURN, MOVES, NO_OP, STOP
from sc2agents.spec.seeds import episode_seed
from sc2agents.spec.view import View

_STOP, _MOVE, _ATTACK, _HEAL = 4, 16, 23, 386  # Abilities.
_SPAWNING_LOOPS = 100  # The longest wait for units to come or go.
_MOST_DRAWS = 10  # Of one episode's teams.
_LAST_SAFE_LOOP = MAX_STEP_COUNT - 2 * _SPAWNING_LOOPS * _MOST_DRAWS  # The game ends at 2^19.


class BattleOnGame(Battles):
    """One battle through PySC2.

    A request that fails raises a `GameError`. `start` then launches a new game.
    """

    def __init__(
        self,
        scenario: Scenario,
        options: TeamOptions,
        difficulty: int = api.VeryHard,
        version: str | None = None,
        window_size: tuple[int, int] = (1920, 1200),
        timeout: float = GAME_TIMEOUT,
    ) -> None:
        super().__init__(scenario, options, 1, 1)
        self._difficulty, self._window_size, self._timeout = difficulty, window_size, timeout
        self._process: GameProcess | None = None
        try:
            self.run_config = run_configs.get(version=version)
        except ValueError as error:
            raise UsageError(f"game_version: {error}") from None

    @property
    def controller(self) -> Any:
        """The game's `RemoteController`."""
        if self._process is None:
            raise UsageError("The game is not running. Call reset() first.")
        self._process.check_owner()
        return self._process.controller

    @contextmanager
    def _explaining(self, doing: str) -> Iterator[None]:
        try:
            yield
        except GameError:
            raise
        except GAME_FAILURES as error:
            words = self._process.last_words() if self._process else ""
            raise GameError(
                f"The game stopped answering while {doing} ({error}). {words}"
            ) from None

    def _start(self, seeds: Sequence[int | None]) -> None:
        self.close()
        installation.prepare_backend("sc2")
        self._process = start_game(
            self.run_config, self._timeout, window_size=self._window_size, want_rgb=False
        )
        with self._explaining("loading the map"):
            self._seed, self._games_created = seeds[0], 0
            try:
                self._join()
            except RequestError as error:
                raise LaunchError(f"The game refused to play the map: {error}") from None
            self._assign_units()

    def _join(self) -> None:
        """Creates a new game in the running process."""
        scenario, races, controller = self.scenario, self.scenario.races, self.controller
        seed = None if self._seed is None else episode_seed(self._seed, self._games_created)
        self._games_created += 1
        if scenario.base:
            path = map_path(scenario)
            local_map = api.LocalMap(map_path=path, map_data=self.run_config.map_data(path))
        else:  # Only our own server plays a file.
            local_map = api.LocalMap(map_path=scenario.name, map_data=scenario.text.encode())
        create = api.RequestCreateGame(local_map=local_map, random_seed=seed)
        create.player_setup.add(type=api.Participant)
        create.player_setup.add(type=api.Computer, race=races[ENEMY], difficulty=self._difficulty)
        controller.create_game(create)
        options = api.InterfaceOptions(raw=True, score=not self.scenario.base)
        controller.join_game(api.RequestJoinGame(race=races[PLAYER], options=options))
        self.game, start = str(controller.ping().game_version), controller.game_info().start_raw
        cells = start.map_size.y, start.map_size.x
        pathing, heights = (
            np.frombuffer(image.data, np.uint8)
            for image in (start.pathing_grid, start.terrain_height)
        )
        if start.pathing_grid.bits_per_pixel == 1:
            walkable = np.unpackbits(pathing).reshape(cells)
        else:  # Older games send a byte for each blocked cell, from the top.
            walkable = pathing.reshape(cells)[::-1] == 0
        self.teams[0].set_terrain(walkable, heights.reshape(cells))

    def restart(self) -> None:
        """As SMAC does, it kills the survivors and plays on, until the game grows too old."""
        team = self.teams[0]
        last_loop = self._observation.game_loop + team.episode_limit * self.options.step_mul
        with self._explaining("beginning an episode"):
            if not self.scenario.base:  # Killing the units would set off a file's own triggers.
                self.controller.restart()
            elif last_loop > _LAST_SAFE_LOOP or self._outcome != Outcome.PLAYING:
                self._join()
            else:
                fighters = team.arrays.fighters[0]
                self._kill(fighters["tag"][fighters["health"] > 0].tolist())
            self._assign_units()

    def _kill(self, tags: list[int]) -> None:
        self.controller.debug([debug.DebugCommand(kill_unit=debug.DebugKillUnit(tag=tags))])
        self.controller.step(2)

    def _observe(self) -> None:
        response = self.controller.observe()
        results = {result.player_id: result.result for result in response.player_result}
        self._observation = response.observation
        self._outcome = results.get(PLAYER, Outcome.PLAYING.value)

    def _assign_units(self) -> None:
        team, type_ids = self.teams[0], self.scenario.types["type_id"].tolist()
        if self.lineups:
            roster = self._create_teams()
        else:
            roster = team.rosters[0]
            self._require_units(team.n_agents, team.n_enemies)
        allies, enemies = self._sides()
        # On SMAC's maps the agents' types have ids of the map's own, in the order of their names.
        ranks = {type_ids[kind]: roster.index(kind) for kind in roster}
        ranks = {} if self.scenario.base else ranks
        allies.sort(key=lambda u: (ranks.get(u.unit_type, u.unit_type), u.pos.x, u.pos.y))
        fighters, templates = team.arrays.fighters[0], team.arrays.templates
        fighters[: team.n_agents] = templates[0, roster]
        fighters[team.n_agents :] = templates[1, [type_ids.index(u.unit_type) for u in enemies]]
        fighters["tag"] = [unit.tag for unit in allies + enemies]
        self._read(begins=True)

    def _create_teams(self) -> list[int]:
        """Draws and makes both teams as SMACv2 does. Returns the agents' kinds, in their order.

        A Baneling that starts beside its target can explode before it is ever listed. As in
        SMACv2, the teams are then drawn again.
        """
        assert self.lineups
        team, keys = self.teams[0], self.teams[0].arrays.reports["key"]
        for _ in range(_MOST_DRAWS):
            self._require_units(0, 0)
            self.lineups.draw(np.zeros(1, np.intp))
            self._create_lineup()
            if self._await_units(team.n_agents, team.n_enemies):
                kinds = team.arrays.lineups["kind"][0, : team.n_agents].tolist()
                return sorted(kinds, key=team.arrays.templates["rank"][0].item)
            self._kill([unit.tag for side in self._sides() for unit in side])
            keys[0] = episode_seed(int(keys[0]), 1)
        raise GameError(
            f"In {_MOST_DRAWS} tries, the game never had all units of both teams at once. Start "
            "Banelings further from their enemies, or run `sc2agents install_maps --pack smacv2`."
        )

    def _create_lineup(self) -> None:
        team, controller = self.teams[0], self.controller
        # The map's own types have the game's last ids.
        type_ids, own_ids = self.scenario.types["type_id"].tolist(), self.scenario.own_types
        shift = len(controller.data_raw().units) - 1 - max(type_ids) if self.scenario.base else 0
        commands = []
        for number, (kind, x, y) in enumerate(team.arrays.lineups[0].tolist()):
            order = debug.DebugCreateUnit(
                unit_type=type_ids[kind] + shift * (type_ids[kind] in own_ids),
                owner=PLAYER if number < team.n_agents else ENEMY,
                pos={"x": x, "y": y},
                quantity=1,
            )
            commands.append(debug.DebugCommand(create_unit=order))
        controller.debug(commands)
        controller.step(1)

    def _sides(self) -> tuple[list[Any], list[Any]]:
        """The agents' units and the enemy's, as last observed."""
        units = self._observation.raw_data.units
        return [u for u in units if u.owner == PLAYER], [u for u in units if u.owner == ENEMY]

    def _await_units(self, n_agents: int, n_enemies: int) -> bool:
        """Plays on until the sides have those sizes, and returns whether they came to."""
        self._observe()
        for _ in range(_SPAWNING_LOOPS):
            if tuple(map(len, self._sides())) == (n_agents, n_enemies):
                return True
            self.controller.step(1)
            self._observe()
        return False

    def _require_units(self, n_agents: int, n_enemies: int) -> None:
        if not self._await_units(n_agents, n_enemies):
            allies, enemies = self._sides()
            raise GameError(
                f"The map has {len(allies)} agents and {len(enemies)} enemies, so it is not SMAC's "
                f"{self.scenario.name}. "
                f"Run `sc2agents install_maps --pack {installation.pack_of(self.scenario)}`."
            )

    def _read(self, begins: bool) -> None:
        arrays = self.teams[0].arrays
        listed = {unit.tag: unit for unit in self._observation.raw_data.units}
        for fighter in arrays.fighters[0]:
            if (unit := listed.get(fighter["tag"])) is None:
                fighter["health"] = fighter["shields"] = 0
            else:
                fighter["x"], fighter["y"] = unit.pos.x, unit.pos.y
                fighter["health"], fighter["shields"] = unit.health, unit.shield
                fighter["readiness"] = unit.energy if fighter["heals"] else unit.weapon_cooldown
        score = 0.0 if self.scenario.base else float(self._observation.score.score)
        playing.score_and_observe(arrays, 0, begins, self._outcome, score)

    def step(self) -> None:
        arrays = self.teams[0].arrays
        if arrays.reports["decided"][0] or arrays.reports["timed_out"][0]:
            self.restart()
            return
        request = api.RequestAction()
        for agent, action in enumerate(arrays.orders[0].tolist()):
            if action != NO_OP and not FIRST_TURN <= action < self.teams[0].first_target:
                self._write_order(agent, action, request.actions.add().action_raw.unit_command)
        with self._explaining("playing"):
            self.controller.actions(request)
            self.controller.step(self.options.step_mul)
            self._observe()
        self._read(begins=False)

    def _write_order(self, agent: int, action: int, order: Any) -> None:
        team, amount = self.teams[0], self.options.move_amount
        fighters = team.arrays.fighters[0]
        unit = fighters[agent]
        order.unit_tags.append(unit["tag"])
        if action == STOP:
            order.ability_id = _STOP
        elif action < FIRST_TURN:
            (right, up), point = MOVES[action - FIRST_MOVE], order.target_world_space_pos
            order.ability_id = _MOVE
            point.x, point.y = float(unit["x"]) + amount * right, float(unit["y"]) + amount * up
        else:
            targets = fighters if unit["heals"] else fighters[team.n_agents :]
            order.ability_id = _HEAL if unit["heals"] else _ATTACK
            order.target_unit_tag = targets[action - team.first_target]["tag"]

    def view(self) -> View:
        view = view_of_observation(self._observation, 0.0, self.scenario.playable)
        units, fighters = view.units, self.teams[0].arrays.fighters[0]
        for tag, kind in fighters[["tag", "kind"]].tolist():  # Under the ids that have names here.
            is_it = units["tag"] == tag & TAG_MASK
            units["unit_type"][is_it] = self.scenario.types["type_id"][kind]
        return view

    def save_replay(self, folder: str | Path, prefix: str) -> Path:
        """Of all episodes of this game. A relative `folder` starts in the game's Replays."""
        with self._explaining("saving a replay"):
            replay = self.controller.save_replay()
        return Path(self.run_config.save_replay(replay, str(folder), prefix))

    def close(self) -> None:
        if self._process:
            process, self._process = self._process, None
            process.close()
