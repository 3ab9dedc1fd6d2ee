"""Steps on the page of a board's runs."""

import io
import re

from PIL import Image
from playwright.sync_api import expect

from harness.browser import give_session


def open_runs(page, cluster, board, query=""):
    give_session(page, cluster)
    page.goto(f"{cluster.url}/ui/boards/{board.id}/runs{query}")


def names_shown(page):
    return page.get_by_role("table", name="Runs").locator(".run button")


def chart_of(page, tag):
    """Returns the tag's card once it has drawn what the address asks for."""
    card = page.get_by_role("region", name=tag, exact=True)
    card.scroll_into_view_if_needed()
    expect(card).to_have_attribute("aria-busy", "false")
    return card


def coloured_pixels(card):
    picture = Image.open(io.BytesIO(card.locator("canvas").screenshot())).convert("RGB")
    return sum(count for count, colour in picture.getcolors(1 << 24) if max(colour) - min(colour) > 60)


def zoom_to_highest(page, tag):
    """Zooms with the keyboard until the highest point stands alone, and returns what the chart says of it."""
    card = chart_of(page, tag)
    card.get_by_role("application").press("h")
    for _ in range(12):
        if not re.search(r"of [\d,]+ points", said := card.get_by_role("status").inner_text()):
            return said
        card.get_by_role("application").press("+")
        chart_of(page, tag)
    raise AssertionError(said)
