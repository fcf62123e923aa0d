"""The report and the Dagster UI in Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from spam_pipeline_tests.servers import ui, wait_for
from spam_pipeline_tests.sites import accounts, invoke, profiles

pytestmark = pytest.mark.browser
DATA = Path(__file__).parents[1] / "data"  # where `make run` leaves the demo
HOSTILE = "<script>alert(1)</script> ![x](http://spam.example/x.png) [win](http://spam.example) **bold**"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, incidents = browser.new_page(viewport={"width": 1500, "height": 1000}), []
        page.on("dialog", lambda dialog: (incidents.append(dialog.message), dialog.dismiss()))
        page.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"),
            lambda route: (incidents.append(route.request.url), route.abort()),
        )
        expect.set_options(timeout=60_000)
        yield page
        browser.close()
    assert incidents == []


@pytest.fixture(scope="module")
def demo():
    invoke("run", "--demo", "--data-dir", DATA)
    return ["--demo", "--data-dir", DATA]


@pytest.mark.parametrize("width", [1300, 390])
def test_the_demos_report_fits_the_screen_and_shows_its_plots(width, demo, page):
    page.set_viewport_size({"width": width, "height": 900})
    for name in ("synthetic_hosts", "synthetic_bookmarks"):
        page.goto((DATA / "output" / name / "report.html").as_uri())
        expect(page.locator(".card.block")).to_contain_text("of spam")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 5


def test_the_ui_shows_lineage_and_plots_and_materializes(demo, page):
    record = DATA / "output/synthetic_hosts/assets/evaluation.json"
    with ui(*demo) as port:
        page.goto(f"http://127.0.0.1:{port}/assets/synthetic_hosts/evaluation?view=lineage")
        expect(page.get_by_text("cv_scores").first).to_be_visible()
        page.goto(f"http://127.0.0.1:{port}/assets/synthetic_hosts/evaluation")
        page.get_by_text("[Show Markdown]").first.click()
        expect(page.get_by_alt_text("roc_plot")).to_be_visible()
        page.keyboard.press("Escape")
        before = record.read_bytes()
        page.get_by_role("button", name="Materialize").first.click()
        expect(page.get_by_text("Launched run")).to_be_visible()
        wait_for(lambda: record.read_bytes() != before)


def test_users_text_stays_text(workspace, page):
    posts, labels = accounts(100)
    labels["id"], posts["id"], posts["text"] = HOSTILE + labels["id"], HOSTILE + posts["id"], HOSTILE + posts["text"]
    users = profiles(labels).rename(columns={"age": HOSTILE}).assign(**{f"{HOSTILE} mail": labels["id"]})
    workspace.write(posts=posts, labels=labels, users=users).configure(
        'models = "stack"', 'features = "users.csv"'
    ).run()

    def assert_plain():
        expect(page.get_by_text("<script>alert(1)</script>").first).to_be_visible()
        assert page.locator("[href*='spam.example'], [src*='spam.example']").count() == 0

    page.goto((workspace.output / "report.html").as_uri())
    assert_plain()
    with ui("--config", workspace.config) as port:
        page.goto(f"http://127.0.0.1:{port}/assets/site/features")
        assert_plain()
