"""Commands for shells and subprocesses: quoting, whom Ctrl-C reaches, and starting our modules."""

import re
import shlex
import sys
from pathlib import Path
from typing import Any

_CREATE_NEW_PROCESS_GROUP = 0x200  # `subprocess` has it only on Windows.


def on_windows() -> bool:
    """Whether this is Windows."""
    return sys.platform == "win32"


def detached() -> dict[str, Any]:
    """Returns keywords for `subprocess.Popen`, for a child that Ctrl-C does not reach."""
    if on_windows():
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def command_line(*words: str | Path) -> str:
    """Returns one of our commands, to be pasted, in the form in which the user started us."""
    script = sys.argv[0]
    program = ["python", script] if Path(script).name == "run_agents.py" else ["sc2agents"]
    return quoted(*program, *words)


def quoted(*words: str | Path) -> str:
    """Returns any command, to be pasted into the user's shell."""
    return " ".join(map(_quoted_for_cmd if on_windows() else shlex.quote, map(str, words)))


def set_variable(name: str, value: str | Path) -> str:
    """Returns the command that sets an environment variable."""
    return f'set "{name}={value}"' if on_windows() else f"export {name}={quoted(value)}"


def _quoted_for_cmd(word: str) -> str:
    """cmd.exe knows only double quotes, and expands %NAME% even between them."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # Backslashes are doubled where a quote follows them.
    parts = (re.sub(r'(\\+)(?="|$)', r"\1\1", part) for part in word.split("%"))
    return "^%".join('"' + part.replace('"', '""') + '"' for part in parts)


def module_command(module: str) -> list[str]:
    """Runs one of our modules in a new Python, from this very copy of the package.

    A checkout need not be installed. But site-packages must never come first on the path, as `-m`
    would put it: PySC2 installs enum34 there, which would hide the standard library's `enum`.
    """
    root = str(Path(__file__).parent.parent)
    program = (
        f"import runpy, sys; sys.path[:0] = {{{root!r}}} - {{*sys.path}}; "
        f"runpy.run_module({module!r}, run_name='__main__')"
    )
    return [sys.executable, "-P", "-c", program]
