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

    def opened(*recorded):
        out.write_text(page_of(recorded), "utf-8")
        page.goto(out.as_uri())
        expect(page.locator("#step")).to_contain_text("Step 0 of", timeout=60_000)
        return page

    trouble.clear()
    page.set_viewport_size({"width": 1000, "height": 720})
    yield opened
    assert not trouble


@pytest.fixture(scope="module")
def battle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("battle")
    evaluate(map="MMM", agent="scripted", save_replay=True, replay_dir=folder)
    return Recording.load(*folder.iterdir())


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
    assert (tmp_path / "a.html").read_text("utf-8") == page_of([BATTLE])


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
    expect(page.locator("#call")).to_have_text("The episode is over", timeout=60_000)
    expect(page.locator("#score")).to_have_text(f"{BATTLE.score:g}")
    expect(page.locator("#readings")).to_contain_text(f"Score {BATTLE.score:g}")


def test_the_keys_still_step_after_any_control_was_used(watch):
    page = watch(BATTLE)
    for step, control in enumerate(("#speed", "#follow", "#heat", "#layers button", "#zoom-in"), 1):
        page.locator(control).first.focus()
        page.keyboard.press("ArrowRight")
        assert step_of(page) == step
    expect(page.locator("#speed")).to_have_value("4")
    page.keyboard.press("Space")
    expect(page.locator("#follow")).to_have_value("map")  # The button in focus was not pressed.


def test_a_control_that_was_reached_by_tab_keeps_its_keys(watch):
    page = watch(BATTLE)
    page.locator("#layers button").first.press("Shift+Tab")
    page.keyboard.press("Space")
    expect(page.locator("#heat")).not_to_be_checked()
    expect(page.locator("#heat")).to_have_css("outline-style", "solid")
    expect(page.locator("#play")).to_have_text("Play")


def test_no_neighbour_hides_a_gauge(watch):
    page = watch(recording(views(staged.crowd()[:1], staged.crowd())))
    alone = pixels_of(picture(page), COLOURS["wounded"], 0)
    page.keyboard.press("End")
    assert len(alone) > 10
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


CLIPPED = """() => {
    const pinned = "#score, #field, #chart, #scrub, #play, #later, #help, #keys";
    const isClipped = part => {
        const {left, right, top, bottom} = part.getBoundingClientRect();
        return left < 0 || right > innerWidth
            || part.matches(pinned) && (top < 0 || bottom > innerHeight)
            || !part.matches("select, canvas") && part.scrollWidth > part.clientWidth + 1;
    };
    const shown = [...document.querySelectorAll("body *")].filter(part => part.clientWidth);
    return shown.filter(isClipped).map(part => part.id || part.outerHTML);
}"""


def test_nothing_is_clipped_and_the_controls_are_in_view_in_any_window(watch, battle):
    orders = np.array(["build_command_center one SCV, 12 cells at 281 degrees"] * len(BATTLE))
    rich = with_arrays(BATTLE, player=np.full_like(BATTLE.arrays["player"], 12345), orders=orders)
    rich = replace(rich, map="DefeatZerglingsAndBanelings", player="runs/a long name " * 3)
    for recorded in (rich, battle):
        page = watch(recorded, recorded)
        page.keyboard.press("?")
        for width, height in ((320, 568), (375, 667), (800, 720), (844, 390), (1280, 720)):
            page.set_viewport_size({"width": width, "height": height})
            assert not page.evaluate(CLIPPED), (width, height)


def test_the_agents_screen_is_whole_even_where_it_leaves_the_map(watch):
    page = watch(recording(views([unit(1)], area=(10, 44, 20, 36))))
    left, top, width, height = page.evaluate("lensAt(0).box(frames[0].screenArea)")
    field = page.locator("#field").bounding_box()
    assert 0 < left < left + width < field["width"]
    assert 0 < top < top + height < field["height"]


def test_an_actions_probability_is_that_of_all_its_parts(watch):
    chances = np.tile(np.float32([0.5, np.nan, 0.25]), (len(BATTLE) - 1, 1))
    parts = ["function", "queued", "screen"]
    page = watch(replace(with_arrays(BATTLE, chances=chances), parts=parts))
    expect(page.locator("#chances")).to_have_text(
        "Probability 13% = function 50% \u00d7 screen 25%"
    )


def pixel_of(page, side, number):
    """Where that unit is in the window."""
    box = page.locator("#field").bounding_box()
    x, y = page.evaluate(
        "([side, number]) => { const {x, y} = unitsAt(time).get(data.team[side][number]);"
        " return lensAt(time).at(x, y); }",
        [side, number],
    )
    return np.array([box["x"] + x, box["y"] + y])


def test_a_battle_fills_the_field_and_can_be_zoomed_dragged_and_followed(watch, battle):
    page = watch(battle)

    def spread():
        return np.linalg.norm(pixel_of(page, "agents", 0) - pixel_of(page, "enemies", 0))

    framed = spread()
    page.locator("#follow").select_option("map")
    whole, start = spread(), pixel_of(page, "agents", 0)
    assert framed > 1.3 * whole
    page.mouse.move(*start)
    page.mouse.wheel(0, -200)
    expect(page.locator("#follow")).to_have_value("free")
    assert spread() == pytest.approx(1.4 * whole)
    page.mouse.down()
    page.mouse.move(*start + 50)
    page.mouse.up()
    np.testing.assert_allclose(pixel_of(page, "agents", 0), start + 50, atol=2)
    expect(page.locator("#unit")).to_be_hidden()  # A drag is no click.
    page.mouse.click(*start + 50)
    page.locator("#follow").select_option("unit")
    centred = pixel_of(page, "agents", 0)
    page.keyboard.press("Shift+ArrowRight")
    np.testing.assert_allclose(pixel_of(page, "agents", 0), centred)


def test_a_selected_agent_shows_what_it_saw_could_do_and_thought(watch, battle):
    step, agent, arrays = 8, 1, battle.arrays
    available = arrays["agent_available"]
    weights = (available / available.sum(axis=2, keepdims=True))[:-1]
    thought = {
        "values": np.zeros(len(weights)),
        "chances": weights[:, 0, :0],
        "heat": np.zeros((1, 8, 8)),
    }
    page = watch(replace(with_arrays(battle, weights=weights, **thought), measure="probability"))
    page.locator("#scrub").fill(str(step))
    page.locator("#agents button").nth(agent).click()
    expect(page.locator("#unit-name")).to_have_text("Agent: Marauder 1")
    moment, options = battle.moments()[step], available[step, agent].sum()
    expect(page.locator("#options div")).to_have_count(int(options))
    action = moment.order.splitlines()[agent].partition(": ")[2]
    expect(page.locator("#options .chosen")).to_have_text(f"{action}{int(100 / options + 0.5)}%")

    units = moment.view.units
    (own,) = units[(units["alliance"] == staged.OWN) & (units["number"] == agent + 1)]
    enemies = np.sort(units[units["alliance"] == ENEMY], order="number")
    distances = np.hypot(enemies["x"] - own["x"], enemies["y"] - own["y"]) / 9
    shown = page.locator("#observation table").nth(1).locator("td:nth-child(3)").all_inner_texts()
    assert len(shown) > 1
    np.testing.assert_allclose(np.array(shown, float), distances[distances < 1], atol=0.01)


def test_an_episode_is_picked_and_shows_how_it_ended(watch, battle):
    page = watch(replace(battle, outcome="won"), replace(battle, outcome="out of time"), BATTLE)
    expect(page.locator("#outcome")).to_have_text("Won")
    expect(page.locator("#episode option").nth(1)).to_contain_text("out of time")
    page.keyboard.press("u")
    page.locator("#episode").select_option(index=1)
    expect(page.locator("#outcome")).to_have_text("Out of time")
    page.keyboard.press("End")
    expect(page.locator("#news")).to_contain_text("Out of time")
    expect(page.locator("#rosters")).to_contain_text("died, step")
    page.keyboard.press("e")
    expect(page.locator("#step")).to_have_text("Step 0 of 20")
    expect(page.locator("#rosters")).to_be_hidden()


def test_a_battle_of_format_1_shows_its_actions_and_what_it_lacks(watch):
    page = watch(Recording.load(SAMPLE.with_name("recording-1-team.sc2rec")))
    page.locator("#scrub").fill("14")
    expect(page.locator("#outcome")).to_have_text("Not recorded")
    expect(page.locator("#agents button").last).to_have_text("Medivac 9heal 8")
    expect(page.locator("#enemies")).to_contain_text("attack 0?")
    page.keyboard.press("u")
    expect(page.locator("#unrecorded")).to_be_visible()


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
    page.keyboard.press("?")
    assert "heat map" in page.inner_text("body")
    for plain in (replace(BATTLE, measure=""), with_arrays(BATTLE, heat=0 * BATTLE.arrays["heat"])):
        watch(plain).keyboard.press("?")
        text = page.inner_text("body")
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
    name = "</script><img src=x onerror=alert(1)><!--DATA-->"
    choices = [name] * len(BATTLE.choices)
    page = watch(replace(BATTLE, map=name, player=name, game=name, choices=choices))
    for part in ("#map", "#player", "#game"):
        expect(page.locator(part)).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)
