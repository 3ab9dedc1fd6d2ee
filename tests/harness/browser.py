"""Drives Chromium. Screenshots land in build/screenshots."""

import contextlib
import io
import re

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from harness.cluster import PASSWORD
from harness.system import ROOT

expect.set_options(timeout=30000)
CHART = "scalar-card-component line-chart"
NAMELESS_CONTROL = re.compile(
    r"- (button|link|textbox|searchbox|combobox|checkbox|progressbar)(:| \[|$)", re.M
)


@contextlib.contextmanager
def new_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=ROOT / "tests/harness/chromium.py", args=["--enable-unsafe-swiftshader"]
        )
        opened = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options}).new_page()
        opened.responses = []
        opened.failures = []
        opened.errors = []
        opened.on("pageerror", lambda error: opened.errors.append(error.stack))
        opened.on("console", lambda line: line.type == "error" and opened.errors.append(line.text))
        opened.on("response", lambda response: opened.responses.append((response.status, response.url)))
        opened.on("requestfailed", lambda request: opened.failures.append((request.failure, request.url)))
        yield opened
        browser.close()


def is_cyan(red, green, _blue):
    return green - red > 100


def is_slate(red, _green, blue):
    return red < 130 and 20 < blue - red < 50


def has_curve(page, has_colour=is_cyan):
    """Looks at pixels, since a worker draws the curves. The first run is slate, and the second cyan."""
    picture = Image.open(io.BytesIO(page.locator(CHART).first.screenshot())).convert("RGB")
    return sum(count for count, colour in picture.getcolors(1 << 24) if has_colour(*colour)) > 50


def bytes_to_open(page, url):
    """Counts the bytes that come over the network, headers included, until the charts show."""
    context = page.context
    sizes = []

    def count(request):
        size = request.sizes()
        # Chromium gives what came from its cache a negative length.
        sizes.append(max(0, size["responseBodySize"] + size["responseHeadersSize"]))

    context.on("requestfinished", count)
    page.goto(url)
    expect(page.locator(CHART).first).to_be_attached()
    page.wait_for_load_state("networkidle")
    context.remove_listener("requestfinished", count)
    return sum(sizes)


def give_session(page, cluster, user=None):
    page.context.add_cookies([{"name": "auth", "value": (user or cluster.api).token, "url": cluster.url}])


def screenshot(page, name):
    page.screenshot(path=ROOT / f"build/screenshots/{name}.png")


def look_at(page, url, name):
    page.goto(url)
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(page.get_by_text(re.compile("^(Loading|Measuring)…"))).to_have_count(0)
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=ROOT / f"build/screenshots/ui/{name}-{width}-{scheme}.png", full_page=True)
    assert not NAMELESS_CONTROL.search(page.locator("body").aria_snapshot()), name
    assert page.locator("img").count() == 0, name


def failed_requests(page):
    return page.failures + [response for response in page.responses if response[0] >= 400]


def log_in(page, password=PASSWORD, user="admin"):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in", exact=True).click()
