"""`POST /api/v1/OPERATION`: the team server's one endpoint."""

import re
import threading
import time
from collections import OrderedDict
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic import Field

from canaries.ingest.storing import store_records
from evidence.confidence import DETAILS, DETAILS_SINCE
from evidence.db.database import database_errors
from evidence.ingest.projects import follow_origin, release_origin
from evidence.models import MARK_EVENTS, Evidence, Finding, Project
from evidence.wire.fields import BadRecord, Checked, Flag, Record, checked, short_label
from hooks.api.backend import Unavailable
from hooks.api.operations import MAX_RECORDS, NEEDING_A_PROJECT, OPERATIONS, Caller, notices
from hooks.models import Token
from hooks.team.client import LEVEL, MAX_BODY_BYTES, RECORD_ONLY_HEADER, REFUSED
from hooks.team.tokens import find_token, note_seen
from signals.base.fastjson import as_dict, as_list, as_text, loads
from signals.base.log import log_warning
from signals.base.refusal import Refusal
from signals.base.text import printable

MAX_DEPTH = 20
MAX_CONTAINERS = 100_000  # parsed, an empty object takes 25 times the room
BURST_SECONDS = 5
BAD_TOKENS_A_SECOND, BAD_TOKEN_BURST = 1, 30
MAX_BUCKETS = 10_000
RECORD_ONLY_OPERATIONS = ("records", "notices", "sessions", "projects")
EVIDENCE = ("session", "run", "verdict", "review", "fates", "reading", "rates", "correction")
# They would adopt a checkout's overrides and settings. A worker sends them unasked, so they are no error.
IGNORED = ("routing", "settings")
FIRST_RELEASES_KEYS = ["project", "actor", "machine", "records", "source", "more"]

_first_release_tokens: set[str] = set()
_NOT_A_BRACKET = bytes(set(range(256)) - set(b'[]{}"'))
_INNERMOST = re.compile(rb"\[\]|\{\}")


class Envelope(Checked):
    project: Annotated[str, short_label(1000)] = ""
    origin: Annotated[str, short_label(1000)] = ""
    separate: Flag = False
    actor: Annotated[str, short_label(90)] = ""
    machine: Annotated[str, short_label(90)] = ""
    records: Annotated[list[Any], Field(max_length=MAX_RECORDS)] = []  # only a laptop's batches are limited


class Throttle:
    """Token buckets, kept in the server's one process."""

    def __init__(self) -> None:
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def allows(self, name: str, per_second: float, burst: float) -> bool:
        now = time.time()
        with self._lock:
            left, then = self._buckets.pop(name, (burst, now))
            left = min(left + max(now - then, 0) * per_second, burst)
            self._buckets[name] = (left - 1 if left >= 1 else left, now)
            if len(self._buckets) > MAX_BUCKETS:
                self._buckets.popitem(last=False)
        return left >= 1


throttle = Throttle()


class Rejection(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.response = JsonResponse({"error": message}, status=status, headers=headers)


@csrf_exempt  # it takes no cookie, only a token
@login_not_required
def endpoint(request: HttpRequest, operation: str) -> JsonResponse:
    try:
        with database_errors(Unavailable):
            return JsonResponse({"interverse": 1, **_answer(request, operation)})
    except Rejection as rejection:
        return rejection.response
    except Unavailable as error:
        log_warning(f"A laptop's request must wait: {error}")
        return Rejection(503, "The server's database cannot be used now.", {"Retry-After": "5"}).response
    except Refusal as refusal:
        return Rejection(400 if isinstance(refusal, BadRecord) else REFUSED, str(refusal)).response


def _answer(request: HttpRequest, operation: str) -> Record:
    token = _authenticate(request)
    note_seen(token)
    if operation not in OPERATIONS:
        raise Rejection(404, f"The operation must be one of {', '.join(OPERATIONS)}.")
    if request.method != "POST":
        raise Rejection(405, "Use POST.", {"Allow": "POST"})
    if token.record_only and operation not in RECORD_ONLY_OPERATIONS:
        message = f"The token {token.name} can only send records: it can neither decide nor read reports."
        raise Rejection(403, message, {RECORD_ONLY_HEADER: "true"})
    body = _body(request)
    if _is_first_release(request, token, list(body)):
        raise Rejection(426, "Upgrade this laptop's Interverse, which keeps its events till then. Programs add `level`")
    envelope = checked(Envelope, body)
    caller = _caller(token, envelope)
    if operation in NEEDING_A_PROJECT and not caller.project_key:
        raise Rejection(400, "The body must name a project.")
    # A token must not name another project as its own's new origin, which would draw in that project's records.
    if caller.project_key and envelope.origin and not token.record_only and token.allows([envelope.origin]):
        (release_origin if envelope.separate else follow_origin)(caller.project_key, envelope.origin)
    answer = _run(operation, token, caller, body)
    if caller.project_key and operation != "projects" and "notices" not in answer:
        answer |= notices(caller, {})
    if body.get("level") == LEVEL and caller.project_key and (project := caller.project):
        answer["details"] = {key: value for key, value in project.settings.items() if key in (DETAILS, DETAILS_SINCE)}
    return answer | {"level": LEVEL} if "level" in body else answer


def _is_first_release(request: HttpRequest, token: Token, keys: list[str]) -> bool:
    """Version 0.1 gives no level, but nor need a program. Only its batches of records have a form of their own."""
    is_by_urllib = request.headers.get("User-Agent", "").startswith("Python-urllib")
    if not is_by_urllib or "level" in keys or keys[:3] != FIRST_RELEASES_KEYS[:3]:
        return False
    if keys == FIRST_RELEASES_KEYS:
        _first_release_tokens.add(token.digest)
    return token.digest in _first_release_tokens


def _run(operation: str, token: Token, caller: Caller, body: Record) -> Record:
    if operation == "records":
        for record in map(as_dict, as_list(body.get("records"))):
            if record.get("kind") in ("correction", "revert"):
                record["by"] = _signed(printable(as_text(record.get("by")), 90), token)
        return _store_evidence(caller, body) if token.record_only else OPERATIONS["records"](caller, body)
    if operation == "projects":
        listed = {"projects": []} if token.record_only else OPERATIONS["projects"](caller, body)
        return listed | {"token": token.name, "token_projects": token.projects, "record_only": token.record_only}
    return OPERATIONS[operation](caller, body)


def _store_evidence(caller: Caller, body: Record) -> Record:
    """Without the records that decide, or could change a mark. The answer's indexes are those of the whole body."""
    records = list(map(as_dict, as_list(body.get("records"))))
    if not records:
        return OPERATIONS["records"](caller, body)
    sessions: dict[str, list[int]] = {}
    rejected = []
    for index, record in enumerate(records):
        if record.get("kind") not in (*EVIDENCE, *IGNORED):
            reason = f"a record-only token can only send records of the kinds {', '.join(EVIDENCE)}"
            rejected.append({"index": index, "reason": reason})
        elif record["kind"] == "correction" and record.get("finding"):
            rejected.append({"index": index, "reason": "a record-only token cannot mark a finding"})
        elif record["kind"] in EVIDENCE:
            sessions.setdefault(str(record.get("session")), []).append(index)
    allowed = _sparing_marks(caller.project, records, list(sessions.values()))
    answer = OPERATIONS["records"](caller, body | {"records": [records[index] for index in allowed]})
    rejected += [rejection | {"index": allowed[rejection["index"]]} for rejection in answer["rejected"]]
    results = [as_dict(result) for record in records for result in (record, *as_list(record.get("results")))]
    sent = [result.get("summary") for result in results]  # a stored summary is not the token's to read
    return answer | {"rejected": rejected, "attention": [run for run in answer["attention"] if run["summary"] in sent]}


def _sparing_marks(project: Project | None, records: list[Record], groups: list[list[int]]) -> list[int]:
    """The indexes of the groups of records that leave every marked finding as it is.

    A record can reach a run in many ways, so they are stored on trial.
    """
    indexes = sorted(chain.from_iterable(groups))
    marks = Evidence.objects.filter(project=project, event__in=MARK_EVENTS)
    ids = [finding for finding in marks.values_list("context__finding", flat=True) if isinstance(finding, int)]
    if not (project and ids and indexes):
        return indexes
    marked = Finding.objects.filter(pk__in=ids).values_list("pk", "title", "mark")
    with transaction.atomic():
        before = set(marked.all())
        store_records(project, [records[index] for index in indexes])
        is_harmless = before <= set(marked.all())
        transaction.set_rollback(True)
    if is_harmless or len(groups) == 1:
        return indexes if is_harmless else []
    rest = _sparing_marks(project, records, groups[::2]) + _sparing_marks(project, records, groups[1::2])
    return _sparing_marks(project, records, [rest])


def _authenticate(request: HttpRequest) -> Token:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    token = find_token(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        raise _turned_away(request, "is not known" if secret else "is missing from Authorization: Bearer")
    if token.why_refused:
        raise _turned_away(request, token.why_refused)
    rate = settings.INTERVERSE_REQUESTS_A_SECOND
    if not throttle.allows(f"token:{token.digest}", rate, rate * BURST_SECONDS):
        raise Rejection(429, f"A token may make {rate} requests a second.", {"Retry-After": "1"})
    return token


def _turned_away(request: HttpRequest, why: str) -> Rejection:
    """Only failures are counted by address, so that a flood from behind a shared one locks nobody else out."""
    if throttle.allows(f"address:{request.META.get('REMOTE_ADDR')}", BAD_TOKENS_A_SECOND, BAD_TOKEN_BURST):
        return Rejection(401, f"The token {why}.", {"WWW-Authenticate": "Bearer"})
    message = f"The token {why}. Too many requests have come without a valid one."
    return Rejection(429, message, {"Retry-After": "10", "WWW-Authenticate": "Bearer"})


def _body(request: HttpRequest) -> Record:
    if len(data := request.read(MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
        raise Rejection(413, f"The body is larger than the limit of {MAX_BODY_BYTES:,} bytes.")
    _check_brackets(data)
    try:
        body = loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise Rejection(400, f"The body is not JSON in UTF-8: {error}") from None
    if not isinstance(body, dict):
        raise Rejection(400, "The body must be a JSON object.")
    return body


def _check_brackets(data: bytes) -> None:
    """Without parsing: keeps the brackets outside strings, and peels off the innermost pairs a level at a time."""
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_A_BRACKET)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    left = brackets[: 2 * MAX_CONTAINERS]
    for _ in range(MAX_DEPTH):
        left = _INNERMOST.sub(b"", left)
    is_crowded = len(brackets) > 2 * MAX_CONTAINERS
    if len(left) > (MAX_DEPTH if is_crowded else 0):  # the cut leaves a few open
        raise Rejection(400, f"The body is not JSON, or is nested deeper than the limit of {MAX_DEPTH} levels.")
    if is_crowded:
        raise Rejection(413, f"The body holds more than the limit of {MAX_CONTAINERS:,} objects and lists.")


def _caller(token: Token, envelope: Envelope) -> Caller:
    caller = Caller(envelope.project, _signed(envelope.actor, token), envelope.machine or token.name)
    project = caller.project if token.projects else None
    if caller.project_key and not token.allows(project.all_keys() if project else [caller.project_key]):
        raise Rejection(403, f"The token {token.name} is not for the project {caller.project_key}.")
    return replace(caller, may_see=lambda project: not token.projects or token.allows(project.all_keys()))


def _signed(claimed: str, token: Token) -> str:
    """A laptop says who its user is; the token is what the server can vouch for."""
    return f"{claimed} (token {token.name})" if claimed else f"token {token.name}"
