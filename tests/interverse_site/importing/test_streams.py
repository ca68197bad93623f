import json

import pytest
from django.core.management import CommandError

from tests.support.sessions import Session, report

REVIEW = "## Critical\n1. **The query is built from user input** - `db.py:14`"
CALL = {"subagent_type": "cart-reviewer", "description": "Review", "prompt": "Review the cart."}


def reply(*content, parent=None, **more):
    body = {"id": f"m{len(str(content))}", "model": "claude-opus-5-6", "content": content, "stop_reason": None}
    usage = {"input_tokens": 10, "output_tokens": 1}
    return {"type": "assistant", "message": body | {"usage": usage}, "parent_tool_use_id": parent} | more


def foreground(**outcome):
    """As older clients write it, with no times and no task messages."""
    text = [{"type": "text", "text": REVIEW}]
    return [
        reply({"type": "tool_use", "id": "t1", "name": "Task", "input": CALL}),
        reply({"type": "tool_use", "id": "t2", "name": "Read", "input": {}}, parent="t1"),
        {
            "type": "user",
            "message": {"content": [{"type": "tool_result", "tool_use_id": "t1", "content": text}]},
            "tool_use_result": {"status": "completed", "agentId": "a1", "content": text} | outcome,
        },
    ]


def save(laptop, name, messages, session="s1"):
    start = {"type": "system", "subtype": "init", "cwd": str(laptop.project)}
    messages = [message | {"session_id": session} for message in [start, *messages]]
    path = laptop.root / "out" / name
    path.parent.mkdir(exist_ok=True)
    is_array = name == "claude-execution-output.json"
    path.write_text(json.dumps(messages, indent=2) if is_array else "\n".join(map(json.dumps, messages)))
    return path


def runs(laptop, *keys):
    return [tuple(run[key] for key in keys) for run in laptop.json("runs")["runs"]]


@pytest.mark.parametrize("name", ["review.jsonl", "claude-execution-output.json"])
def test_a_file_and_its_folder_give_the_run_once_and_no_partial_tokens(laptop, monkeypatch, name):
    monkeypatch.setenv("CI", "true")
    path = save(laptop, name, foreground())
    assert laptop.json("import_transcripts", path)["added"] == {"sessions": 1, "dispatches": 1, "verdicts": 1}
    assert not any(laptop.json("import_transcripts", path.parent)["added"].values())
    found = runs(laptop, "session", "run_id", "agent", "p0_count", "tokens", "source")
    assert found == [("s1", "a1", "cart-reviewer", 1, None, "ci")]


@pytest.mark.parametrize(("ci", "is_announced"), [("true", True), ("", False)])
def test_only_what_a_job_imports_is_news(laptop, monkeypatch, ci, is_announced):
    evaluations = []
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr("hooks.api.operations.evaluate_project", lambda _, announce: evaluations.append(announce))
    laptop.run("import_transcripts", save(laptop, "review.jsonl", foreground()))
    assert evaluations == [is_announced]


def test_a_run_at_its_turn_limit_has_no_counts(laptop):
    laptop.run("import_transcripts", save(laptop, "out.log", foreground(turnLimit={"turns": 2})))
    assert runs(laptop, "agent", "finding_count") == [("cart-reviewer", None)]


def test_a_typed_review_is_its_skills_and_spent_all_that_the_session_did(laptop):
    task = {"type": "system", "task_id": "a1", "task_type": "local_agent", "subagent_type": "general-purpose"}
    spent = {"claude-opus-5-6": {"inputTokens": 10, "outputTokens": 40, "costUSD": 0.001}}
    messages = [
        task | {"subtype": "task_started", "description": "/code-review", "prompt": "Review the diff."},
        task | {"subtype": "task_notification", "status": "completed", "summary": "/code-review"},
        reply({"type": "text", "text": REVIEW}, local_command_source="..."),
        {"type": "result", "num_turns": 0, "modelUsage": spent},
    ]
    laptop.run("import_transcripts", save(laptop, "out.jsonl", messages))
    assert runs(laptop, "agent", "p0_count", "tokens") == [("skill:code-review", 1, 50)]


def test_the_clients_own_transcript_is_read_where_it_is_at_hand(laptop):
    Session(laptop, "s1", hooked=False).play({"fd-a": report(1)})
    laptop.run("import_transcripts", save(laptop, "out.jsonl", []))
    assert runs(laptop, "agent", "tokens") == [("fd-a", 1000)]


def test_an_execution_file_that_was_cut_short_is_refused(laptop):
    path = save(laptop, "claude-execution-output.json", foreground())
    path.write_text(path.read_text()[:-40])
    with pytest.raises(CommandError, match="cannot be read as an execution file"):
        laptop.run("import_transcripts", path)
