"""Ends the processes that this one started, even if this one is killed outright.

A small process of its own reads orders from a pipe, which closes when we end, however we do.
It runs this file alone, so the top of this file imports nothing from the package.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

_turn = threading.RLock()
_wards: dict[int, str | None] = {}
_reapers: list["subprocess.Popen[str]"] = []  # One while there are wards.


def guard(pid: int, scratch_folder: str | None = None) -> None:
    from sc2agents.shell import detached

    with _turn:
        if not _reapers:
            command = [sys.executable, "-I", "-S", __file__]
            _reapers.append(
                subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **detached())
            )
        _wards[pid] = scratch_folder
        _tell_reaper()


def release(pid: int) -> None:
    """For a process that has ended, before its id can go to another."""
    with _turn:
        if pid in _wards:
            del _wards[pid]
            _tell_reaper()
            if not _wards:
                _reapers.pop().communicate()


def _leave_to_the_parent() -> None:
    """A forked child that kept the pipe would keep the reaper waiting, and overwrite its orders."""
    _wards.clear()
    if _reapers and (pipe := _reapers.pop().stdin):
        pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_the_parent)


def _tell_reaper() -> None:
    # If someone has killed it, we can still work. On Windows a dead pipe is a plain OSError.
    with contextlib.suppress(OSError):
        print(json.dumps(_wards), file=_reapers[0].stdin, flush=True)


def kill_group(pid: int) -> None:
    """The process, and those that it started, if it leads a group."""
    with contextlib.suppress(OSError):  # It has ended already.
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


if __name__ == "__main__":
    last_order = "{}"
    for order in sys.stdin:
        last_order = order
    for ward, folder in json.loads(last_order).items():
        kill_group(int(ward))
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
