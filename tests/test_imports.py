import ast
import inspect
from importlib.util import resolve_name

import sc2agents
from sc2agents import smac
from tests.helpers import ROOT, run_python

LAYERS = [
    {"cli"},
    {"run", "smac", "sb3"},
    {"viewing", "reporting"},
    {"evaluation"},
    {"algorithms"},
    {"scripted", "envs"},
    {"networks", "sim", "distributed"},
    {"rl"},
    {"migrations"},
    {"spec"},
    {"options", "files", "shell", "threads"},
    {"errors", "compat", "machine", "version"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imports():
    """Yields (file, its package or top-level module, the parts of a name that it imports)."""
    for path in (ROOT / "sc2agents").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[1] == "__init__":
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names = [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                names = [f"{module}.{each.name}" for each in node.names]
            else:
                continue
            yield from ((path, parts[1], name.split(".")) for name in names)


def test_imports_point_one_way():
    for path, package, (library, *inside) in imports():
        if library == "sc2agents" and inside[:1] != [package]:
            # A name of the package itself could be from any layer.
            depth = DEPTH.get(inside[0], -1) if inside else -1
            assert depth > DEPTH[package], f"{path} imports {inside}"


def test_only_learning_code_imports_tensorflow():
    users = {
        package
        for path, package, name in imports()
        if name[0] in ("tensorflow", "keras")
        and path.name not in ("doctor.py", "tensorflow_calls.py")  # Only `networks` uses the last.
    }
    assert users == {"rl", "networks", "algorithms", "run"}


def test_every_public_name_has_a_docstring():
    """Read from the source, since a dataclass or a named tuple makes up a `__doc__`."""
    public = [getattr(each, name) for each in (sc2agents, smac) for name in each.__all__]
    definitions = [ast.parse(inspect.getsource(each)).body[0] for each in public if callable(each)]
    assert [each.name for each in definitions if not ast.get_docstring(each)] == []


def test_the_citation_names_this_version():
    assert f"version: {sc2agents.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_only_the_trainer_changes_keras_backend(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    show = "print(os.environ['KERAS_BACKEND'])"
    program = f"import os, sc2agents; sc2agents.make_env; {show}; sc2agents.PPOConfig; {show}"
    assert run_python("-c", program).stdout.split() == ["torch", "tensorflow"]


def test_help_and_scripted_play_do_not_load_tensorflow():
    program = (
        "import sys; from sc2agents.cli.main import main; "
        "scripted = 'eval --map MoveToBeacon --agent scripted --episodes 1'.split(); "
        "print(main(['--help']), main(scripted), 'tensorflow' in sys.modules)"
    )
    assert run_python("-c", program).stdout.endswith("0 0 False\n")
