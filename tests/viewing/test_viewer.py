"""The page, in headless Chromium."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from sc2agents import evaluate
from sc2agents.cli.main import main
from sc2agents.evaluation.recordings import Recording

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-background-networking",
    "--disable-quic",
]
SAMPLE = Path(__file__).parent.parent / "samples" / "recording-1.sc2rec"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Needs the program chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def watch(browser, tmp_path):
    page, trouble, out = browser.new_page(reduced_motion="reduce"), [], tmp_path / "page.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == out.as_uri() or trouble.append(request.url))

    def opened(recording):
        assert main(["watch", str(recording), "--out", str(out)]) == 0
        page.goto(out.as_uri())
        expect(page.locator("#step")).to_contain_text("Step 0 of", timeout=60_000)
        return page

    yield opened
    page.close()
    assert not trouble


def picture(page):
    return page.evaluate("document.getElementById('field').toDataURL()")


@pytest.mark.parametrize(
    ("name", "most_bytes"), [("FindAndDefeatZerglings", 2e6), ("BuildMarines", 15e6)]
)
def test_scrubbing_changes_the_frame_and_the_last_has_the_evaluations_score(
    name, most_bytes, watch, tmp_path
):
    scores = evaluate(map=name, agent="scripted", save_replay=True, replay_dir=tmp_path)
    assert scores.mean > 20
    page = watch(*tmp_path.glob("*.sc2rec"))
    assert (tmp_path / "page.html").stat().st_size < most_bytes
    first = picture(page)
    page.locator("#scrub").fill("100")
    expect(page.locator("#step")).to_contain_text("Step 100 of")
    assert picture(page) != first
    page.keyboard.press("End")
    expect(page.locator("#score")).to_have_text(f"{scores.mean:g}")
    expect(page.locator("#game")).to_have_text("simulator")


def test_it_plays_takes_keys_and_shows_what_the_policy_thought(watch):
    page = watch(SAMPLE)
    for key in ("Shift+ArrowRight", "ArrowLeft", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator("#step")).to_have_text("Step 9 of 20")
    expect(page.locator("#speed")).to_have_value("8")
    expect(page.locator("#choices .chosen")).to_contain_text("%")
    expect(page.locator("#layers canvas")).to_have_count(3)
    with_heat = picture(page)
    page.keyboard.press("h")
    assert picture(page) != with_heat
    page.keyboard.press("Space")
    expect(page.locator("#action")).to_have_text("The episode is over", timeout=60_000)


def test_a_name_with_markup_stays_text(watch, tmp_path):
    name = "</script><img src=x onerror=alert(1)><!--/*DATA*/"
    recording = Recording.load(SAMPLE)
    choices = [name] * len(recording.choices)
    replace(recording, map=name, player=name, game=name, choices=choices).save(
        tmp_path / "x.sc2rec"
    )
    page = watch(tmp_path / "x.sc2rec")
    for part in ("#map", "#player", "#game"):
        expect(page.locator(part)).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)
