"""The manual's commands parse, and its links lead somewhere."""

import re
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise, takewhile
from urllib.parse import unquote, urlsplit

import pytest
import typer

from srb.cli.main import app, fill_bare, spread_lists
from tests.support.manual import PAGES, ROOT, commands, tokens

CLI = typer.main.get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def problem_with(line, is_whole):
    """A line in a sentence may leave out values and what is required."""
    lexer = shlex.shlex(re.sub(r"\$\(.*?\)", "VALUE", line), posix=True, punctuation_chars="|&;>")
    lexer.whitespace_split = True
    words = list(takewhile(lambda word: word.strip("|&;>"), lexer))[1:]
    command = CLI
    while hasattr(command, "commands") and words and not words[0].startswith(("-", ".")):
        if not (command := command.commands.get(words.pop(0))):
            return "no such command"
    known = {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}
    if unknown := {word.partition("=")[0] for word in words if word.startswith("--")} - known:
        return f"no option {unknown}"
    if is_whole and "--help" not in words:
        context = command.context_class(command)
        given, extra, _ = command.make_parser(context).parse_args(spread_lists(fill_bare(words)))
        if missing := [one.name for one in command.params if one.required and not given.get(one.name)]:
            return f"lacks {missing}"
        if extra:
            return f"has no place for {extra}"
    return None


@each_page
def test_commands_parse(page):
    lines = {}
    for token in tokens(page):
        if token.type == "code_inline" and token.content.startswith("srb "):
            lines.setdefault(token.content, False)
        elif token.type == "fence" and token.info in ("sh", "bash", "yaml"):
            found = (re.match(r"(?:\w+=\S+ |- run: )*(srb .*)", line) for line in commands(token.content))
            lines |= {one[1]: True for one in found if one}
    assert {line: why for line, is_whole in lines.items() if (why := problem_with(line, is_whole))} == {}


@pytest.mark.parametrize(
    "line",
    [
        "srb real_agent fly",
        "srb real_agent gen --envv x",
        "srb real_agent eval --model x",
        "srb real_agent compare a b c",
    ],
)
def test_a_wrong_command_is_noticed(line):
    assert problem_with(line, is_whole=True)


@cache
def anchors(page):
    """As GitHub names them."""
    titles = (
        "".join(child.content for child in title.children)
        for opening, title in pairwise(tokens(page))
        if opening.type == "heading_open"
    )
    slugs = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{k}" if k else slug for slug, count in slugs.items() for k in range(count)}


@each_page
def test_links_resolve(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    broken = []
    for link in map(urlsplit, filter(None, links)):
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        if link.scheme:
            continue
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert broken == []
