"""The installed executable, on a real loopback socket."""

import signal
import socket
import subprocess
import sys

import portpicker
import psutil
import pytest
from pysc2.env import sc2_env
from pysc2.lib import actions, features
from s2clientprotocol import sc2api_pb2 as api
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from sc2agents import UsageError
from sc2agents.envs.sc2.env import launch
from sc2agents.envs.sc2.installation import allow_unparsed_flags
from sc2agents.sim.scenarios import load_scenario, parse_scenario
from sc2agents.sim.server.install import install_sim
from sc2agents.sim.server.session import MAX_MESSAGE_BYTES
from tests.helpers import has_ended, wait_until
from tests.sim.server.client import MEDIVAC, OWN_TYPE, SKIRMISH, ZEALOT

PING = api.Request(ping={}).SerializeToString()


@pytest.fixture
def executable(simulator_folder):
    return str(simulator_folder / "Versions" / "Base75689" / "SC2_x64")


def listens(process):
    return any(each.status == psutil.CONN_LISTEN for each in process.net_connections())


def open_client(port):
    sock = socket.create_connection(("127.0.0.1", port))
    return connect(f"ws://127.0.0.1:{port}/sc2api", sock=sock, open_timeout=60)


def ask(client, message):
    client.send(message)
    return api.Response.FromString(client.recv(60))


def test_it_outlives_garbage_and_an_oversized_message_and_quits_when_told(executable):
    port = portpicker.pick_unused_port()
    server = psutil.Popen([executable, "-listen", "127.0.0.1", "-port", str(port), "-verbose"])
    try:
        wait_until(lambda: listens(server))
        with open_client(port) as client:
            assert "not a Request" in ask(client, b"\xff\xff\xff").error[0]
            with pytest.raises(ConnectionClosed):
                ask(client, bytes(MAX_MESSAGE_BYTES + 1))
        with open_client(port) as client:
            assert ask(client, PING).ping.game_version == "simulator"
            client.send(api.Request(quit={}).SerializeToString())
        assert server.wait(60) == 0
    finally:
        if server.poll() is None:
            server.kill()


@pytest.mark.slow
def test_after_ctrl_c_it_serves_its_client_to_the_end(executable):
    port = portpicker.pick_unused_port()
    with psutil.Popen([executable, "-port", str(port)]) as server:
        try:
            wait_until(lambda: listens(server))
            with open_client(port) as client:
                ask(client, PING)
                server.send_signal(signal.SIGINT)
                with pytest.raises(psutil.TimeoutExpired):
                    server.wait(1)
                assert ask(client, PING).HasField("ping")
            assert server.wait(60) == 0
        finally:
            if server.poll() is None:
                server.kill()


def test_it_refuses_to_listen_beyond_loopback(executable):
    result = subprocess.run(
        [executable, "-listen", "0.0.0.0", "-port", "0"], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1
    assert "loopback only" in result.stderr


def test_it_exits_with_its_parent(executable):
    program = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    parent = psutil.Popen([sys.executable, "-c", program, executable, "-port", "0"])
    wait_until(lambda: any(map(listens, parent.children())))
    (server,) = parent.children()
    parent.kill()
    parent.wait()
    wait_until(lambda: has_ended(server))


def test_installing_leaves_a_folder_in_use_alone(tmp_path):
    (tmp_path / "Versions").mkdir()
    with pytest.raises(UsageError, match="is not empty"):
        install_sim(tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["Versions"]


@pytest.mark.usefixtures("protocol_server")
@pytest.mark.slow
def test_pysc2_reads_panels_last_actions_and_errors():
    agent_format = features.AgentInterfaceFormat(features.Dimensions(84, 64), use_raw_units=True)
    with launch(load_scenario("CollectMineralsAndGas"), agent_format, 8, 0) as env:

        def after(call):
            return env.step([call])[0].observation

        assert len(env.reset()[0].observation.raw_units) == 33
        assert len(after(actions.FUNCTIONS.select_idle_worker("select_all")).multi_select) == 12
        refused = after(actions.FUNCTIONS.Harvest_Gather_screen("now", (42, 5)))
        assert (refused.action_result.tolist(), len(refused.last_actions)) == ([89], 0)
        after(actions.FUNCTIONS.select_point("select", (33, 33)))
        seen = after(actions.FUNCTIONS.Train_SCV_quick("now"))
        assert seen.last_actions.tolist() == [actions.FUNCTIONS.Train_SCV_quick.id]
        assert (seen.single_select[0].unit_type, seen.build_queue[0].unit_type) == (18, 45)


def test_pysc2_plays_a_scenario_by_raw_actions_and_sees_all_that_its_units_have():
    agent_format = features.AgentInterfaceFormat(
        features.Dimensions(48, 42),
        action_space=actions.ActionSpace.RAW,
        use_raw_units=True,
        use_feature_units=True,
        raw_resolution=21,
    )
    scenario = parse_scenario(SKIRMISH.encode(), "skirmish.toml")
    with launch(scenario, agent_format, 8, 0, backend="sim") as env:
        seen = env.reset()[0].observation
        for table in (seen.feature_units, seen.raw_units):
            vitals = {u.unit_type: (u.health, u.shield, u.energy > 0) for u in table}
            assert vitals[OWN_TYPE] == (500, 30, False)
            assert (vitals[ZEALOT], vitals[MEDIVAC][2]) == ((100, 50, False), True)
        assert [u.unit_type for u in env.raw_observation.raw_data.units if u.is_flying] == [MEDIVAC]
        assert env.static_data().units[OWN_TYPE] == "Guard"
        screen = seen.feature_screen
        assert set(screen.unit_shields.flat) == {0, 30, 50}
        assert set(screen.height_map.flat) == {0, 128, 255}
        assert screen.unit_energy.any()
        assert seen.feature_minimap.pathable[20, 18:26].tolist() == [1, 1, 0, 0, 0, 0, 1, 1]
        tags = {unit.unit_type: unit.tag for unit in seen.raw_units}
        steps = env.step([actions.RAW_FUNCTIONS.Attack_unit("now", tags[OWN_TYPE], tags[ZEALOT])])
        while not steps[-1].last():
            steps += env.step([actions.RAW_FUNCTIONS.no_op()])
        assert sum(step.reward for step in steps) in (4, 5)  # 0.03 for each of 150 points.


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_pysc2_plays_in_real_time():
    allow_unparsed_flags()
    view = features.AgentInterfaceFormat(features.Dimensions(16, 16))
    players = [sc2_env.Agent(sc2_env.Race.terran)]
    options = {"players": players, "agent_interface_format": view, "realtime": True}
    with sc2_env.SC2Env(map_name="MoveToBeacon", **options) as env:
        assert env.reset()[0].observation.game_loop == 0
        env.step([actions.FUNCTIONS.select_army("select")])
        seen = env.step([actions.FUNCTIONS.Move_screen("now", (8, 8))])[0].observation
        assert seen.game_loop >= 16
        assert seen.last_actions.tolist() == [actions.FUNCTIONS.Move_screen.id]
