import json
import smtplib
import socket
import sys
import time
from contextlib import chdir
from datetime import timedelta
from unittest import mock

import pytest
import requests
from django.core.management import call_command
from django.db import connection, transaction

from canaries.deciding.proposals import propose_agent
from canaries.evaluation import evaluate_all, evaluate_due, evaluate_project
from canaries.models import Canary, Notification, Proposal
from canaries.notify.notifications import FIRST_RETRY, GIVE_UP_AFTER, LONGEST_RETRY, send_notifications
from evidence.ingest.corrections import correction_record
from hooks.api.operations import LocalBackend
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records
from tests.support.listener import Listener

SEND_MAIL = "django.core.mail.backends.locmem.EmailBackend.send_messages"
MARKUP = "<!channel> @everyone <https://example.invalid|here> <img src=x> & *bold*"


@pytest.fixture(autouse=True)
def _mail(settings):
    settings.INTERVERSE_URL = "https://reviews.example.invalid"
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.invalid"]


@pytest.fixture
def webhook(settings):
    with Listener() as listener:
        settings.INTERVERSE_NOTIFY_URLS = [listener.url.replace("http", "json") + "/s3cret"]
        yield listener


@pytest.fixture
def canary(history):
    """One more session decides it."""
    settings = history.root / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"canary_judge": "threshold", "canary_window_uses": 1, "canary_min_baseline": 1}')
    history.session({"fd-safety": [1], "fd-style": [3]})
    return history.exclude("fd-style")


def propose(history, reason="Noisy", agent="fd-style"):
    return propose_agent(history.project, agent, "North", reason, confirmed=True)


def poor_session(clock):
    clock.shift(3600)
    return [*run_records("poor", "fd-safety", at=time.time() - 60), session_record("poor", time.time(), "ended")]


def test_an_alert_is_stored_then_sent_once_to_each_destination_with_its_link(history, canary, webhook, mailoutbox):
    history.session({"fd-safety": [1]})
    assert (Notification.objects.count(), mailoutbox, webhook.heard) == (2, [], [])
    for _ in range(3):
        evaluate_all()
        send_notifications()
        history.clock.shift(LONGEST_RETRY)
    (mail,), (posted,) = mailoutbox, webhook.heard
    assert mail.to == ["team@example.invalid"]
    assert mail.subject == posted.json["title"] == "[Interverse] shop: canary for fd-style: alert"
    for body in (mail.body, posted.json["message"]):
        assert "finding_density" in body and f"https://reviews.example.invalid/canaries/{canary.pk}/" in body


def test_other_outcomes_and_proposals_are_announced_with_pages_that_exist(
    history, canary, mailoutbox, client, admin_user
):
    history.clock.shift(timedelta(days=15))
    for _ in range(5):
        history.clock.shift(timedelta(days=1))
        evaluate_due()
        history.session({"fd-slow": [3]}, [("fd-slow", "agent_wrong")])
    send_notifications()
    assert [mail.subject.partition(": ")[2] for mail in mailoutbox] == [
        "canary for fd-style: expired unused",
        "proposal to exclude fd-slow",
    ]
    client.force_login(admin_user, "django.contrib.auth.backends.ModelBackend")
    for mail in mailoutbox:
        assert client.get(mail.body.split()[-1].removeprefix("https://reviews.example.invalid")).status_code == 200


def test_a_change_that_is_rolled_back_announces_nothing(history, canary):
    with pytest.raises(RuntimeError), transaction.atomic():
        history.session({"fd-safety": [1]})
        assert Notification.objects.exists()
        raise RuntimeError
    assert not Notification.objects.exists()


def test_it_is_sent_outside_any_transaction_and_no_second_sender_repeats_it(history):
    def send(messages):
        in_transaction.append(connection.in_atomic_block)
        send_notifications()

    in_transaction = []
    propose(history)
    with mock.patch(SEND_MAIL, side_effect=send):
        send_notifications()
    assert in_transaction == [False]


def test_a_failing_destination_is_retried_with_back_off_and_holds_up_no_other(history, webhook, mailoutbox):
    webhook.answer = lambda _: (500, {}, {})
    propose(history)
    for wait, tries in ((0, 1), (FIRST_RETRY / 2, 1), (FIRST_RETRY / 2, 2), (FIRST_RETRY, 2), (FIRST_RETRY, 3)):
        history.clock.shift(wait)
        send_notifications()
        assert (len(webhook.heard), len(mailoutbox)) == (tries, 1)
    assert "refused the message" in Notification.objects.get(sent_at=None).last_error
    webhook.answer = lambda _: (200, {}, {})
    for _ in range(2):
        history.clock.shift(LONGEST_RETRY)
        send_notifications()
    assert (len(webhook.heard), Notification.objects.filter(sent_at=None).count()) == (4, 0)


def test_a_sender_that_dies_leaves_the_message_to_the_next(history, mailoutbox):
    propose(history)
    with mock.patch(SEND_MAIL, side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        send_notifications()
    history.clock.shift(FIRST_RETRY)
    send_notifications()
    assert len(mailoutbox) == 1


def test_it_gives_up_after_a_week_and_keeps_the_reason(history):
    propose(history)
    with mock.patch(SEND_MAIL, side_effect=smtplib.SMTPException("550 No such user")) as send:
        for _ in range(3):
            send_notifications()
            history.clock.shift(GIVE_UP_AFTER)
    assert send.call_count == 2 and "550 No such user" in Notification.objects.get().last_error


@pytest.mark.parametrize("url", ["s3cret-webhook-path", "unheard-of://s3cret"])
def test_a_url_that_cannot_be_used_is_reported_without_its_secret(history, settings, user_home, url):
    settings.INTERVERSE_NOTIFY_URLS = [url]
    propose(history)
    send_notifications()
    assert "does not understand" in Notification.objects.get(sent_at=None).last_error
    assert "s3cret" not in str(list(Notification.objects.values())) + (user_home / ".interverse/hooks.log").read_text()


def test_without_apprise_mail_still_goes_and_the_remedy_is_named(history, webhook, mailoutbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    propose(history)
    send_notifications()
    assert len(mailoutbox) == 1 and "`notify` extra" in Notification.objects.get(sent_at=None).last_error


def test_a_command_sends_what_it_has_to_announce(history, mailoutbox):
    with chdir(history.root):
        call_command("override", "propose", "fd-style", "--yes")
    assert len(mailoutbox) == 1


def test_an_import_announces_nothing_though_the_server_evaluates_between_its_batches(history, canary):
    backend, records = LocalBackend(history.project.key), poor_session(history.clock)
    for day in range(1, 6):
        at = time.time() - day * 86400
        records += run_records(f"old-{day}", "fd-slow", [3], at=at)
        records.append(correction_record("fd-slow", "agent_wrong", "", at + 60) | {"session": f"old-{day}"})
    backend.send(records, source="import", more=True)
    backend.catch_up()
    backend.send([], source="import")
    evaluate_project(history.project)
    assert (Canary.objects.get().status, Proposal.objects.count(), Notification.objects.count()) == ("alert", 1, 0)


def test_a_backlog_is_judged_when_it_is_whole_or_its_sender_has_gone(history, canary, mailoutbox):
    backend = LocalBackend(history.project.key)
    backend.send(poor_session(history.clock), source="hooks", more=True)
    backend.catch_up()
    assert Canary.objects.get().status == "active"
    history.clock.shift(60)
    backend.catch_up()
    assert (Canary.objects.get().status, len(mailoutbox)) == ("alert", 1)


def test_names_cannot_add_mail_headers_and_mail_is_plain_text(history, mailoutbox):
    history.project.name = "shop\r\nBcc: spy@example.invalid"
    history.project.save()
    propose(history, MARKUP)
    send_notifications()
    message = mailoutbox[0].message()
    assert message["Bcc"] is None and mailoutbox[0].recipients() == ["team@example.invalid"]
    assert message.get_content_type() == "text/plain" and MARKUP in mailoutbox[0].body


@pytest.mark.parametrize(
    "url", ["slack://T0000000A/B0000000B/Cccccccccccccccccccccccc", "tgram://123456789:aaaaaaaaaaaaaaaaaaaaaaaa/42"]
)
def test_markup_stays_text_in_slack_and_in_html(history, settings, monkeypatch, url):
    """The request is caught before it leaves, and no connection could be made."""
    reply = requests.Response()
    reply.status_code, reply._content = 200, b"ok"
    for name in ("getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, mock.Mock(side_effect=AssertionError))
    settings.INTERVERSE_NOTIFY_URLS = [url]
    propose(history, MARKUP, agent="<b>@here")
    with mock.patch("requests.Session.send", return_value=reply) as send:
        send_notifications()
    sent = json.dumps(json.loads(send.call_args.args[0].body), ensure_ascii=False)
    assert "&lt;img" in sent and "/proposals/" in sent
    assert not any(live in sent for live in ("<!", "<https", "<img", "<b>@", "@everyone", "@here"))
