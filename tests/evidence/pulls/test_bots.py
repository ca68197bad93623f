import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.pulls.answers import Author
from evidence.pulls.bots import BOTS, bot_of, folded_findings, read_comment

TITLE, DETAIL = "The total ignores the quantity", "Two of an item cost as much as one."
FOLD = "<details>\n<summary>Prompt</summary>\n<details>\nInner\n</details>\n\n```\n</details>\n```\nCode.\n</details>"
IMAGE = "(https://example.com/badge.svg)"
COMMENTS = {
    "cursor": (
        1,
        f"### {TITLE}\n\n**High Severity**\n\n<!-- DESCRIPTION START -->\n{DETAIL}\n<!-- DESCRIPTION END -->\n\n"
        f'<!-- LOCATIONS START\ncart.py#L1\nLOCATIONS END -->\n{FOLD}\n\n<p><a href="x"><img alt="Fix"></a>&nbsp;</p>',
    ),
    "copilot-pull-request-reviewer": (None, f"{TITLE}\n\n{DETAIL}\n```suggestion\nreturn price * quantity\n```"),
    "coderabbitai": (
        2,
        f"_⚠️ Potential issue_ | _🟡 Minor_ | _⚡ Quick win_\n\n{FOLD}\n\n**{TITLE}**\n\n{DETAIL}\n\n{FOLD}\n\n"
        "<!-- generated -->\n\n✅ Confirmed as addressed by @dana",
    ),
    "chatgpt-codex-connector": (
        0,
        f"**<sub><sub>![P0 Badge]{IMAGE}</sub></sub>  {TITLE}**\n\n{DETAIL}\n\nUseful? React with 👍 / 👎.",
    ),
    "gemini-code-assist": (1, f"![security-high]{IMAGE} ![high]{IMAGE}\n\n{TITLE}\n\n{DETAIL}\n\n{FOLD}"),
    "greptile-apps": (2, f'<a href="#"><img alt="P2" src="x"></a> **{TITLE}**\n\n{DETAIL}\n\n{FOLD}'),
    "claude": (3, f"🟡 {TITLE}\n\n{DETAIL}\n\n{FOLD}"),
    "cubic-dev-ai": (2, f'<!-- metadata:{{"confidence":9}} -->\nP2: {TITLE}\n\n{DETAIL}\n\n{FOLD}'),
    "devin-ai-integration": (1, f'<!-- {{"id": "BUG_1"}} -->\n\n🔴 **{TITLE}**\n\n{DETAIL}\n\n*Was this helpful? 👍*'),
    "qodo-code-review": (
        1,
        f'<img src="x" alt="Action required">\n\n1\\. {TITLE} <code>🐞 Bug</code> <code>⛯ Reliability</code>\n\n'
        f"<pre>\n{DETAIL}\n</pre>\n\n{FOLD}",
    ),
    "new-bot": (1, f"<!-- id: 7 -->\n![logo]{IMAGE}\n**[P1] {TITLE}**\n\n{DETAIL}\n\n{FOLD}"),
}


def bot(login):
    return bot_of(Author(kind="Bot", login=login))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("login", COMMENTS)
def test_a_comment_gives_its_severity_title_and_detail_without_boilerplate(login, line_end):
    severity, body = COMMENTS[login]
    finding = read_comment(bot(login), body.replace("\n", line_end))
    assert (finding.severity, finding.title, finding.detail) == (severity, TITLE, DETAIL)


def test_a_code_span_may_speak_of_tags():
    body = "`<details>` is not closed\n\nThe `<img>` has no `<!--`."
    finding = read_comment(bot("new-bot"), body)
    assert (finding.title, finding.detail) == ("`<details>` is not closed", "The `<img>` has no `<!--`.")


@pytest.mark.parametrize(
    ("kind", "login", "reviewer"),
    [
        ("Bot", "Copilot", "bot:copilot-pull-request-reviewer"),
        ("Bot", "copilot-pull-request-reviewer", "bot:copilot-pull-request-reviewer"),
        ("", "cursor[bot]", "bot:cursor"),
        ("", "cursor", "bot:cursor"),
        ("Bot", "New-Bot", "bot:new-bot"),
        ("User", "claude", None),
        ("", "dana", None),
    ],
)
def test_a_bot_has_one_name_and_a_person_is_no_bot(kind, login, reviewer):
    assert getattr(bot_of(Author(kind=kind, login=login)), "reviewer", None) == reviewer


def fold(summary, *parts):
    return "\n\n".join([f"<details>\n<summary>{summary}</summary><blockquote>", *parts, "</blockquote></details>"])


def quoted(text):
    return "\n".join(f"> {line}" for line in text.split("\n"))


FIRST, SECOND = ("cart.py", 7, TITLE, DETAIL), ("tax.py", 30, "The rate is stale", "It is read once.")
BODIES = {
    "coderabbitai": "**Actionable comments posted: 0**\n\n"
    + quoted(fold("Outside diff range comments (1)", fold("cart.py (1)", "`7-9`: _🟠 Major_", f"**{TITLE}**", DETAIL)))
    + "\n\n"
    + fold("Nitpick comments (1)", fold("tax.py (1)", "`30`: **The rate is stale**", "It is read once.", FOLD, "---"))
    + fold("Additional comments (1)", fold("ok.py (1)", "`1-2`: **Looks good**")),
    "copilot-pull-request-reviewer": "## Overview\n\n**Changes:**\n* A total\n\n"
    + fold(
        "Comments suppressed due to low confidence (2)",
        f"**cart.py:7**\n* {TITLE}\n{DETAIL}\n```\n**code.py:1**\n```",
        "**tax.py:30**\n* The rate is stale\nIt is read once.",
    )
    + "\n\nAdd instructions for smarter reviews.",
    "chatgpt-codex-connector": "### Codex Review\n\n"
    + "".join(
        f"https://github.com/acme/shop/blob/ab12/{file}#L{line}-L99\n"
        f"**<sub><sub>![P2 Badge]{IMAGE}</sub></sub>  {title}**\n\n{detail}\n\n---\n\n"
        for file, line, title, detail in (FIRST, SECOND)
    )
    + fold("About Codex", "It reviews."),
    "greptile-apps": "<h3>Summary</h3>\n\n1. `other.py`, line 1 is fine\n\n"
    "<details open><summary><h3>Comments Outside Diff (2)</h3></summary>\n\n"
    + "".join(
        f'1. `{file}`, line {line}-99 ([link](x))\n\n   <img alt="P2"> **{title}**\n\n   {detail}\n\n'
        for file, line, title, detail in (FIRST, SECOND)
    )
    + "</details>\n\nLast reviewed commit: ab12",
}


@pytest.mark.parametrize("login", BODIES)
def test_findings_that_are_folded_into_a_body_are_read_with_their_places(login):
    found = folded_findings(bot(login), BODIES[login])
    assert [(f.file, f.line, f.title, f.detail) for f in found] == [FIRST, SECOND]


LINES = sorted({line for text in (*BODIES.values(), *(c[1] for c in COMMENTS.values())) for line in text.split("\n")})


@given(st.sampled_from(BOTS), st.lists(st.sampled_from(LINES) | st.text(max_size=20), max_size=25))
def test_any_mixture_of_lines_reads_without_markup_of_the_page(one, lines):
    body = "\n".join(lines)
    for finding in (read_comment(one, body), *folded_findings(one, body)):
        assert finding.severity in (None, 0, 1, 2, 3)
        assert not any(markup in finding.title for markup in ("<details", "<img ", "<sub>", "![P", "<!--"))
