"""The page, in headless Chromium."""

import base64
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from sc2agents import evaluate
from sc2agents.cli.main import main
from sc2agents.evaluation.recordings import Recording
from sc2agents.viewing.looks import COLOURS, SIDES
from sc2agents.viewing.viewer import page_of
from tests.viewing import staged
from tests.viewing.staged import ENEMY, SAMPLE, pixels_of, recording, unit, views, with_arrays

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-background-networking",
    "--disable-quic",
]
BATTLE = Recording.load(SAMPLE)


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("Needs the program chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page, trouble = browser.new_page(reduced_motion="reduce"), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda sent: sent.url.endswith("/page.html") or trouble.append(sent.url))
        yield page, trouble


@pytest.fixture
def watch(tab, tmp_path):
    (page, trouble), out = tab, tmp_path / "page.html"

    def opened(recorded):
        out.write_text(page_of(recorded), "utf-8")
        page.goto(out.as_uri())
        expect(page.locator("#step")).to_contain_text("Step 0 of", timeout=60_000)
        return page

    trouble.clear()
    page.set_viewport_size({"width": 1000, "height": 720})
    yield opened
    assert not trouble


def picture(page):
    address = page.evaluate("document.getElementById('field').toDataURL()")
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


def step_of(page):
    return int(page.locator("#scrub").input_value())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "most_bytes", "event"),
    [("FindAndDefeatZerglings", 2e6, "Killed Zergling"), ("BuildMarines", 15e6, "First Barracks")],
)
def test_a_whole_episode_makes_a_small_page_that_ends_with_its_score(
    name, most_bytes, event, watch, tmp_path
):
    scores = evaluate(map=name, agent="scripted", save_replay=True, replay_dir=tmp_path)
    assert scores.mean > 20
    page = watch(Recording.load(*tmp_path.glob("*.sc2rec")))
    assert (tmp_path / "page.html").stat().st_size < most_bytes
    expect(page.locator("#events")).to_contain_text(event)
    page.keyboard.press("End")
    expect(page.locator("#score")).to_have_text(f"{scores.mean:g}")


def test_watch_writes_the_page_beside_the_recording_and_opens_it(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert main(["watch", shutil.copy(SAMPLE, f"{tmp_path}/a.sc2rec")]) == 0
    assert opened == [(tmp_path / "a.html").as_uri()]
    assert (tmp_path / "a.html").read_text("utf-8") == page_of(BATTLE)


def test_it_plays_takes_keys_and_shows_what_the_policy_thought(watch):
    page = watch(BATTLE)
    for key in ("Shift+ArrowRight", "ArrowLeft", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator("#step")).to_have_text("Step 9 of 20")
    expect(page.locator("#speed")).to_have_value("8")
    expect(page.locator("#choices .chosen")).to_contain_text("%")
    with_heat = picture(page)
    page.keyboard.press("h")
    assert picture(page) != with_heat
    page.keyboard.press("Space")
    expect(page.locator("#action")).to_have_text("The episode is over", timeout=60_000)
    expect(page.locator("#score")).to_have_text(f"{BATTLE.score:g}")
    expect(page.locator("#readings")).to_contain_text(f"Score {BATTLE.score:g}")


def test_a_control_in_focus_shows_that_and_keeps_its_keys(watch):
    page = watch(BATTLE)
    page.locator("#heat").press("Space")
    expect(page.locator("#heat")).not_to_be_checked()
    expect(page.locator("#play")).to_have_text("Play")
    page.locator("#speed").press("ArrowDown")
    expect(page.locator("#speed")).to_have_value("8")
    page.locator("#play").press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#scrub")).to_be_focused()
    expect(page.locator("#scrub")).to_have_css("outline-style", "solid")
    assert step_of(page) == 1


def test_no_neighbour_hides_a_gauge(watch):
    page = watch(recording(views(staged.crowd()[:1], staged.crowd())))
    alone = pixels_of(picture(page), COLOURS["wounded"], 0)
    page.keyboard.press("End")
    assert len(alone) > 20
    np.testing.assert_equal(pixels_of(picture(page), COLOURS["wounded"], 0), alone)


@pytest.mark.parametrize(
    ("shown", "colour"),
    [({"click": (16, 31)}, "#ffffff"), ({"click": None, "hot": (3, 31)}, "#ffc328")],
)
def test_clicks_and_heat_outside_the_field_are_drawn(shown, colour, watch):
    field = picture(watch(recording(views([unit(1)]), **shown)))
    ground = pixels_of(field, COLOURS["ground"], 0)
    assert pixels_of(field, colour, 8)[:, 1].min() > ground[:, 1].max() + 50


def test_a_click_on_the_chart_lands_where_the_cursor_then_stands(watch):
    page = watch(recording(views(*[[]] * 501)))
    page.set_viewport_size({"width": 500, "height": 720})
    box = page.locator("#chart").bounding_box()
    for x in (8, 20, round(box["width"]) - 20):
        page.mouse.click(box["x"] + x, box["y"] + 5)
        assert page.evaluate("chartX(time)") == pytest.approx(x, abs=1)
    assert page.locator("#readings").bounding_box()["y"] + 10 < box["y"]  # Clear of the cursor.


def test_the_score_and_the_controls_are_in_view_in_any_window(watch):
    rich = with_arrays(BATTLE, player=np.full_like(BATTLE.arrays["player"], 12345))
    page = watch(replace(rich, map="DefeatZerglingsAndBanelings", player="runs/a long name " * 5))
    for width, height in ((320, 568), (480, 800), (800, 720), (844, 390), (1920, 1080)):
        page.set_viewport_size({"width": width, "height": height})
        outside = page.evaluate("""["score", "stocks", "field", "chart", "scrub", "play", "later"]
            .filter(id => {
                const {left, right, top, bottom, height} = element(id).getBoundingClientRect();
                return left < 0 || top < 0 || right > innerWidth || bottom > innerHeight || !height;
            })""")
        assert not outside, (width, height)


def test_the_legend_names_sides_and_marks_and_only_a_network_has_a_heat_map(watch):
    page = watch(BATTLE)
    expect(page.locator("#sides div")).to_have_text(["Agent:Marine", "Enemy:Roach"])
    for words in (
        "Selected",
        "Attacking",
        "Where it is headed",
        "The agent's click",
        "might click",
    ):
        expect(page.locator("#marks")).to_contain_text(words)
    assert "heat map" in page.inner_text("body")
    for plain in (replace(BATTLE, measure=""), with_arrays(BATTLE, heat=0 * BATTLE.arrays["heat"])):
        text = watch(plain).inner_text("body")
        assert "heat" not in text
        assert "might click" not in text


def test_a_layer_is_enlarged_and_gives_the_value_under_the_pointer(watch):
    page = watch(BATTLE)
    page.get_by_role("button", name="player relative").click()
    box = page.locator("#large-layer").bounding_box()
    pixel = min(box["width"], box["height"]) / 32
    assert pixel > 8
    y, x = np.argwhere(BATTLE.arrays["screen"][0, 0] == ENEMY)[0]
    page.mouse.move(
        box["x"] + box["width"] / 2 + (x - 15.5) * pixel,
        box["y"] + box["height"] / 2 + (y - 15.5) * pixel,
    )
    expect(page.locator("#layer-name")).to_have_text(f"player relative at ({x}, {y}): 4")
    page.keyboard.press("Escape")
    expect(page.locator("#large-layer")).to_be_hidden()


def test_keys_and_a_list_jump_to_events(watch):
    page, steps = watch(BATTLE), []
    for key in "nnnp":
        page.keyboard.press(key)
        steps.append(step_of(page))
    assert steps == [14, 19, 19, 14]
    page.locator("#events").select_option(index=2)
    assert step_of(page) == 19


def test_an_unknown_unit_shows_on_a_huge_field_and_the_camera_can_be_followed(watch):
    units = [unit(1, 7777, ENEMY, x=490, y=490), unit(2)]
    sight = np.full((500, 500), 2, np.uint8)
    page = watch(recording(views(units, area=(0, 500, 0, 500), sight=sight)))
    expect(page.locator("#legend")).to_contain_text("Enemy:Type 7777")
    expect(page.locator("#marks")).to_contain_text("Its screen")
    field = picture(page)
    x, y = pixels_of(field, SIDES[ENEMY].bright[0]).mean(axis=0)
    assert (x - field.width / 2, y) == pytest.approx(
        (0.47 * field.height, 0.03 * field.height), abs=6
    )
    page.keyboard.press("c")
    assert len(pixels_of(picture(page), SIDES[staged.OWN].bright[0])) > 100


def test_terrain_shields_energy_and_a_scenarios_own_names_are_shown(watch):
    page = watch(staged.skirmish())
    staged.check_skirmish(picture(page))
    for words in ("Enemy:Boss", "Shields", "Energy", "Wall", "Ramp", "High ground", "Cliff"):
        expect(page.locator("#legend")).to_contain_text(words)
    expect(page.locator("#events")).to_contain_text("Killed Boss")


def test_a_name_with_markup_stays_text(watch):
    name = "</script><img src=x onerror=alert(1)><!--/*DATA*/"
    choices = [name] * len(BATTLE.choices)
    page = watch(replace(BATTLE, map=name, player=name, game=name, choices=choices))
    for part in ("#map", "#player", "#game"):
        expect(page.locator(part)).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)
