"""Chromium. Screenshots land in build/screenshots."""

import contextlib
import io
import shutil

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from harness.cluster import PASSWORD
from harness.system import ROOT

expect.set_options(timeout=30000)
CHART = "scalar-card-component line-chart"


@contextlib.contextmanager
def new_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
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
    """A worker draws the curves, so only pixels tell. The first run's is slate, and the second's cyan."""
    picture = Image.open(io.BytesIO(page.locator(CHART).first.screenshot())).convert("RGB")
    return sum(count for count, colour in picture.getcolors(1 << 24) if has_colour(*colour)) > 50


def bytes_to_open(page, url):
    """What comes over the network, headers included, until the charts are there."""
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


def failed_requests(page):
    return page.failures + [response for response in page.responses if response[0] >= 400]


def log_in(page, password=PASSWORD, user="admin"):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in", exact=True).click()
