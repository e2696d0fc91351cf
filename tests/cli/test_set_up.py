import shutil
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from sc2agents.cli.main import main
from sc2agents.envs.sc2 import installation
from tests.helpers import MAPS, folder_contents


def archive(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in entries.items():
            file.writestr(name, content)
    return str(path)


def test_doctor_names_the_missing_maps_and_install_maps_brings_them(
    fake_game, tmp_path, capsys, monkeypatch
):
    for name in MAPS:
        (fake_game / "Maps" / "mini_games" / f"{name}.SC2Map").unlink()
    assert main(["doctor"]) == 1
    assert "lacks MoveToBeacon, " in capsys.readouterr().out
    entries = {f"mini_games/{name}.SC2Map": "MPQ" for name in MAPS}
    archive(
        tmp_path / "mini_games.zip",
        entries | {"__MACOSX/mini_games/._a.SC2Map": "", "mini_games/": ""},
    )
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert main(["install_maps", "--source", f"{address}/missing.zip"]) == 2
        assert main(["install_maps", "--source", f"{address}/mini_games.zip"]) == 0
        server.shutdown()
    assert "Put 7 maps" in capsys.readouterr().out
    assert main(["doctor"]) == 0
    assert "The game (4.10.0.75689) played a step" in capsys.readouterr().out


def test_doctor_shows_why_a_game_does_not_start(fake_game, capsys):
    for number in range(3):
        (fake_game / f"refuse{number}").touch()
    assert main(["doctor"]) == 1
    assert "libGL.so.1 is missing" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("system", "place"),
    [
        ("Linux", "~/StarCraftII"),
        ("Darwin", "/Applications/StarCraft II"),
        ("Windows", "C:/Program Files (x86)"),
    ],
)
def test_doctor_says_where_the_game_belongs(system, place, monkeypatch, capsys):
    assert main(["doctor"]) == 1
    assert "Point it to the folder that holds Versions" in capsys.readouterr().out
    monkeypatch.delenv("SC2PATH")
    monkeypatch.setattr("sc2agents.cli.doctor.game_folder", lambda: None)
    monkeypatch.setattr("platform.system", lambda: system)
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert f"Not in {place}" in report
    for only_on_linux in ("in your home folder", "password", "licence"):
        assert (only_on_linux in report) == (system == "Linux")
    assert ("and-cuda" in report) == (system == "Linux" and "no GPU" in report)


def test_doctor_finds_a_game_that_was_unzipped_too_deep(tmp_path, monkeypatch, capsys):
    (nested := tmp_path / "StarCraftII" / "StarCraftII").joinpath("Versions").mkdir(parents=True)
    monkeypatch.delenv("SC2PATH")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["doctor"]) == 1
    assert f"export SC2PATH={nested}" in capsys.readouterr().out


def test_doctor_says_what_the_retail_game_does_to_scores(fake_game, capsys):
    (fake_game / "Versions" / "Base75689").rename(fake_game / "Versions" / "Base99999")
    shutil.rmtree(fake_game / "Maps")  # So that nothing is launched.
    main(["doctor"])
    assert "a Command Center gives less supply" in capsys.readouterr().out


def test_a_zip_with_a_password_and_paths_that_cannot_be_are_named(fake_game, tmp_path, capsys):
    content = bytearray(Path(archive(tmp_path / "Melee.zip", {"a.SC2Map": ""})).read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1  # The directory's flag for an encrypted file.
    (tmp_path / "Melee.zip").write_bytes(content)
    for flag, value, message in (
        ("--source", str(tmp_path / "Melee.zip"), "has a password"),
        ("--source", "~no such user/a.zip", "~no such user"),
        ("--to", "a" * 300, "aaaa"),
    ):
        assert main(["install_maps", flag, value]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"a.SC2Map": "", "../b.SC2Map": ""}, "leaves its folder"),
        ({"/b.SC2Map": ""}, "leaves its folder"),
        ({"C:\\b.SC2Map": ""}, "leaves its folder"),
        ({"a.SC2Map": bytes(10**6 + 1)}, "unpacks to over"),
        ({f"{number}.SC2Map": "" for number in range(300)}, "is over"),
        ({"readme.txt": ""}, "holds no .SC2Map"),
        (None, "not a sound zip"),
    ],
)
def test_a_bad_archive_writes_nothing(entries, message, fake_game, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(installation, "MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(installation, "MAX_ARCHIVE_BYTES", 10**4)
    source = archive(tmp_path / "a.zip", entries) if entries else __file__
    before = folder_contents(tmp_path)
    assert main(["install_maps", "--source", source]) == 2
    assert message in capsys.readouterr().err
    assert folder_contents(tmp_path) == before


def test_install_sim_keeps_out_of_a_real_game(fake_game, capsys):
    (fake_game / "sc2agents-simulator.txt").touch()  # The game was unpacked over the simulator.
    before = folder_contents(fake_game)
    for folder in (fake_game, fake_game / "Maps" / "new"):
        assert main(["install_sim", "--to", str(folder)]) == 2
        assert "holds the real game" in capsys.readouterr().err
    assert folder_contents(fake_game) == before
