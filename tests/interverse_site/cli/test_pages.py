"""Markdown is checked with cmark-gfm, the renderer that GitHub uses."""

import html
import re

import pytest
from cmarkgfm import github_flavored_markdown_to_html as rendered
from hypothesis import example, given, settings
from hypothesis import strategies as st

from interverse_site.cli.pages import MAX_COMMENT_CHARACTERS, WORD_JOINER, Link, as_markdown, as_text
from signals.base.text import printable

PIECES = [*"`*_[]()|~$!\\<>&#@:.\n ", "a", "b>", "&lt;", "``", "`a`", "![i](", "[^1]", "a@b.co"]
PIECES += ["http://", "ftp://", "www.", "(www.", "mailto:", "example.com"]


def cell_of(value):
    cell, fate = re.findall("<td>(.*)</td>", rendered(as_markdown([[{"Title": value, "Fate": "open"}]])))
    assert fate == "open"
    return cell


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("Redirects to www.example.com`x ![i](https://example.org/i.png)`")
@example("A lone ` then `code` and www.example.com")
def test_any_text_stays_text_in_its_own_cell(text):
    cell, written = cell_of(text), printable(text)
    assert set(re.findall(r"</?([^>]*)>", cell)) <= {"code"}
    for code in re.findall("<code>(.*?)</code>", cell):
        assert re.search(f"` ?{re.escape(html.unescape(code))} ?`", written)
    shown = html.unescape(re.sub("</?code>", "`", cell)).replace(WORD_JOINER, "")
    assert shown.replace(" ", "") == written.replace(" ", "")


def test_code_stays_code():
    assert cell_of("Pass `**kwargs` to <b>") == "Pass <code>**kwargs</code> to &lt;b&gt;"


@pytest.mark.parametrize("text", ["@octocat", "@acme/team", "`@property`", "#12", "GH-12", "f3c22e2", ":tada:"])
def test_what_github_links_after_rendering_is_broken_up(text):
    assert text.strip("`") not in as_text(text)
    assert text.strip("`") in as_text(text).replace(WORD_JOINER, "")


def test_only_a_web_address_is_linked_and_it_cannot_end_its_link():
    comment = "https://github.com/acme/shop/pull/7#discussion_r1"
    assert cell_of(Link("12", comment)) == f'<a href="{comment}">12</a>'
    assert cell_of(Link("12", "javascript:alert(1)")) == "12"
    assert re.findall(r"<(\w+)", cell_of(Link("12", "https://a.example/) | ![i](https://b.example)"))) == ["a"]


def test_long_tables_are_cut_to_fit_one_comment_and_say_so():
    text = as_markdown([[{"Title": "x" * 996}] * 100] * 2)
    assert len(text) < MAX_COMMENT_CHARACTERS
    assert sum(map(int, re.findall(r"(\d+) more did not fit", text))) == 200 - text.count("| x")
