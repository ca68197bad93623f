"""Every way in which a run's report and tokens reach the transcripts."""

import json
import os
from itertools import count

import pytest

from evidence.transcripts.reading import read_session
from evidence.transcripts.turns import version_of
from hooks.pipeline.session_records import SessionPlace, transcript_records
from signals.base.timestamps import format_utc

ONE = "## Critical\n1. **The query is built from user input** - `db.py:14`"
TWO = "## Important\n1. **The cursor is never closed** - `db.py:30`\n2. **Retries have no limit** - `net.py:4`"
ASK = "Review the change."
NUMBERS = count()


def stamped(line):
    seconds = next(NUMBERS) % 86400
    return {"timestamp": f"2026-06-01T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}Z"} | line


def user(content, **more):
    return stamped({"type": "user", "message": {"content": content}} | more)


def reply(*content, usage=None, **more):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    body = {"id": f"m{next(NUMBERS)}", "model": "m", "content": blocks, "usage": usage or {"output_tokens": 100}}
    return stamped({"type": "assistant", "message": body} | more)


def tool(name, call="t0", /, **given):
    return {"type": "tool_use", "id": call, "name": name, "input": given}


def result(call, text="", error=False, **outcome):
    block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": error}
    return user([block], toolUseResult=outcome)


def dispatch(call="t1", agent="cart-reviewer", **given):
    return reply(tool("Agent", call, **{"subagent_type": agent, "description": "Review", "prompt": ASK} | given))


def launched():
    return [dispatch(), result("t1", "Async agent launched", status="async_launched", agentId="a1")]


def notification(text, status="completed"):
    return f"<task-notification>\n<task-id>a1</task-id>\n<status>{status}</status>\n<result>{text}</result>"


class Files:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({"cwd": "/shop"} | line) + "\n" for line in lines))

    def agent(self, lines, name="a1", **meta):
        self.write(f"s/subagents/agent-{name}.jsonl", lines)
        if meta:
            (self.folder / f"s/subagents/agent-{name}.meta.json").write_text(json.dumps(meta))

    def records(self, main, kind):
        self.write("s.jsonl", main)
        transcript = read_session(str(self.folder / "s.jsonl"))
        records = transcript_records(SessionPlace("s", self.folder), transcript)
        return [record.model_dump() for record in records if record.kind == kind]

    def runs(self, main, *keys):
        """Each run's number of findings, or "unfinished", and the values of `keys`."""
        verdicts = {v["at"]: len(v["findings"]) for v in self.records(main, "verdict")}
        return [
            ("unfinished" if run["unfinished"] else verdicts.get(run["at"]), *(run[key] for key in keys))
            for run in self.records(main, "run")
        ]


def output_of(usage):
    return sum(tokens["output_tokens"] for tokens in usage.values())


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.mark.parametrize(
    "arrival",
    [
        lambda: [user(notification(ONE))],
        lambda: [stamped({"type": "attachment", "attachment": {"prompt": notification(ONE)}})],
        lambda: [stamped({"type": "queue-operation", "content": notification(ONE)}), user(notification(ONE))],
        lambda: [
            reply(tool("TaskOutput", "t2", task_id="a1")),
            result("t2", f"<status>completed</status>\n<output>\n{ONE}\n</output>"),
        ],
    ],
    ids=["notification", "mid-turn", "told twice", "TaskOutput"],
)
def test_a_background_report_is_found_in_the_main_transcript(files, arrival):
    assert files.runs([*launched(), *arrival()], "usage") == [(1, None)]


def test_a_notifications_escapes_are_undone(files):
    main = [*launched(), user(notification("## Critical\n1. **`a &lt; b &amp;&amp; c` is inverted** - `db.py:1`"))]
    assert "a < b && c" in files.records(main, "verdict")[0]["findings"][0]["title"]


@pytest.mark.parametrize(
    "end",
    [
        lambda: launched(),
        lambda: [*launched(), user(notification(ONE, "killed"))],
        lambda: [*launched(), user(notification(f"NOTE: this agent stopped at its 2-turn limit.\n{ONE}"))],
        lambda: [dispatch(), result("t1", ONE, status="completed", agentId="a1", turnLimit={"turns": 2})],
        lambda: [dispatch(), result("t1", "[Request interrupted by user for tool use]", error=True)],
    ],
    ids=["never reported", "killed", "limit in the background", "limit", "interrupted"],
)
@pytest.mark.parametrize("has_own_file", [False, True])
def test_a_run_that_was_cut_short_is_unfinished_whatever_it_had_said(files, end, has_own_file):
    main = end()
    if has_own_file:
        files.agent([user(ASK), reply(ONE, tool("Read")), result("t0")])
    assert files.runs(main, "tool_use_id") == [("unfinished", "t1")]
    assert files.records(main, "verdict") == []


@pytest.mark.parametrize(
    "work",
    [
        lambda: [reply(TWO, tool("TodoWrite")), result("t0")],
        lambda: [reply(TWO, tool("Bash")), result("t0"), reply("All done.")],
        lambda: [reply(ONE), user("Take a second pass.", isMeta=True), reply(TWO)],
        lambda: [reply(TWO), user("Stop hook feedback", isMeta=True), reply("No further findings.")],
        lambda: [reply(tool("ReportFindings", findings=[{"file": "a.py", "summary": s} for s in ("Leak", "Race")]))],
        lambda: [reply(tool("SendMessage", to="main", message=TWO, content=TWO[:20])), result("t0"), reply("Sent.")],
    ],
    ids=["last tool call", "then a farewell", "second pass", "restarted", "tool", "message"],
)
def test_a_report_is_found_among_all_that_a_run_says(files, work):
    main = launched()
    files.agent([user(ASK), *work()])
    assert files.runs(main) == [(2,)]


def test_a_message_that_resumes_an_agent_begins_a_run_whose_job_is_its_own(files):
    main, own = launched(), [user(ASK), reply(ONE)]
    for call, text, answer in (("t2", "Now the other file.", TWO), ("t3", "Fix the cursor leak in db.py.", TWO)):
        main += [reply(tool("SendMessage", call, to="a1", message=text)), result(call, resumedAgentId="a1")]
        framed = f"The coordinator sent a message while you were working:\n{text}\n\nAddress this before completing it."
        own += [user(framed, isMeta=True, origin={"kind": "coordinator"}), reply(answer)]
    files.agent(own, agentType="cart-reviewer", toolUseId="t1")
    assert files.runs(main, "tool_use_id", "job") == [(1, "t1", "review"), (2, "t2", "review"), (None, "t3", "other")]


def test_a_teammates_later_files_and_messages_are_one_run(files):
    def woken(text, report):
        sent = result("t0", routing={"sender": "ann"})
        opening = user(f'<teammate-message teammate_id="team-lead">\n{text}\n</teammate-message>')
        return [opening, reply(tool("SendMessage", recipient="team-lead", content=report)), sent]

    main = [dispatch(name="ann", team_name="shop"), result("t1", status="teammate_spawned", name="ann")]
    files.agent(woken(ASK, ONE))
    files.agent(woken("There is more.", TWO), "a2")
    [(findings, agent, usage)] = files.runs(main, "agent", "usage")
    assert (findings, agent, output_of(usage)) == (3, "cart-reviewer", 200)


def test_older_clients_subagents_are_found_beside_or_inside_the_main_transcript(files):
    call, asked = dispatch(), user(ASK, uuid="u1")
    inside = [{"isSidechain": True} | line for line in (asked, reply(ONE, parentUuid="u1"))]
    main = [call, *inside, result("t1", ONE), dispatch("t2", prompt="Review more.")]
    files.write("agent-a2.jsonl", [user("Review more."), reply(TWO)])
    main.append(result("t2", TWO, status="completed", agentId="a2"))
    assert [(n, output_of(usage)) for n, usage in files.runs(main, "usage")] == [(1, 100), (2, 100)]


def test_the_main_thread_is_a_reviewer_only_where_it_reviews(files):
    talk = [user(ASK), reply(ONE), user("Thanks."), reply("You are welcome."), user("Once more."), reply(TWO)]
    assert files.runs([{"type": "agent-setting", "agentSetting": "cart-reviewer"}, *talk], "workflow") == [
        (1, "--agent"),
        (2, "--agent"),
    ]
    work = [{"type": "agent-setting", "agentSetting": "builder"}, user("Implement the cart."), reply("Done.")]
    assert files.runs(work) == []
    assert files.runs(talk, "agent") == [(1, "main:review")]


def test_a_forks_inherited_replies_are_not_its_spend_and_an_advisors_are(files):
    call = dispatch(agent="fork")
    advice = {"type": "advisor_message", "model": "wise", "input_tokens": 4000}
    spent = {"output_tokens": 7, "cache_creation_input_tokens": 50, "iterations": [{"type": "message"}, advice]}
    spent["cache_creation"] = {"ephemeral_1h_input_tokens": 20}
    directive = user(f"<fork-boilerplate>\nRules\n</fork-boilerplate>\n\nYour directive: {ASK}")
    files.agent(
        [user("Hello"), reply("Hi"), call, directive, reply(ONE, usage=spent)], agentType="fork", toolUseId="t1"
    )
    [(findings, usage)] = files.runs([call], "usage")
    assert findings == 1 and {model: {k: n for k, n in kinds.items() if n} for model, kinds in usage.items()} == {
        "m": {"output_tokens": 7, "cache_creation_input_tokens": 50, "cache_creation_1h_input_tokens": 20},
        "wise": {"input_tokens": 4000},
    }


def test_a_raw_control_character_costs_no_line(files):
    main = launched()
    files.agent([user(ASK), reply(ONE + " MARK")])
    path = files.folder / "s/subagents/agent-a1.jsonl"
    path.write_bytes(path.read_bytes().replace(b"MARK", b"\x1b[0m\xff"))
    assert files.runs(main) == [(1,)]


def test_a_prompts_version_is_its_snapshots_else_that_of_a_definition_unchanged_since(files):
    main, work = launched(), [user(ASK), reply(ONE)]
    snapshot = {"type": "attachment", "attachment": {"type": "prompt_snapshot", "systemPrompt": ["Be strict.", "x"]}}
    files.agent([work[0], snapshot, work[1]])
    assert files.runs(main, "prompt_version") == [(1, version_of("Be strict."))]

    files.agent(work)
    definition = files.folder / ".claude/agents/any-name.md"
    definition.parent.mkdir(parents=True)
    definition.write_text("---\r\nname: cart-reviewer\r\n---\r\n\r\nBe strict.\r\n")
    for written_at, version in ((1e9, version_of("Be strict.")), (4e9, "")):
        os.utime(definition, (written_at, written_at))
        assert files.runs(main, "prompt_version") == [(1, version)]


def test_rates_come_from_the_last_cost_state_without_its_searches(files):
    def state(cost, **more):
        spent = {"inputTokens": 1000, "costUSD": cost}
        return {"type": "cost-state", "modelUsage": {"m[1m]": spent, "n": spent | {"webSearchRequests": 1}}} | more

    rate, searching = files.records([user("Hello"), state(0.1), state(0.2)], "rates")
    assert (rate["model"], rate["cost_usd"], rate["usage"]["input_tokens"]) == ("m", 0.2, 1000)
    assert searching["cost_usd"] == pytest.approx(0.19)
    assert files.records([user("Hello"), state(0.2, hasUnknownModelCost=True)], "rates") == []


@pytest.mark.parametrize("folder", ["/home/ann/shop", "C:\\Users\\ann\\shop"])
def test_a_findings_file_is_relative_and_a_models_name_has_no_window(files, folder):
    found = [{"file": folder + ("/src/db.py" if "/" in folder else "\\src\\db.py"), "summary": "The cursor leaks"}]
    main = [dispatch() | {"cwd": folder}, result("t1", json.dumps(found), status="completed", resolvedModel="m[1m]")]
    assert files.records(main, "verdict")[0]["findings"][0]["file"] == "src/db.py"
    assert files.runs(main, "model") == [(1, "m")]


def test_a_session_ends_at_its_latest_line_though_a_typed_command_is_written_after_it(files):
    command = user("/code-review", timestamp="2026-06-01T11:27:26Z")
    caveat = user("Caveat", isMeta=True, timestamp="2026-06-01T11:27:28Z")
    files.write("s.jsonl", [caveat, command, {"type": "cost-state"}])
    transcript = read_session(str(files.folder / "s.jsonl"))
    assert transcript.has_exited and format_utc(transcript.last_seen) == "2026-06-01T11:27:28Z"
