import os
import shlex
import subprocess
import sys

import pytest

from sc2agents import shell


def test_a_posix_shell_reads_back_the_same_words():
    words = ["watch", "my replays/it's $HOME;.sc2rec", ""]
    assert shlex.split(shell.command_line(*words)) == ["sc2agents", *words]
    assert shell.set_variable("SC2PATH", "/my game") == "export SC2PATH='/my game'"


@pytest.mark.parametrize(
    ("word", "printed"),
    [
        (r"C:\runs\a-1.sc2rec", r"C:\runs\a-1.sc2rec"),
        (r"C:\my runs\it's", '''"C:\\my runs\\it's"'''),
        ("R&D", '"R&D"'),
        ("my runs\\", r'"my runs\\"'),
        ("a%PATH%b", '"a"^%"PATH"^%"b"'),
        ("", '""'),
    ],
)
def test_cmd_gets_only_double_quotes(monkeypatch, word, printed):
    monkeypatch.setattr(shell, "on_windows", lambda: True)
    assert shell.quoted("watch", word) == f"watch {printed}"


def test_a_detached_child_is_outside_the_group_that_ctrl_c_reaches(monkeypatch):
    command = [sys.executable, "-S", "-c", "import os; print(os.getpgrp())"]
    assert int(subprocess.check_output(command, **shell.detached())) != os.getpgrp()
    monkeypatch.setattr(shell, "on_windows", lambda: True)
    assert shell.detached() == {"creationflags": 0x200}  # CREATE_NEW_PROCESS_GROUP


def test_a_module_of_ours_starts_from_a_folder_that_also_holds_an_old_enum(tmp_path, monkeypatch):
    (tmp_path / "enum.py").write_text("raise SystemExit('This is enum34.')")
    (tmp_path / "sc2agents").mkdir()
    (tmp_path / "sc2agents" / "probe.py").write_text("import enum, sys; print(sys.argv[1:])")
    (tmp_path / "sc2agents" / "__init__.py").touch()
    monkeypatch.setattr("sc2agents.shell.__file__", str(tmp_path / "sc2agents" / "shell.py"))
    python, *flags, program = shell.module_command("sc2agents.probe")
    installed = f"import sys; sys.path.append({str(tmp_path)!r}); {program}"
    command = [python, "-S", *flags, installed, "half"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "['half']"
