"""The manual's pages, as a reader sees them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


def tokens(page):
    """Blocks, each followed by what it holds."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def commands(script):
    lines = re.sub(r"\\\n\s*", "", script).splitlines()
    return [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
