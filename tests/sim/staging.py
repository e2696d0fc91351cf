"""Small scenarios for tests."""

from benchmarks.fidelity.stage import Stage
from sc2agents.sim.scenarios import parse_scenario

FIELD = "size = [24, 24]\ntime_limit = 600\n"
MARINE = '{ type = "Marine", owner = "agent", at = [1.5, 1.5] }'


def task(text):
    return parse_scenario(f"format = 2\n{text}".encode(), "task.toml")


def arena(text="", field=FIELD, seed=0):
    """With no units and no ending."""
    return Stage(task(f"{field}groups = [{MARINE}]\nmax_units = 32\n{text}"), seed)


def playing(groups, text="", field=FIELD, seed=0):
    return Stage(task(f"{field}groups = [{', '.join(groups)}]\n{text}"), seed, empty=False)


def group(kind, owner, at, more=""):
    return f'{{ type = "{kind}", owner = "{owner}", at = {at}{more and ", "}{more} }}'


def place(unit):
    return float(unit["x"]), float(unit["y"])


def kill(stage, units):
    for unit in units:
        unit["health"] = 0
    stage.game["casualties"] = True
    stage.run(1)
