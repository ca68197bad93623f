import pytest

from interverse_site.server import sender_address
from tests.support.server import Server


@pytest.mark.parametrize(
    ("header", "sender"),
    [
        ("::ffff:192.0.2.30", "192.0.2.30"),
        ("[::ffff:192.0.2.30]:4711", "192.0.2.30"),
        ("198.51.100.1, 192.0.2.30:4711", "192.0.2.30"),
        ("2001:DB8::1", "2001:db8::1"),
        ("unknown", ""),
    ],
)
def test_the_sender_is_the_address_that_the_proxy_added(header, sender):
    assert sender_address(header) == sender


def test_behind_a_dual_stack_proxy_one_senders_failures_do_not_count_against_another(sandbox):
    sandbox.env["INTERVERSE_URL"] = "https://reviews.example.invalid"
    with Server(sandbox) as server:

        def status_for(sender):
            headers = {"X-Forwarded-Proto": "https", "X-Forwarded-For": f"::ffff:{sender}"}
            return server.request("POST", "/api/v1/status", "{}", headers).status

        assert any(status_for("192.0.2.30") == 429 for _ in range(200))
        assert status_for("192.0.2.40") == 401
