import socket
import ssl
import subprocess
import time
from itertools import pairwise
from unittest import mock

import pytest

from hooks.api.backend import Unavailable, Unreachable
from hooks.pipeline.delivery import LONGEST_PAUSE_SECONDS, deliver_outbox
from hooks.pipeline.event_records import session_record
from hooks.queue import outbox
from hooks.queue.spool import OUTBOX, SET_ASIDE
from hooks.team.client import LEVEL, request
from hooks.team.remote import RemoteBackend
from signals.base.files import files_in, read_object
from tests.hooks.team.conftest import SHOP
from tests.support.databases import embedded_only
from tests.support.listener import Listener

pytestmark = embedded_only
TOKEN = "ivt_" + "s3cret" * 7
STORED = 200, {"interverse": 1, "level": LEVEL, "added": {}, "rejected": [], "attention": [], "corrected": []}, {}


@pytest.fixture
def connections(monkeypatch):
    """Nothing can connect, or look a name up."""
    refused = mock.Mock(side_effect=OSError("no network"))
    for name in ("create_connection", "getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, refused)
    return refused


def use(monkeypatch, server, token=TOKEN):
    monkeypatch.setenv("INTERVERSE_SERVER", server)
    monkeypatch.setenv("INTERVERSE_TOKEN", token)


def post_sessions(server, *names, project=SHOP):
    outbox.post(outbox.Parcel(project, server, [session_record(name, time.time(), "ended") for name in names]))


@pytest.mark.parametrize(
    "server",
    [
        "http://reviews.example.invalid",
        "HTTP://reviews.example.invalid",
        "http://192.0.2.1:8000",
        "http://127.0.0.1.example.invalid",
        "http://localhost.example.invalid",
        "http://127.0.0.1@example.invalid",
        "http://example.invalid#@127.0.0.1",
        "http://[::1].example.invalid",
        "https://:password@example.invalid",
        "https://example.invalid:99999",
        "ftp://127.0.0.1",
        "reviews.example.invalid",
    ],
)
def test_no_connection_is_tried_for_plain_http_or_a_malformed_address(connections, monkeypatch, server):
    use(monkeypatch, server)
    with pytest.raises(Unavailable, match=r"plain HTTP|must be like") as refusal:
        request(server, TOKEN, "status", {})
    post_sessions(server, "one")
    assert deliver_outbox(patient=False).problems == [str(refusal.value)]
    assert not connections.called and files_in(OUTBOX) and "password" not in str(refusal.value)


@pytest.mark.parametrize("server", ["http://localhost:8000", "http://[::1]:8000", "https://example.invalid/under"])
def test_loopback_and_https_are_tried(connections, server):
    with pytest.raises(Unreachable, match="cannot be reached: no network"):
        request(server, TOKEN, "status", {})


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(status):
    with (
        Listener() as elsewhere,
        Listener(lambda _: (status, {}, {"Location": elsewhere.url})) as first,
        pytest.raises(Unavailable, match=f"redirects to {elsewhere.url}"),
    ):
        request(first.url, TOKEN, "status", {})
    assert (len(first.heard), elsewhere.heard) == (1, [])


def test_a_proxy_does_not_see_plain_requests_to_loopback(monkeypatch):
    with Listener() as proxy, Listener(lambda _: STORED) as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        request(server.url, TOKEN, "status", {})
    assert (len(server.heard), proxy.heard) == (1, [])


def test_https_needs_a_certificate_that_the_machine_trusts(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Listener(lambda _: STORED, tls) as server:
        with pytest.raises(Unavailable, match="certificate verify failed"):
            request(server.url, TOKEN, "status", {})
        assert server.heard == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        request(server.url, TOKEN, "status", {})
    assert server.heard[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("status", [302, 401, 422, 502])
def test_a_token_that_an_error_page_repeats_is_not_logged(monkeypatch, user_home, status):
    with Listener(lambda _: (status, {"error": f"Bad {TOKEN}"}, {"Location": f"/login?{TOKEN}"})) as server:
        use(monkeypatch, server.url)
        post_sessions(server.url, "one")
        deliver_outbox(patient=False)
    log = (user_home / ".interverse/hooks.log").read_text()
    assert "[token]" in log and TOKEN not in log


@pytest.mark.parametrize("answer", [{}, "<html>Sign in to the Wi-Fi</html>", {"interverse": 1}])
def test_a_200_from_something_else_does_not_count_as_stored(monkeypatch, answer):
    with Listener(lambda _: (200, answer, {})) as server:
        use(monkeypatch, server.url)
        post_sessions(server.url, "one")
        assert deliver_outbox(patient=False).problems
    assert files_in(OUTBOX)


def test_a_batch_too_large_for_a_proxy_is_split_and_only_what_never_fits_is_set_aside(monkeypatch):
    def answer(heard):
        names = [record["session"] for record in heard.json.get("records", ())]
        if len(names) > 2 or "huge" in names:
            return 413, {}, {}
        stored.extend(names)
        return STORED

    stored = []
    with Listener(answer) as server:
        use(monkeypatch, server.url)
        post_sessions(server.url, *"abcde", "huge", "f")
        assert deliver_outbox(patient=False).problems == []
    assert stored == list("abcdef")
    assert [read_object(path)["record"]["session"] for path in files_in(SET_ASIDE)] == ["huge"]


def test_a_short_wait_that_the_server_asks_for_is_kept(monkeypatch):
    answers, waits = iter([(429, {}, {"Retry-After": "3"}), STORED]), []
    monkeypatch.setattr(time, "sleep", waits.append)
    with Listener(lambda _: next(answers)) as server:
        use(monkeypatch, server.url)
        RemoteBackend(SHOP, server.url).call("projects")
    assert (len(server.heard), waits) == (2, [3])


def test_retries_back_off_to_five_minutes_and_end_with_the_outage(monkeypatch, clock):
    with Listener(lambda _: (503, {}, {})) as server:
        use(monkeypatch, server.url)
        post_sessions(server.url, "one")
        tried = []
        for second in range(1500):
            if deliver_outbox(patient=True).problems:
                tried.append(second)
            clock.shift(1)
        gaps = [later - earlier for earlier, later in pairwise(tried)]
        assert len(server.heard) == len(tried)
        assert gaps[0] <= 2 and all(LONGEST_PAUSE_SECONDS / 2 <= gap <= LONGEST_PAUSE_SECONDS for gap in gaps[8:])
        server.answer = lambda _: STORED
        clock.shift(LONGEST_PAUSE_SECONDS)
        deliver_outbox(patient=True)
    assert not files_in(OUTBOX) and not files_in("pauses")


def test_a_new_token_or_a_command_ends_the_pause(monkeypatch, clock):
    with Listener(lambda heard: STORED if heard.headers["Authorization"].endswith(TOKEN) else (401, {}, {})) as server:
        use(monkeypatch, server.url, "stale")
        post_sessions(server.url, "one")
        for patient, tries in ((True, 1), (True, 1), (False, 2)):
            deliver_outbox(patient=patient)
            assert len(server.heard) == tries
        use(monkeypatch, server.url)
        deliver_outbox(patient=True)
    assert not files_in(OUTBOX)


def test_a_silent_server_is_waited_for_once_however_many_projects_use_it(connections, monkeypatch):
    use(monkeypatch, "http://127.0.0.1:8000")
    for project in "abc":
        post_sessions("http://127.0.0.1:8000", "one", project=project)
    deliver_outbox(patient=False)
    assert (connections.call_count, len(files_in(OUTBOX))) == (1, 3)
