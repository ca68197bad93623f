import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from interverse_site.cli.markdown import MAX_COMMENT_CHARACTERS, WORD_JOINER, as_text, table
from signals.base.text import printable

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def cell_of(text):
    """As a host parses it."""
    tokens = PARSER.parse("\n".join(table(["Title", "Fate"], [[text, "open"]])))
    _, _, cell, fate = (token for token in tokens if token.type == "inline")
    assert fate.content == "open"
    return cell.children or []


@given(st.lists(st.sampled_from([*"`*_[]()|~$!\\<>&#@:\n ", "a", "b>", "http://", "&lt;", "``"])).map("".join))
def test_any_text_stays_text_in_its_own_cell(text):
    parts = cell_of(text)
    assert {part.type for part in parts} <= {"text", "code_inline"}
    shown = "".join(part.content for part in parts).replace(WORD_JOINER, "")
    assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", printable(text))


def test_code_stays_code():
    assert [(part.type, part.content) for part in cell_of("Pass `**kwargs` to <b>")] == [
        ("text", "Pass "),
        ("code_inline", "**kwargs"),
        ("text", " to <b>"),
    ]


@pytest.mark.parametrize(
    "text", ["@octocat", "@acme/team", "`@property`", "#12", "GH-12", "https://a.example", "www.a.example"]
)
def test_mentions_and_references_call_nobody(text):
    assert text.strip("`") not in as_text(text)
    assert text.strip("`") in as_text(text).replace(WORD_JOINER, "")


def test_a_long_table_is_cut_to_fit_a_comment_and_says_so():
    lines = table(["Title"], [["x" * 996]] * 100)
    assert len("\n".join(lines)) < MAX_COMMENT_CHARACTERS
    assert lines[-1] == f"{100 - (len(lines) - 4)} more did not fit in a comment."
