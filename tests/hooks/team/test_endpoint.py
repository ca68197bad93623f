import json
import random
import time

import pytest
from django.contrib.auth.models import User
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from canaries.models import Checkout, Decision
from canaries.records import KINDS
from evidence.ingest.corrections import correction_record
from evidence.models import Evidence, Finding, Project, ProjectAlias
from evidence.wire.records import TOKEN_KINDS
from hooks.api.operations import MAX_RECORDS, OPERATIONS
from hooks.models import Token
from hooks.pipeline.event_records import session_record
from hooks.team import endpoint
from hooks.team.client import MAX_BODY_BYTES
from hooks.team.endpoint import Throttle
from hooks.team.tokens import create_token, revoke_token
from tests.hooks.team.conftest import ORIGIN, SHOP
from tests.support.history import run_records

pytestmark = pytest.mark.usefixtures("clock", "db")
OTHER = "git.example.invalid/acme/payroll"


@pytest.fixture(autouse=True)
def _fresh_throttle(monkeypatch):
    monkeypatch.setattr(endpoint, "throttle", Throttle())


@pytest.fixture
def token(db, clock):
    return create_token("north")[1]


@pytest.fixture
def post(client, token):
    def send(operation, body=None, token=token):
        data = body if isinstance(body, bytes) else json.dumps({"project": SHOP} | (body or {}))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return client.post(f"/api/v1/{operation}", data, content_type="application/json", headers=headers)

    return send


def refusal(response):
    return response.status_code, response.json()["error"]


def routing_record(checkout="/home/north/shop", **changes):
    entry = {"id": "fd-style@1", "agent": "fd-style", "reason": "Noisy", "by": "human", "since": time.time()}
    record = {"kind": "routing", "at": time.time(), "checkout": checkout, "path": ".claude/routing-overrides.json"}
    return record | {"exclusions": [entry], "proposals": []} | changes


def test_a_missing_unknown_or_revoked_token_is_told_apart(post, token):
    assert refusal(post("status", token="")) == (401, "The token is missing from Authorization: Bearer.")
    assert refusal(post("status", token=token[:-1])) == (401, "The token is not known.")
    assert post("status").status_code == 200
    revoke_token("north")
    assert refusal(post("status")) == (401, "The token has been revoked.")


def test_a_signed_in_administrator_still_needs_a_token(admin_client):
    assert admin_client.post("/api/v1/status", "{}", content_type="application/json").status_code == 401


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_bound_token_is_refused_for_any_other_project(post, operation):
    bound = create_token("south", [ORIGIN])[1]
    answer = post(operation, {"project": OTHER, "records": []}, bound)
    assert refusal(answer) == (403, f"The token south is not for the project {OTHER}.")
    assert not Project.objects.exists()


def test_a_bound_token_sees_only_its_projects_in_reports_on_all(post):
    post("records", {"records": run_records("ours", "fd-safety", [1])})
    post("records", {"project": OTHER, "records": [*run_records("theirs", "fd-secret", [1]), routing_record()]})
    bound, body = create_token("south", [ORIGIN])[1], {"project": "", "sessions": ["ours", "theirs"]}
    for operation in ("status", "overrides", "quality", "projects", "sessions"):
        assert "payroll" in post(operation, body).text
        assert "payroll" not in post(operation, body, bound).text
    assert "fd-safety" in post("quality", body, bound).text


def test_a_bound_token_follows_its_project_into_a_merge(post):
    bound = create_token("south", [ORIGIN])[1]
    ProjectAlias.objects.create(key=SHOP, project=Project.objects.create(key=OTHER, name="payroll"))
    assert post("status", {"project": OTHER}, bound).status_code == 200


def test_a_token_is_stored_hashed_with_when_it_was_last_seen(post, token, clock):
    assert token not in str(list(Token.objects.values()))
    assert Token.objects.get().last_seen_at is None
    clock.shift(3600)
    post("status")
    assert Token.objects.get().last_seen_at.timestamp() == time.time()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, "4,194,304 bytes"),
        (b'{"records": [' + b"{}," * 200_000 + b"{}]}", 413, "100,000 objects and lists"),
        (b"[" * 1_000_000 + b"]" * 1_000_000, 400, "20 levels"),
        (b'{"a":' * 21 + b"1" + b"}" * 21, 400, "20 levels"),
        (b'{"a": "\\\\", "b": ' + b"[" * 30 + b"]" * 30 + b"}", 400, "20 levels"),
        ("{}".encode("utf-16"), 400, "UTF-8"),
        (b"", 400, "not JSON"),
        (b'{"project": ', 400, "not JSON"),
        (b'{"a": ' + b"9" * 5000 + b"}", 400, "not JSON"),
        (b"[]", 400, "must be a JSON object"),
        (b'{"records": []}', 400, "must name a project"),
        (b'{"project": 7}', 400, "project must be text"),
        ({"records": [0] * (MAX_RECORDS + 1)}, 400, "at most 2000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(post, body, status, cause):
    got, message = refusal(post("records", body))
    assert got == status and cause in message


def test_brackets_in_text_and_nesting_up_to_the_limit_are_taken(post):
    assert post("status", b'{"a":' * 20 + json.dumps('\\"[{' * 100).encode() + b"}" * 20).status_code == 200


def test_other_methods_and_operations_are_refused(client, post, token):
    assert client.get("/api/v1/status", headers={"Authorization": f"Bearer {token}"}).status_code == 405
    assert refusal(post("drop"))[0] == 404


def test_a_flood_is_slowed_without_harming_other_tokens(post, settings, clock):
    settings.INTERVERSE_REQUESTS_A_SECOND = 2
    answers = [post("notices") for _ in range(12)]
    assert [answer.status_code for answer in answers] == [200] * 10 + [429] * 2
    assert answers[-1]["Retry-After"] == "1" and "2 requests a second" in answers[-1].text
    assert post("notices", token=create_token("south")[1]).status_code == 200
    clock.shift(1)
    assert post("notices").status_code == 200


def test_a_flood_of_bad_tokens_locks_out_no_good_one(post):
    statuses = [post("notices", token=f"guess-{number}").status_code for number in range(40)]
    assert statuses == [401] * 30 + [429] * 10
    assert post("notices").status_code == 200


def test_the_default_limit_lets_one_token_send_2000_records_a_second_in_batches_of_50(settings):
    throttle, rate = Throttle(), settings.INTERVERSE_REQUESTS_A_SECOND
    with pytest.MonkeyPatch.context() as patch:
        for number in range(40 * 600):
            patch.setattr(time, "time", lambda now=number / 40: now)
            assert throttle.allows("north", rate, rate * endpoint.BURST_SECONDS)


def test_bad_records_are_named_and_the_rest_is_stored(post):
    good = run_records("one", "fd-safety", [1])
    unknown_agent = correction_record("fd-never", "agent_wrong", "North", time.time())
    answer = post("records", {"records": [None, good[0], good[0] | {"at": "noon"}, unknown_agent, good[1]]}).json()
    assert [item["index"] for item in answer["rejected"]] == [0, 2, 3]
    assert "at must be a time" in answer["rejected"][1]["reason"]
    assert sorted(Evidence.objects.values_list("event", flat=True)) == ["agent_dispatch", "verdict_recorded"]


def test_a_path_too_long_for_an_index_does_not_block_its_batch(post):
    path = "".join(map(chr, random.Random(1).choices(range(0x20000, 0x2A000), k=1000)))
    records = [routing_record(path), *run_records("one", "fd-safety")]
    assert post("records", {"project": path, "records": records}).status_code == 200
    assert Evidence.objects.count() == 1


def test_the_reply_carries_the_notices_and_decisions_name_the_token(post):
    post("records", {"records": [routing_record()]})
    revert = {"kind": "revert", "at": time.time(), "agent": "fd-style", "by": "South\x1b] (token south)"}
    assert post("records", {"records": [revert]}).json()["notices"]["reverted"] == ["fd-style@1"]
    post("decide", {"action": "apply", "agent": "fd-safety", "confirmed": True, "actor": "North"})
    actors = dict(Decision.objects.values_list("action", "actor"))
    assert (actors["reverted"], actors["applied"]) == ("South (token north)", "North (token north)")


@pytest.mark.parametrize("machine", ["", " ", "\x00", None])
def test_no_client_can_pass_for_the_servers_own_machine(post, machine):
    post("records", {"machine": machine, "records": [routing_record()]})
    assert Checkout.objects.get().machine == "north"


ODD_VALUES = [
    *("\x00", "a\x00b", "\ud800", "x\udfff", "", " ", "İ" * 150, "9" * 40, "é" * 3000, "../..", "%s{0}"),
    *(10**30, -(10**30), 2**31, 2**63, 10**17, 1e308, -1, 0, 0.5, 7_258_118_399, float("nan"), float("inf")),
]
ODD = st.sampled_from(ODD_VALUES)
JSON = st.recursive(
    ODD | st.none() | st.booleans() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ODD.map(str), inner, max_size=3),
    max_leaves=5,
)


def sound_records():
    now, (run, verdict) = time.time(), run_records("one", "fd-style", [0, 2], excluded=["fd-other"])
    means = {"override_rate": 1, "fp_rate": 0.5, "finding_density": 2}
    canary = {"id": "1", "applied_at": now, "expires_at": now + 99, "window_uses": 5, "status": "active"}
    canary |= {"baseline": means, "samples": [{"session": "one", "at": now} | means]}
    change = {"id": "1", "at": now, "type": "routing", "confidence": 1, "status": "applied", "summary": "Noisy"}
    imported = {"id": "1", "agent": "fd-style", "event": "verdict_recorded", "context": {"finding_count": 2}}
    fate = {"position": 0, "title": verdict["findings"][0]["title"], "fate": "fixed", "basis": "edit"}
    usage = dict.fromkeys(TOKEN_KINDS, 1000)
    read = {"run_id": run["run_id"], "job": "review", "findings": verdict["findings"]}
    return [
        session_record("one", now, "ended", "/home/north/shop"),
        run,
        verdict,
        {"kind": "review", "session": "one", "at": now + 60, "id": "r", "found_by": "hand", "results": [verdict]},
        {"kind": "fates", "session": "one", "at": now + 70, "run_id": run["run_id"], "findings": [fate]},
        {"kind": "reading", "session": "one", "at": now + 80, "id": "r", "runs": [read]},
        {"kind": "rates", "at": now, "model": "claude-next", "usage": usage, "cost_usd": 0.25},
        correction_record("fd-style", "agent_wrong", "North", now + 99, "F1", "No"),
        {"kind": "imported", "session": "two", "at": now} | imported,
        {"kind": "settings", "at": now, "values": {"canary_window_days": 3}, "warnings": ["Odd"]},
        routing_record(proposals=[{"id": "p", "agent": "fd-slow", "reason": "Slow"}]),
        {"kind": "revert", "at": now + 1, "agent": "fd-style", "reason": "Oops", "by": "North", "blacklist": True},
        {"kind": "imported_override", "agent": "fd-old", "modification": change, "canaries": [canary]},
        {"kind": "imported_blacklist", "at": now, "agent": "fd-gone", "reason": "No"},
    ]


def places_in(value):
    """Every (container, key) at any depth."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_the_fuzzed_batch_is_sound_to_begin_with_and_has_every_kind(post):
    assert {record["kind"] for record in sound_records()} == set(KINDS)
    assert post("records", {"records": sound_records()}).json()["rejected"] == []


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 40))])
def test_no_damage_to_records_fails_their_batch_or_later_reports(post, seed):
    chance, records = random.Random(seed), json.loads(json.dumps(sound_records()))
    for container, key in chance.sample(list(places_in(records)), 12):
        alike = [value for value in ODD_VALUES if isinstance(value, str) == isinstance(container[key], str)]
        container[key] = chance.choice([*alike, *alike, *ODD_VALUES, None, True, [], {}, [None], {"\x00": "\ud800"}])
    assert post("records", {"records": records + run_records("bystander", "fd-safety", [1])}).status_code == 200
    assert Evidence.objects.filter(session_id="bystander").count() == 2
    assert [post(report).status_code for report in ("status", "overrides", "quality")] == [200] * 3


@pytest.mark.slow
@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(data=st.data(), operation=st.sampled_from(list(OPERATIONS)))
def test_no_json_body_is_a_server_error(post, clock, data, operation):
    clock.shift(1)
    action = data.draw(st.sampled_from(["apply", "approve", "propose", "keep", "revert", "acknowledge", "unblock"]))
    body = {"project": SHOP, "actor": "North", "machine": "pc", "records": [], "source": "hooks", "more": False}
    body |= {"action": action, "agent": "fd-style", "reason": "No", "confirmed": True, "blacklist": True}
    body |= {"override_id": None, "days": 7, "sessions": ["one"]}
    body |= data.draw(st.dictionaries(st.sampled_from(list(body)), ODD | JSON, max_size=3))
    answer = post(operation, json.dumps(data.draw(st.sampled_from([body] * 9 + [data.draw(JSON)]))).encode())
    assert answer.status_code == 200 or (answer.status_code in (400, 422) and answer.json()["error"])


def test_a_record_only_token_sends_evidence_and_reads_notices(post):
    token = create_token("ci", record_only=True)[1]
    answer = post("records", {"records": run_records("one", "fd-safety", [1])}, token).json()
    assert (answer["rejected"], answer["notices"]["reverted"], Evidence.objects.count()) == ([], [], 2)
    assert post("notices", token=token).status_code == 200
    assert post("projects", token=token).json()["projects"] == []


@pytest.mark.parametrize("operation", sorted(OPERATIONS.keys() - {"records", "notices", "sessions", "projects"}))
def test_a_record_only_token_can_neither_decide_nor_read_reports(post, operation):
    asked = {"action": "apply", "agent": "fd-style", "confirmed": True}
    status, error = refusal(post(operation, asked, create_token("ci", record_only=True)[1]))
    assert status == 403 and "can only send records" in error
    assert not Project.objects.exists()


def test_a_record_only_token_decides_nothing_through_records(post):
    post("records", {"records": [routing_record()]})
    before = post("overrides").json(), Decision.objects.count(), Project.objects.get().settings
    records = [*sound_records(), routing_record(exclusions=[]), {"kind": "run"}, 7]
    answer = post("records", {"records": records, "origin": OTHER}, create_token("ci", record_only=True)[1]).json()
    rejected = [records[rejection["index"]] for rejection in answer["rejected"]]
    kinds = {record["kind"] for record in rejected if record != 7}
    assert 7 in rejected and kinds == {
        "revert",
        "imported",
        "imported_override",
        "imported_blacklist",
        "correction",
        "run",
    }
    assert (post("overrides").json(), Decision.objects.count(), Project.objects.get().settings) == before
    assert not ProjectAlias.objects.exists()


@pytest.mark.parametrize("named", ["#{}", "{}", "P1-1"])
def test_a_record_only_token_can_neither_read_nor_mark_a_finding(post, named):
    run, verdict = run_records("one", "fd-safety", [1])
    post("records", {"records": [run, verdict | {"findings": [{"title": "The key is in the log", "label": "P1-1"}]}]})
    correction = {"kind": "correction", "at": time.time(), "agent": "fd-safety", "reason": "agent_wrong"}
    finding = Finding.objects.get().pk
    post("records", {"records": [correction | {"id": "a", "reason": "useful", "finding": f"#{finding}"}]})
    records = [correction | {"id": "b", "finding": named.format(finding)}, correction | {"id": "c"}, run]
    answer = post("records", {"records": records}, create_token("ci", record_only=True)[1])
    assert answer.json()["rejected"] == [{"index": 0, "reason": "a record-only token cannot mark a finding"}]
    assert b"The key" not in answer.content and post("findings").json()["findings"][0]["mark"] == "useful"


def test_a_record_only_token_neither_reads_a_report_nor_undoes_a_mark_by_sending_another(post):
    run, verdict = run_records("one", "fd-safety", [1])
    post("records", {"records": [run, verdict | {"status": "NEEDS_ATTENTION", "summary": "The key is in the log"}]})
    token, lesser = create_token("ci", record_only=True)[1], verdict | {"basis": "verdict file", "reader": 0}
    assert post("records", {"records": [lesser]}, token).json()["attention"] == []
    mark = {"kind": "correction", "id": "a", "at": time.time(), "agent": "fd-safety", "reason": "useful"}
    post("records", {"records": [mark | {"finding": f"#{Finding.objects.get().pk}"}]})
    for record in (
        verdict | {"findings": [], "reader": 999, "written_at": time.time() + 60},
        {
            "kind": "reading",
            "session": "one",
            "at": time.time(),
            "id": "r",
            "runs": [run | {"job": "review", "findings": []}],
        },
    ):
        answer = post("records", {"records": [record]}, token)
        assert answer.json()["rejected"] == []
        assert [finding["mark"] for finding in post("findings").json()["findings"]] == ["useful"]


def test_every_kind_of_record_is_either_evidence_or_a_decision():
    deciding = [*endpoint.IGNORED, "revert", "imported", "imported_override", "imported_blacklist"]
    assert sorted([*endpoint.EVIDENCE, *deciding]) == sorted(KINDS)


def test_a_token_stops_while_its_owner_is_deactivated_and_for_good_when_they_are_deleted(post):
    owner = User.objects.create_user("south")
    token = create_token("south", owner=owner)[1]
    User.objects.update(is_active=False)
    assert refusal(post("status", token=token)) == (401, "The token belongs to a person who has been deactivated.")
    User.objects.update(is_active=True)
    assert post("status", token=token).status_code == 200
    owner.delete()
    assert refusal(post("status", token=token)) == (401, "The token has been revoked.")


def test_a_token_bound_to_a_released_key_serves_every_spelling_of_it(post):
    token, secret = create_token("south")
    Token.objects.filter(pk=token.pk).update(projects=["ssh.github.com/acme/till"])
    for key in ("ssh.github.com/acme/till", "github.com/acme/till"):
        assert post("records", {"project": key, "records": []}, secret).status_code == 200
    assert Project.objects.count() == 1


def test_a_bound_token_cannot_claim_another_repository_as_its_new_origin(post):
    post("records", {"records": [], "origin": OTHER}, create_token("south", [ORIGIN])[1])
    assert Project.objects.known_as(OTHER) is None
    post("records", {"records": [], "origin": OTHER})
    assert Project.objects.known_as(OTHER).key == SHOP
    post("notices", {"origin": OTHER, "separate": True})
    assert Project.objects.known_as(OTHER) is None


def test_a_record_only_token_updates_a_pull_request_but_replaces_no_marked_finding_by_any_way(post):
    run, verdict = run_records("pr-7", "bot:cursor", [1])
    post("records", {"records": [run, verdict]})
    token, finding = create_token("ci", record_only=True)[1], Finding.objects.get()
    post("records", {"records": [correction_record("bot:cursor", "useful", "North", time.time(), f"#{finding.pk}")]})
    emptied = verdict | {"findings": [], "reader": 999, "written_at": time.time() + 60}
    by_hand = {"kind": "review", "at": time.time(), "found_by": "hand", "results": [emptied | {"basis": "report"}]}
    for number, record in enumerate([emptied, emptied | {"session": "a-fork"}, by_hand]):
        post("records", {"records": [record, *run_records(f"pr-{number}", "bot:other", [2])]}, token)
        assert Finding.objects.get(pk=finding.pk).title == finding.title and Finding.objects.count() == number + 2
    grown = emptied | {"findings": [*verdict["findings"], {"title": "The lock is never freed"}]}
    post("records", {"records": [grown]}, token)
    assert [one["mark"] for one in post("findings", {"session": "pr-7"}).json()["findings"]].count("useful") == 1
    assert finding.run.findings.count() == 2


def test_a_program_that_uses_urllib_is_not_taken_for_the_first_release(client, token):
    def status_of(operation, **more):
        body = json.dumps({"project": SHOP, "actor": "North", "machine": "pc"} | more)
        headers = {"Authorization": f"Bearer {token}", "User-Agent": "Python-urllib/3.11"}
        return client.post(f"/api/v1/{operation}", body, content_type="application/json", headers=headers).status_code

    assert status_of("status") == status_of("records", records=[], source="import") == 200
    assert status_of("records", records=[], source="hooks", more=False) == status_of("status") == 426
    assert status_of("records", records=[], source="hooks", more=False, level=2) == 200
