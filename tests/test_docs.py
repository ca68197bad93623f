"""The docs' commands, options, settings and links are those of the code."""

import re
from argparse import _SubParsersAction
from dataclasses import asdict

import pytest
from django.core.management import get_commands, load_command_class

from evidence.confidence import Confidence, check_confidence
from tests.support.paths import ROOT

PACKAGES = ("canaries", "evidence", "hooks", "interverse_site", "signals")
PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
SOURCE = "".join(path.read_text() for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
OURS = sorted(name for name, app in get_commands().items() if app in PACKAGES)
# The others are those of the tests, of the benchmarks and of the example workflow.
VARIABLE = re.compile(r"\bINTERVERSE_(?!TEST_|BENCH_|PACKAGE)[A-Z_]*[A-Z]\b")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def actions_of(parser):
    for action in parser._actions:
        yield action
        if isinstance(action, _SubParsersAction):
            yield from (inner for sub in action.choices.values() for inner in actions_of(sub))


def actions(command):
    return list(actions_of(load_command_class(get_commands()[command], command).create_parser("interverse", command)))


def invocations(text):
    """Each as its command and what follows: after the program's name, or in backticks."""
    yield from re.findall(r"(?:^ +|`|bin/|[0-9] )(?:interverse|manage\.py) ([a-z_]+)([^`#|\n]*)", text, re.MULTILINE)
    yield from re.findall(rf"`({'|'.join(OURS)}) ([^`\n]*)`", text)


@each_page
def test_every_command_and_option_in_the_docs_exists(page):
    for command, rest in invocations(PAGES[page]):
        if command == "help":
            continue
        assert command in get_commands(), command
        known = actions(command)
        assert set(re.findall(r"--[a-z-]+", rest)) <= {name for a in known for name in a.option_strings}, command + rest
        choices = next((a.choices for a in known if a.choices and not a.option_strings), None)
        if choices and (word := re.match(r" ?([a-z]+)", rest)):
            assert word[1] in choices, command + rest


@pytest.mark.parametrize("command", OURS)
def test_every_command_is_in_the_reference_with_its_actions(command):
    reference = PAGES[ROOT / "docs/commands.md"]
    words = next((action.choices for action in actions(command) if action.choices and not action.option_strings), [""])
    assert [word for word in words if f"`{command} {word}".strip() not in reference] == []


def test_the_commands_that_messages_name_exist():
    named = re.findall(r"""command_line\(\s*["'](\w+)["']""", SOURCE)
    assert len(named) > 5 and set(named) <= set(get_commands())


def test_the_environment_variables_are_the_documented_ones():
    in_code = set(VARIABLE.findall(SOURCE)) - {"INTERVERSE_DEMO"}  # set by `demo` for its own server
    assert in_code == set(VARIABLE.findall(PAGES[ROOT / "docs/settings.md"]))
    assert set(VARIABLE.findall("".join(PAGES.values()))) - {"INTERVERSE_DEMO"} == in_code


@pytest.mark.parametrize(("key", "default"), asdict(Confidence()).items())
def test_each_project_setting_is_documented_with_its_default_and_bounds(key, default):
    row = re.search(rf"^\| `{key}` \| `?(.*?)`? \|(.*?)\|", PAGES[ROOT / "docs/settings.md"], re.MULTILINE)
    assert row[1] == str(default).lower()
    if type(default) is int:
        low, high = (getattr(check_confidence({key: value})[0], key) for value in (-1, 10**9))
        assert row[2].strip() in (f"{low} to {high}", f"from {low}")


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
