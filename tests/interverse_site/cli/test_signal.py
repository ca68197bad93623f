import io
import json
import os
import time

import pytest
from django.core.management import CommandError, call_command

from signals.live.interband import BEAD

BEAD_PAYLOAD = '{"id": "iv-1", "phase": "done"}'


def signal(*arguments):
    call_command("signal", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def test_a_payload_piped_in_is_read_back_with_no_database(sandbox):
    sandbox.run("signal", "publish", "interphase", "bead", "s1", stdin=BEAD_PAYLOAD.encode("utf-16"))
    envelope = sandbox.json("signal", "read", "interphase", "bead", "s1")
    assert (envelope["type"], envelope["session_id"], envelope["payload"]["id"]) == ("bead_phase", "s1", "iv-1")
    assert not (sandbox.home / "interverse.db").exists()


@pytest.mark.parametrize("given", [[BEAD_PAYLOAD], ["--payload", BEAD_PAYLOAD]])
def test_the_time_is_filled_in_and_read_prints_the_payload(clock, given):
    assert signal("publish", "interphase", "bead", "s1", *given) == ""
    assert json.loads(signal("read", "interphase", "bead", "s1")) == json.loads(BEAD_PAYLOAD) | {"ts": time.time()}


def test_a_channel_of_ones_own_is_listed_and_shown_as_plain_text():
    signal("publish", "mine", "notes", "a:b", '{"text": "\\u001b[2J"}', "--type", "note", "--session", "s9")
    [row] = json.loads(signal("read", "mine", "--json"))
    assert (row["channel"], row["key"], row["session_id"]) == ("notes", "a_b", "s9")
    assert "mine/notes" in signal("read") and "\x1b" not in signal("read") + signal("read", "mine", "notes", "a:b")
    assert signal("read", "other") == "No signals.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["publish", "interphase", "bead", "k", '{"phase": "idle"}'], "id must be .* phase must be one of"),
        (["publish", "interphase", "bead", "k", "{'id': 1}"], "not JSON .*column 2"),
        (["publish", "interphase", "bead", "k", "[]"], "must be a JSON object"),
        (["publish", "interphase", "bead", "k", " "], "there is no payload"),
        (["publish", "interphase", "bead", "", BEAD_PAYLOAD], "key is empty"),
        (["publish", "interphase", "bead", "k" * 300, BEAD_PAYLOAD], "too long"),
        (["publish", "interphase", "bead", "k", " " * 300_000], "larger than the limit"),
        (["publish", "a", "b", "k", '{"a":' * 600 + "1" + "}" * 600, "--type", "t"], "nested too deeply"),
        (["publish", "mine", "notes", "k", "{}"], "--type"),
        (["publish", "..", "notes", "k", "{}"], "one folder"),
        (["read", "interphase", "bead", "k"], "No such file"),
    ],
)
def test_a_refusal_names_its_cause(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        signal(*arguments)


def test_a_stale_signal_is_read_only_on_request_and_pruned_at_once():
    signal("publish", "interphase", "bead", "s1", BEAD_PAYLOAD)
    os.utime(BEAD.path("s1"), (0, 0))
    with pytest.raises(CommandError, match="stale"):
        signal("read", "interphase", "bead", "s1")
    assert "iv-1" in signal("read", "interphase", "bead", "s1", "--stale")
    assert json.loads(signal("prune", "--json")) == {"removed": 1, "channels": {"interphase/bead": 1}}
    assert signal("prune", "no", "such") == "Removed 0 files from 1 channel.\n"
