"""Pictures, GIFs and MP4s, and the live window."""

import errno
import itertools
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw

from sc2agents import shell
from sc2agents.cli.main import main
from sc2agents.evaluation.recordings import Recording
from sc2agents.viewing import live
from sc2agents.viewing.looks import COLOURS, SIDES, Looks
from sc2agents.viewing.painter import Painter, draw_body
from sc2agents.viewing.scene import Scene
from sc2agents.viewing.videos import pictures_of
from tests.viewing import staged
from tests.viewing.staged import ENEMY, NEUTRAL, OWN, SAMPLE, pixels_of, recording, unit, views

FIELD = (0, 36, 640, 500)  # Of a picture 640 wide, without its words and legend.


def field_of(recorded):
    return next(pictures_of([recorded], 640, 1)).crop(FIELD)


def test_no_neighbour_hides_a_gauge():
    crowd = staged.crowd()
    alone, among = (
        pixels_of(field_of(recording(views(units))), COLOURS["wounded"])
        for units in (crowd[:1], crowd)
    )
    assert len(alone) > 20
    np.testing.assert_equal(among, alone)


def test_a_body_drains_with_its_health():
    def bright(health):
        picture = field_of(recording(views([unit(1, alliance=ENEMY, radius=1, health=health)])))
        return len(pixels_of(picture, SIDES[ENEMY].bright[0]))

    assert bright(0.5) / bright(1) == pytest.approx(0.5, abs=0.05)


def test_a_drained_body_stays_in_its_place():
    look = Looks().of(staged.ROACH, ENEMY, 0.625)
    for size, health in itertools.product(range(8, 70, 3), range(1, 145)):
        picture = Image.new("RGB", (100, 100))
        box = 10.6, 10.2, 10 + size + health % 2, 10.2 + size
        draw_body(ImageDraw.Draw(picture), box, look, health / 145, COLOURS["page"], 1)
        assert max(picture.getbbox()) <= 12 + size


def test_no_unit_has_a_colour_near_the_wounded_one():
    for side in SIDES.values():
        for colour in (*side.bright, *side.muted):
            assert not len(pixels_of(Image.new("RGB", (1, 1), colour), COLOURS["wounded"], 60))


def test_a_click_outside_the_field_is_drawn_in_a_video_and_live():
    recorded = recording(views([unit(1)]), click=(16, 31))
    live_picture = Painter(recorded.interface, "", "", 640).paint(recorded.moments()[0])
    for picture in (field_of(recorded), live_picture.crop(FIELD)):
        ground = pixels_of(picture, COLOURS["ground"], 0)
        rows_of_ground = np.flatnonzero(np.bincount(ground[:, 1]) > 100)
        assert pixels_of(picture, COLOURS["click"])[:, 1].min() > rows_of_ground.max() + 50


def test_any_type_has_a_name_its_sides_colours_and_a_shape_by_its_size():
    looks = Looks()
    kinds = [(74, OWN, 0.6), (73, OWN, 0.5), (74, ENEMY, 0.6), (7777, ENEMY, 2), (483, NEUTRAL, 1)]
    assert [tuple(looks.of(*kind)) for kind in kinds] == [
        ("Agent", "Stalker", SIDES[OWN].bright[0], "disc"),
        ("Agent", "Zealot", SIDES[OWN].bright[1], "disc"),
        ("Enemy", "Stalker", SIDES[ENEMY].bright[0], "disc"),
        ("Enemy", "Type 7777", SIDES[ENEMY].muted[0], "block"),
        ("Neutral", "Minerals", "#56d4e8", "slab"),
    ]


@pytest.mark.parametrize("size", [(4, 4), (8, 200), (500, 500)])
def test_a_unit_shows_on_a_field_of_any_size(size):
    width, height = size
    seen = views(
        [unit(1, x=width - 1, y=height - 1)],
        area=(0, width, 0, height),
        sight=np.full((height, width), 2, np.uint8),
    )
    assert len(pixels_of(field_of(recording(seen)), SIDES[OWN].bright[0]))


def test_terrain_shields_and_energy_are_stored_and_drawn(tmp_path):
    staged.skirmish().save(tmp_path / "a.sc2rec")
    recorded = Recording.load(tmp_path / "a.sc2rec")
    assert recorded.names == {7777: "Boss"}
    staged.check_skirmish(field_of(recorded))


def test_the_legend_lists_what_the_episode_shows_and_no_more():
    recorded, scene = Recording.load(SAMPLE), Scene(staged.INTERFACE)
    scene.add(recorded.moments())
    assert scene.marks == ["selected", "health", "order", "shot", "click"]
    names = {side: [look.name for look in looks] for side, looks in scene.looks.by_side().items()}
    assert names == {"Agent": ["Marine"], "Enemy": ["Roach"]}
    picture = next(pictures_of([recorded], 640, 1))
    legend = picture.crop((0, FIELD[3], *picture.size))
    for colour in (SIDES[OWN].bright[0], SIDES[ENEMY].bright[0], COLOURS["health"]):
        assert len(pixels_of(legend, colour)) > 10


def test_a_gif_shows_recordings_side_by_side_and_skips_steps_to_fit(tmp_path):
    line = f"--out {tmp_path}/a.GIF --width 200 --seconds 0.8"
    assert main(["watch", str(SAMPLE), str(SAMPLE), *line.split()]) == 0
    with Image.open(tmp_path / "a.GIF") as gif:
        assert (gif.width, gif.n_frames) == (400, 10)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="Needs the program ffmpeg")
def test_an_mp4_has_every_frame(tmp_path):
    assert main(["watch", str(SAMPLE), "--out", str(tmp_path / "a.mp4"), "--width", "201"]) == 0
    probe = "ffprobe -v error -count_frames -show_entries stream=width,nb_read_frames -of csv=p=0"
    assert subprocess.check_output([*probe.split(), *tmp_path.iterdir()], text=True) == "202,21\n"


def test_the_live_window_takes_episodes_without_holding_up_the_games():
    recorded = Recording.load(SAMPLE)
    window = live.LiveView(recorded.interface, "title", "simulator")
    window.show(recorded.moments()[:5] * 2000)  # Eight minutes' worth, at the window's pace.
    assert window._waiting.qsize() < 100
    window.play_out()
    window.close()
    assert window._window.returncode == 0


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_on_windows_the_window_has_its_own_group_and_may_be_closed(monkeypatch):
    keywords, written, popen = {}, [], subprocess.Popen

    def start(command, **given):
        keywords.update(given)
        ready = [command[0], "-c", "import sys; print('ready', flush=True); sys.stdin.read()"]
        return popen(ready, stdin=given["stdin"], stdout=given["stdout"])

    def write_to_dead_pipe(message, pipe):
        written.append(message)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(shell, "on_windows", lambda: True)
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(live.pickle, "dump", write_to_dead_pipe)
    window = live.LiveView(staged.INTERFACE, "title", "simulator")
    window.show(Recording.load(SAMPLE).moments())
    window.play_out()
    window.close()
    assert (keywords["creationflags"], len(written)) == (0x200, 1)
