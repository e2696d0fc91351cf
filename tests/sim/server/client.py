"""Speaks the protocol to a session, without a socket."""

from pysc2.lib import features
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim.server.session import Session

SIZE = {"x": 32, "y": 32}
LAYERS = {"width": 24, "resolution": SIZE, "minimap_resolution": SIZE}
COMMAND_CENTER, DEPOT, BARRACKS, SCV, MARINE, ZEALOT, ROACH = 18, 19, 21, 45, 48, 73, 110
MEDIVAC, MINERAL_FIELD, GEYSER, OWN_TYPE = 54, 341, 342, 1944
MOVE, ATTACK, GATHER, BUILD_DEPOT, BUILD_BARRACKS, TRAIN_SCV = 16, 23, 295, 319, 321, 524

# Its 21 x 15 cells are no whole number of bytes. High ground and a ramp are at the top left.
SKIRMISH = """
format = 2
size = [21, 15]
time_limit = 60
walls = [[10, 0, 12, 10]]
cliffs = [[0, 10, 6, 15]]
ramps = [[4, 11, 8, 14]]

[units.Decoy]
health = 20
shields = 7

[units.Guard]
like = "Marine"
health = 500
shields = 30

[[groups]]
type = "Guard"
owner = "agent"
at = [4.5, 2.5]

[[groups]]
type = "Medivac"
owner = "agent"
at = [2.5, 5.5]

[[groups]]
type = "Zealot"
owner = "enemy"
at = [18.5, 2.5]

[rewards]
damage_dealt = 0.03
"""


def at(x, y):
    return {"x": x, "y": y}


def pixels(image):
    return features.Feature.unpack_layer(image)


class Client:
    """`played` is a mini-game's name or a scenario's text. Keywords are the interface's options."""

    def __init__(self, played=None, realtime=False, session=None, **options):
        self.session = session or Session()
        if played:
            data = played.encode() if "\n" in played else None
            created = self.create("Own" if data else played, data, realtime=realtime)
            assert not created.create_game.error_details
            options = {"raw": True, "feature_layer": LAYERS} | options
            self(join_game={"options": options, "player_name": "Ada"})

    def __call__(self, **request):
        return self.send(api.Request(**request).SerializeToString())

    def send(self, message):
        return api.Response.FromString(self.session.respond(message))

    def create(self, name, data=None, **more):
        local_map = {"map_path": f"mini_games/{name}.SC2Map", "map_data": data}
        return self(create_game={"local_map": local_map, "player_setup": [{"type": 1}], **more})

    def act(self, **action):
        return self(action={"actions": [action]}).action.result[0]

    def order(self, ability, *units, to=None, on=None):
        aim = {"target_world_space_pos": to and at(*to), "target_unit_tag": on and on.tag}
        order = {"ability_id": ability, "unit_tags": [unit.tag for unit in units]} | aim
        return self.act(action_raw={"unit_command": order})

    def debug(self, **command):
        return self(debug={"debug": [command]})

    def add(self, unit_type, x, y, owner=1, quantity=1):
        order = {"unit_type": unit_type, "owner": owner, "pos": at(x, y), "quantity": quantity}
        assert not self.debug(create_unit=order).error

    def step(self, loops=1):
        self(step={"count": loops})
        return self.look()

    def look(self, **request):
        return self(observation=request).observation

    def units(self, unit_type):
        """In the order of their tags."""
        units = self.look().observation.raw_data.units
        return sorted((unit for unit in units if unit.unit_type == unit_type), key=lambda u: u.tag)
