"""The `install_sim` command."""

from sc2agents.cli.command import Command, Flag
from sc2agents.envs.sc2.installation import prepare_backend
from sc2agents.errors import UsageError
from sc2agents.shell import set_variable
from sc2agents.sim.server.install import install_sim


def _run(to: str = "") -> None:
    if not to.strip():
        raise UsageError("Name the folder to write: install_sim --to DIR.")
    folder = install_sim(to)
    prepare_backend("sim")
    print("PySC2 will launch the simulator as its game after:")
    print(f"  {set_variable('SC2PATH', folder)}")


COMMAND = Command(
    "Write a folder that PySC2 accepts as SC2PATH, with the simulator as its game.",
    {"to": Flag(str, "A new or empty folder.")},
    _run,
)
