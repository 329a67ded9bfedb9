from playwright.sync_api import expect

from benchmarks.browser import finished_run
from labelshift.ui.settings.race import RaceSettings
from labelshift.ui.shell import links
from tests.browser.reading import coloured_pixels, summary


def press(page, name):
    page.locator(".player").get_by_role("button", name=name, exact=True).click()


def test_play_pause_step_scrub_and_hover(race):
    player, chart = race.locator(".player"), race.locator(".error canvas")
    whole = coloured_pixels(chart)
    press(race, "Play")
    race.wait_for_function(
        "player => player.dataset.round > 500 && player.dataset.round < 9000",
        arg=player.element_handle(),
    )
    press(race, "Pause")
    expect(player).to_have_attribute("data-playing", "false")
    paused = int(player.get_attribute("data-round"))
    race.wait_for_timeout(400)
    assert int(player.get_attribute("data-round")) == paused
    press(race, "Step forward")
    expect(player).to_have_attribute("data-round", str(paused + 20))

    scrubber = race.locator(".scrub")
    scrubber.click(position={"x": scrubber.bounding_box()["width"] / 2, "y": 16})
    expect(player).not_to_have_attribute("data-round", str(paused + 20))
    halfway = int(player.get_attribute("data-round"))
    assert abs(halfway - 5_000) < 200
    assert 0.3 * whole < coloured_pixels(chart) < 0.8 * whole

    chart.hover(position={"x": 150, "y": 50})
    expect(race.locator(".tooltip")).to_contain_text("OGD")
    race.get_by_text("The whole run as a figure").click()
    race.locator(".js-plotly-plot").wait_for()
    assert int(player.get_attribute("data-round")) == halfway


def test_a_long_run_appears_as_it_goes_and_can_be_stopped_or_replaced(visit, address):
    long = RaceSettings(n_rounds=1_000_000, n_seeds=10, learners=("fth", "ogd"))
    page = visit(f"{address}/race?x={links.encode([long])}")
    player, status = page.locator(".player"), page.locator(".player .status")
    page.wait_for_function("player => player.dataset.round > 100000", arg=player.element_handle())
    assert coloured_pixels(page.locator(".error canvas")) > 20
    press(page, "Stop")
    expect(status).to_contain_text("Stopped", timeout=30_000)
    press(page, "Resume")
    expect(status).to_contain_text("Computing", timeout=30_000)
    stale = player.get_attribute("data-run")
    page.get_by_role("slider", name="Rounds").press("Home")
    finished_run(page, other_than=stale)
    assert "FTH" in summary(page)
    expect(player).to_have_attribute("data-round", "100")
