"""Ordinary python-sc2 programs. They import nothing of ours, and print what they saw as JSON."""

import json
import sys
from collections import Counter
from pathlib import Path

from loguru import logger
from sc2 import maps
from sc2.bot_ai import BotAI
from sc2.data import Difficulty, Race
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.main import run_game
from sc2.player import Bot, Computer
from sc2.position import Point2


class Watched(BotAI):
    def __init__(self):
        self.seen = Counter()

    async def on_unit_destroyed(self, unit_tag):
        self.seen["destroyed"] += 1

    async def on_building_construction_complete(self, unit):
        self.seen[unit.name] += 1

    async def on_end(self, game_result):
        self.seen["score"], self.seen["loop"] = self.state.score.score, self.state.game_loop


class Builder(Watched):
    async def on_start(self):
        self.client.game_step = 32
        await self.chat_send("gl hf")

    async def on_step(self, iteration):
        base = self.townhalls.first
        self.seen["chat"] += len(self.state.chat)
        self.client.debug_text_simple(self.time_formatted)
        await self.distribute_workers()
        if self.supply_left < 6 and not self.already_pending(UnitTypeId.SUPPLYDEPOT):
            await self.build(UnitTypeId.SUPPLYDEPOT, near=base.position + Point2((4, -6)))
        if self.tech_requirement_progress(UnitTypeId.BARRACKS) == 1:
            count = self.structures(UnitTypeId.BARRACKS).ready.amount
            if count + self.already_pending(UnitTypeId.BARRACKS) < 2:
                await self.build(UnitTypeId.BARRACKS, near=base.position + Point2((9, 3)))
        for barracks in self.structures(UnitTypeId.BARRACKS).ready.idle:
            if AbilityId.BARRACKSTRAIN_MARINE in await self.get_available_abilities(barracks):
                barracks.train(UnitTypeId.MARINE)


class Fighter(Watched):
    async def on_step(self, iteration):
        if iteration == 0:
            guard, goal = self.units.not_flying.first, self.enemy_start_locations[0]
            self.seen["name"], self.seen["ramps"] = guard.name, len(self.game_info.map_ramps)
            self.seen["detour"] = await self.client.query_pathing(guard, goal) - 14
            self.seen["height"] = self.get_terrain_z_height(guard) - guard.position3d.z
        for unit in self.units.not_flying:
            unit.attack(min(self.enemy_units, key=lambda enemy: enemy.health_max))


class Runner(Watched):
    async def on_step(self, iteration):
        self.units.first.move(self.all_units.of_type(UnitTypeId.BEACON_TERRAN).first.position)


if __name__ == "__main__":
    logger.remove()
    logger.add(sys.stderr, level="ERROR")
    bot, played, options = globals()[sys.argv[1]](), sys.argv[2], json.loads(sys.argv[3])
    players = [Bot(Race.Terran, bot), Computer(Race.Zerg, Difficulty.Easy)]
    game_map = maps.Map(Path(played)) if played.endswith(".toml") else maps.get(played)
    result = run_game(game_map, players, **{"realtime": False, "random_seed": 1} | options)
    print(json.dumps(dict(bot.seen, result=result.name)))
