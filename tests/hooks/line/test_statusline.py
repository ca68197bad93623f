import json
import os
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hooks.line import StatusLine
from signals.base.notices import write_notices
from signals.live.interband import BEAD, BUDGET, COORDINATION, DISPATCH, PRESSURE, PULSE_PRESSURE, publish
from tests.hooks.live_session import append, reply_line
from tests.support.paths import FIXTURES, payload
from tests.support.sandbox import git

HEADING = "[Opus 5.6] shop:main"
HOSTILE = "a\x1b[2J\x1b]0;title\x07\x9b1m\r\n\u202eC:\\code\\e[2J"
DISPATCHED = {"name": "fix", "workdir": "/w", "activity": "thinking"} | dict.fromkeys(
    ("started", "turns", "commands", "messages"), 1
)
COORDINATING = {"layer": "l", "icon": "i", "text": "reserved a.py", "priority": 1, "ts": "now"}
NO_SUCH_PID = "99999999"


class Screen:
    """The real status line of a sandbox, whose signals this process publishes."""

    def __init__(self, sandbox):
        self.sandbox, self.session_id = sandbox, "s1"

    def status(self, name="statusline_before_first_reply", **changes):
        own = {"session_id": self.session_id, "workspace": {"project_dir": str(self.sandbox.project)}}
        return payload(name, **own | changes)

    def show(self, *arguments, status=None, **env):
        stdin = self.status() if status is None else status
        done = self.sandbox.run("statusline", *arguments, stdin=stdin, env={"NO_COLOR": "1"} | env)
        assert done.stdout.endswith("\n") and self.sandbox.log() == ""
        return done.stdout[:-1]

    def pressure(self, level, channel=PRESSURE, age=0, **extra):
        figures = {"level": level, "pressure": 1, "est_tokens": 1, "ts": 1}
        publish(channel, self.session_id, figures | extra, time.time() - age)

    def budget(self, percent, age=0):
        figures = {"pct_consumed": min(100, percent), "pct_actual": percent, "total_tokens": 1, "ts": 1}
        publish(BUDGET, self.session_id, figures | {"session_id": "s1"}, time.time() - age)

    def alerts(self, *agents):
        write_notices(str(self.sandbox.project), {"alerts": [{"agent": agent} for agent in agents]})

    def configure(self, **config):
        append(self.sandbox.user_home / ".claude" / "interline.json", json.dumps(config))


@pytest.fixture
def screen(sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(sandbox.user_home))
    return Screen(sandbox)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("before_first_reply", HEADING),
        ("after_compact", HEADING),
        ("1m_model_autocompact_off", "[Opus 5.6 · 300k·30%] shop:main"),
        ("1m_model_300k_is_75_percent", "[Opus 5.6 · 300k·75%] shop:main | orange pressure"),
        ("200k_model", "[Sonnet 4.5 · 160k·80%] shop:main | red pressure"),
    ],
)
def test_captured_payloads(screen, name, line):
    assert screen.show(status=screen.status(f"statusline_{name}")) == line


@pytest.mark.parametrize(
    "stdin", [b"", b"{}", b"null", b"[1]", b"\xff{", b'{"model":null,"workspace":{"current_dir":null}}']
)
def test_an_empty_or_broken_payload_still_gives_a_line(screen, stdin):
    assert screen.show(status=stdin) == "[Claude] shop:main"


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=20)
INNER = ("display_name", "project_dir", "used_percentage", "total_input_tokens", "context_window_size", "current_usage")
OUTER = ("session_id", "transcript_path", "cwd", "model", "workspace", "context_window")


@given(st.dictionaries(st.sampled_from(OUTER), VALUES | st.dictionaries(st.sampled_from(INNER), VALUES)))
def test_any_values_give_one_printable_line(status):
    line = StatusLine(status, 0)
    line.style.coloured = False
    assert line.whole().decode().isprintable()


def test_the_indicators_come_in_order(screen):
    publish(BEAD, "s1", {"id": "iv-1", "phase": "executing", "ts": 1}, time.time())
    screen.pressure("yellow")
    screen.budget(130)
    screen.alerts("fd-safety")
    assert screen.show() == f"{HEADING} | iv-1 (executing) | yellow pressure | 130% budget | canary alert: fd-safety"


def test_quiet_signals_are_hidden_and_several_alerts_are_counted(screen):
    screen.pressure("green")
    screen.budget(49.9)
    screen.alerts("a", "b")
    assert screen.show() == f"{HEADING} | 2 canary alerts"


def test_interpulses_signal_is_shown_unless_ours_has_a_real_figure(screen):
    screen.pressure("red", PULSE_PRESSURE)
    assert screen.show() == f"{HEADING} | red pressure"
    screen.pressure("green", age=60, pct_to_compaction=5)
    assert screen.show() == HEADING


def test_stale_signals_are_not_shown(screen):
    screen.pressure("red", age=30 * 86400)
    screen.budget(90, age=30 * 86400)
    assert screen.show() == HEADING


def test_a_session_id_that_needs_cleaning_finds_its_signal(screen):
    screen.session_id = "a:b"
    screen.pressure("red")
    assert screen.show() == f"{HEADING} | red pressure"


def test_dispatch_hides_coordination_which_hides_the_bead_which_hides_the_skill(screen):
    transcript = screen.sandbox.root / "t.jsonl"
    append(transcript, reply_line("m", content=[{"type": "tool_use", "name": "Skill", "input": {"skill": "c:work"}}]))
    options = {"status": screen.status(transcript_path=str(transcript)), "INTERMUTE_AGENT_ID": "me"}
    assert screen.show(**options) == f"{HEADING} | Executing"
    publish(BEAD, "s1", {"id": "iv-1", "phase": "done", "ts": 1}, time.time())
    assert screen.show(**options) == f"{HEADING} | iv-1 (done)"
    for key in ("shop-me", "shop-you", "other-you"):
        publish(COORDINATION, key, COORDINATING, time.time())
    assert screen.show(**options) == f"{HEADING} | 2 agents: reserved a.py"
    publish(DISPATCH, str(os.getpid()), DISPATCHED, time.time())
    assert screen.show(**options) == f"{HEADING} | Dispatch: fix (thinking)"


@pytest.mark.parametrize("key", [NO_SUCH_PID, "notes", "0"])
def test_a_dispatch_without_a_process_is_neither_shown_nor_deleted(screen, key):
    publish(DISPATCH, key, DISPATCHED, time.time())
    assert screen.show() == HEADING
    assert os.path.exists(DISPATCH.path(key))


def test_escapes_and_backslashes_in_any_value_are_harmless_text(screen):
    project = screen.sandbox.root / HOSTILE
    append(project / ".git" / "HEAD", f"ref: refs/heads/{HOSTILE}")
    write_notices(str(project), {"alerts": [{"agent": HOSTILE}]})
    screen.configure(format={"separator": "\x1b[2J;"}, labels={"dispatch_prefix": HOSTILE}, colors={"bead": "1m\x1b"})
    status = screen.status(model={"display_name": HOSTILE}, workspace={"project_dir": str(project)})
    publish(BEAD, "s1", {"id": HOSTILE, "phase": "done", "ts": 1}, time.time())
    with_bead = screen.show(status=status)
    publish(DISPATCH, str(os.getpid()), DISPATCHED | {"name": HOSTILE, "activity": HOSTILE}, time.time())
    for line, values in ((with_bead, 5), (screen.show(status=status), 7)):
        assert line.isprintable()
        assert line.count("C:\\code\\e[2J") == values


def test_layers_colours_and_format_follow_interlines_settings(screen):
    screen.configure(
        layers={"pressure": False, "context": False},
        colors={"branch": 33, "budget": 999},
        format={"separator": " / ", "branch_separator": "@"},
    )
    screen.budget(60)
    line = screen.show(status=screen.status("statusline_200k_model"), NO_COLOR="")
    assert line == "[Sonnet 4.5] shop@\x1b[38;5;33mmain\x1b[0m / \x1b[38;5;220m60% budget\x1b[0m"


def test_a_layer_that_is_switched_off_reads_nothing(screen, monkeypatch):
    screen.configure(layers={"phase": False, "canary": False})
    monkeypatch.setattr("hooks.line.last_skill", pytest.fail)
    monkeypatch.setattr("hooks.line.open_alerts", pytest.fail)
    assert StatusLine(screen.status(), time.time()).whole().decode() == HEADING


def test_the_users_line_is_shown_when_stdin_cannot_be_read(screen):
    with open(os.devnull, "wb") as unreadable:
        command = screen.sandbox.command("statusline", "--after", "echo theirs")
        done = subprocess.run(command, stdin=unreadable, capture_output=True, env=screen.sandbox.env)
    assert done.stdout == b"theirs\n"


def test_settings_that_do_not_parse_are_named_in_the_line(screen):
    append(screen.sandbox.user_home / ".claude" / "interline.json", '{"layers": {},\n}')
    line = screen.show()
    assert line.startswith(f"{HEADING} | interline.json ignored: ") and "column" in line


def test_a_terminal_that_is_not_utf8_gets_a_line_it_can_show(screen):
    status = screen.status("statusline_1m_model_autocompact_off", model={"display_name": "日"})
    assert screen.show(status=status, PYTHONIOENCODING="ascii") == "[? / 300k/30%] shop:main"


def test_it_needs_no_git_and_follows_a_worktree(screen):
    tree = screen.sandbox.root / "tree"
    git(screen.sandbox.project, "worktree", "add", "-b", "topic", tree)
    screen.alerts("fd-safety")
    line = screen.show(status=screen.status(workspace={"project_dir": str(tree)}), PATH="")
    assert line == "[Opus 5.6] tree:topic | canary alert: fd-safety"


def test_a_home_that_cannot_be_written_still_gives_the_line(screen):
    screen.sandbox.home.write_text("in the way")
    done = screen.sandbox.run("statusline", stdin=screen.status("statusline_200k_model"))
    assert "Sonnet 4.5" in done.stdout


def test_a_closed_reader_is_no_failure(screen):
    reader, writer = os.pipe()
    os.close(reader)
    with (FIXTURES / "payloads" / "statusline_mid_session.json").open() as stdin:
        command = screen.sandbox.command("statusline")
        done = subprocess.run(command, stdin=stdin, stdout=writer, stderr=subprocess.PIPE, env=screen.sandbox.env)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_users_line_gets_the_same_stdin_and_nothing_added_when_all_is_well(screen):
    assert json.loads(screen.show("--after", "cat")) == screen.status()


def test_the_users_colours_and_lines_pass_through_before_our_indicators(screen):
    screen.pressure("red")
    screen.budget(60)
    line = screen.show("--after", r"printf '\033[1mone\ntwo\n'; exit 3")
    assert line == "\x1b[1mone\ntwo\x1b[0m | red pressure | 60% budget"


def test_a_users_line_that_prints_nothing_gives_way_to_ours(screen):
    assert screen.show("--after=no-such-program") == HEADING


@pytest.mark.parametrize("command", ["echo theirs # interline", 'sh "$HOME/my line.sh"'])
def test_beside_interline_only_what_it_lacks_is_added(screen, command):
    append(screen.sandbox.user_home / "my line.sh", "config=~/.claude/interline.json\necho theirs\n")
    screen.budget(60)
    screen.alerts("a")
    screen.pressure("red", PULSE_PRESSURE)
    assert screen.show("--after", command) == "theirs | red pressure | canary alert: a"
    screen.pressure("red")
    assert screen.show("--after", command) == "theirs | canary alert: a"


@pytest.mark.parametrize(
    ("columns", "start"),
    [
        ("200", f"{HEADING} | red pressure | 82% budget | canary alert: fd-safety"),
        ("60", "red pressure | 82% budget | canary alert: fd-safety | [Opus"),
        ("40", "canary alert | red pressure | 82% budget | [Opus"),
    ],
)
def test_in_a_narrow_terminal_the_alerts_come_first(screen, columns, start):
    screen.pressure("red")
    screen.budget(82)
    screen.alerts("fd-safety")
    assert screen.show(COLUMNS=columns).startswith(start)


def test_alerts_that_do_not_fit_after_the_users_line_get_their_own(screen):
    screen.alerts("fd-safety")
    assert screen.show("--after", "echo 店店店店店店店店", COLUMNS="40") == "店店店店店店店店\ncanary alert: fd-safety"
    assert screen.show("--after", "echo shop", COLUMNS="40") == "shop | canary alert: fd-safety"


def test_the_clients_window_overrules_the_one_that_a_hook_assumed(screen):
    screen.pressure("orange", est_tokens=300_000, compaction_tokens=367_000, pct_to_compaction=81.7)
    status = screen.status("statusline_1m_model_300k_is_75_percent")
    status["context_window"]["used_percentage"] = 30
    assert "pressure" not in screen.show(status=status)
