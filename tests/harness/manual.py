"""The manual's pages, and the code blocks in them."""

import re
from typing import NamedTuple

from harness.system import ROOT

DOCS = ROOT / "docs"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
PASSWORD = "their-secret"
# What the reader of a guide types when a command asks.
ANSWERS = {
    r"User name.*: $": "ada",
    r"([Pp]assword|The same again).*: $": PASSWORD,
    r"\[y/N\] $": "y",
    r"\(yes/no\) $": "yes",
}


class Block(NamedTuple):
    language: str
    file_name: str
    text: str


def blocks_of(page, language=None):
    found = map(Block._make, BLOCK.findall((DOCS / page).read_text()))
    return [block for block in found if language in (None, block.language)]


def headings_of(file):
    """Returns the anchors that GitHub gives a page's headings."""
    titles = re.findall(r"^#+ (.+)", BLOCK.sub("", file.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
