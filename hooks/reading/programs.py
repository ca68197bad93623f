"""The program that answers, which is Claude Code or INTERVERSE_READER_COMMAND: how to start it, and what it said."""

import json
import os
import shutil
from dataclasses import dataclass
from typing import Literal

from evidence.reader.questions import DEFAULT_MODEL, Question, shown
from hooks.reading.consent import COMMAND, MODEL, Setup
from signals.base.fastjson import as_dict, as_number, as_text

ASK_AGAIN_LATER = 75
OLDEST_CLIENT = "2.1.248"
MESSAGE_LENGTH = 300
# No tool, hook, server, setting or transcript. `--bare` would also lose a subscription's sign-in.
_SHUT_IN = (
    *("-p", "--restricted", "--strict-mcp-config", "--no-session-persistence", "--disable-slash-commands"),
    *("--tools", "", "--permission-mode", "dontAsk", "--output-format", "json"),
)
# The client would attach each file that a report mentions as `@path`.
_SETTINGS = {"disableAllHooks": True, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}}
_SIGN_IN = "Run `claude` and sign in, or set ANTHROPIC_API_KEY."
_API_ERRORS = {
    401: f"Claude Code's sign-in was refused. {_SIGN_IN}",
    403: "Claude Code's account may not use the model.",
    404: f"The model was not found. Check {MODEL}.",
    429: "Claude Code is rate-limited. Try again later.",
    529: "The API is overloaded. Try again later.",
}
_WRONG_ENDINGS = {
    "success": "The model answered in prose, and not with the data that it was asked for.",
    "error_max_structured_output_retries": "The model's answers did not fit the schema.",
    "error_max_budget_usd": "The call reached its limit in dollars before the model had answered.",
}


@dataclass(frozen=True)
class Reply:
    """`unavailable` holds for any question, `failed` for this one, and a `wrong` answer has been paid for."""

    state: Literal["answered", "later", "unavailable", "failed", "wrong"]
    why: str = ""
    answer: object = None
    model: str = ""
    cost: float | None = None


def find_program(setup: Setup) -> str:
    """Raises FileNotFoundError, with what to do about it."""
    name = os.path.expanduser(setup.command[0]) if setup.command else "claude"
    if found := shutil.which(name, path=setup.env.get("PATH", os.defpath)):
        return os.path.abspath(found)
    if setup.command:
        raise FileNotFoundError(f"{name}, which {COMMAND} names, was not found or cannot be run.")
    raise FileNotFoundError(f"Claude Code (`claude`) was not found on PATH. Install it, or set {COMMAND}.")


def invocation(setup: Setup, question: Question, dollars: float) -> tuple[list[str], str]:
    """The command line, and its standard input."""
    program = find_program(setup)
    if setup.command:
        return [program, *setup.command[1:]], question.whole_prompt
    settings = _SETTINGS | ({"apiKeyHelper": setup.key_helper} if setup.key_helper else {})
    return [
        *(program, *_SHUT_IN, "--settings", json.dumps(settings), "--model", setup.model or DEFAULT_MODEL),
        *("--system-prompt", question.instructions, "--json-schema", question.json_schema),
        *("--max-budget-usd", f"{dollars:.4f}"),
    ], question.text


def reply_of(setup: Setup, status: int, output: str, errors: str) -> Reply:
    said = shown(errors[-4 * MESSAGE_LENGTH :].strip().rpartition("\n")[2], MESSAGE_LENGTH)
    if setup.command:
        if status == ASK_AGAIN_LATER:
            return Reply("later", "the reader's command will answer later", cost=0)
        if status:
            return Reply("failed", f"The reader's command exited with status {status}. {said}")
        if (answer := _json_in(output)) is None:
            return Reply("wrong", "The reader's command did not answer with JSON.")
        return Reply("answered", answer=answer, model=setup.model)
    if result := as_dict(_json_in(output)):
        return _clients_reply(result)
    if "unknown option" in errors:
        return Reply("unavailable", f"Claude Code is too old: reading needs {OLDEST_CLIENT}. Run `claude update`.")
    return Reply("failed", f"Claude Code exited with status {status} and no result. {said}")


def _clients_reply(result: dict[str, object]) -> Reply:
    """An error of the API has the subtype `success`, and another model may answer in place of the one asked for."""
    cost, usage = as_number(result.get("total_cost_usd")), as_dict(result.get("modelUsage"))
    ending = as_text(result.get("subtype"))
    if not result.get("is_error") and "structured_output" in result:
        model = max(usage, key=lambda name: as_number(as_dict(usage[name]).get("costUSD")) or 0, default="")
        return Reply("answered", answer=result["structured_output"], model=model, cost=cost)
    if ending != "success" or not result.get("is_error"):
        return Reply("wrong", _WRONG_ENDINGS.get(ending, f"Claude Code ended with {shown(ending, 60)!r}."), cost=cost)
    said, status = shown(as_text(result.get("result")), MESSAGE_LENGTH), as_number(result.get("api_error_status"))
    if status in (400, 413):
        return Reply("failed", f"The API refused the request. It said: {said}", cost=cost)
    if "not logged in" in said.lower():
        return Reply("unavailable", f"Claude Code is not signed in. {_SIGN_IN}", cost=cost)
    cause = _API_ERRORS.get(int(status or 0), "Claude Code got no answer from the API.")
    return Reply("wrong" if cost else "unavailable", f"{cause} It said: {said}", cost=cost)


def _json_in(output: str) -> object:
    """A model may put a fence around it."""
    try:
        return json.loads(output[output.find("{") : output.rfind("}") + 1], strict=False)
    except (ValueError, RecursionError):
        return None
