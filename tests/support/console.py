"""Uses the console as a person does: reads a page's words and presses its buttons."""

import time
import uuid
from dataclasses import dataclass, field
from html.parser import HTMLParser

from django.contrib.auth.models import Group, User
from django.test import Client
from django.urls import reverse

from canaries.models import Proposal
from evidence.models import Finding, Review
from evidence.wire.records import TOKEN_KINDS
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records

PASSWORD = "a long enough phrase"
PRICED_MODEL = "claude-sonnet-4-5"  # a run of `store_review` costs $1.50 on it


def member(name, *groups):
    """A signed-in user whose "staff" box nobody ticked. Forms must carry their CSRF token."""
    user = User.objects.create_user(name, password=PASSWORD)
    user.groups.set([Group.objects.get(name=group) for group in groups])
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    return client


def visit(client, name, *arguments, **query):
    response = client.get(reverse(name, args=arguments, query=query))
    assert response.status_code == 200
    return Page(client, response)


@dataclass
class Form:
    action: str
    hidden: dict = field(default_factory=dict)
    buttons: dict = field(default_factory=dict)


class Page(HTMLParser):
    """`text` is what a reader sees, `tags` each element's name and attributes, and `links` each link by its text."""

    def __init__(self, client, response):
        super().__init__()
        self.client, self.response, self.context = client, response, response.context
        self.tags, self.forms, self.links, self._words, self._start = [], [], {}, [], None
        self.feed(response.text)
        self.text = self._text_from(0)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.tags.append((tag, attributes))
        if tag == "form":
            self.forms.append(Form(attributes.get("action")))
        elif tag == "input" and attributes.get("type") == "hidden":
            self.forms[-1].hidden[attributes["name"]] = attributes.get("value")
        elif tag in ("a", "button"):
            self._start = len(self._words), attributes

    def handle_endtag(self, tag):
        if tag == "a":
            self.links.setdefault(self._text_from(self._start[0]), self._start[1]["href"])
        elif tag == "button" and (button := self._start[1]).get("type") == "submit":
            sends = {button["name"]: button["value"]} if "name" in button else {}
            self.forms[-1].buttons[self._text_from(self._start[0])] = sends

    def handle_data(self, data):
        self._words.append(data)

    def _text_from(self, start):
        return " ".join("".join(self._words[start:]).split())

    @property
    def buttons(self):
        return {label for form in self.forms for label in form.buttons} - {"Log out", "Show"}

    def press(self, label, **fields):
        """The first button with that label. Returns the page that it leads to."""
        form = next(form for form in self.forms if label in form.buttons)
        return Page(self.client, self.client.post(form.action, form.hidden | form.buttons[label] | fields, follow=True))

    def follow(self, text):
        link = self.links[text].partition("#")[0]
        here = self.response.wsgi_request.path if link.startswith("?") else ""
        return Page(self.client, self.client.get(here + link))


def raise_alert(history, agent="fd-style"):
    """Excludes the agent that made most of the serious findings, and reviews until its canary alerts."""
    with history.at_once():
        for _ in range(16):
            history.session({agent: [0, 1, 1, 1], "fd-peer": [None]})
    canary = history.exclude(agent)
    for _ in range(canary.window_uses):
        history.session({"fd-peer": [None]})
        canary.refresh_from_db()
        if canary.is_open_alert:
            return canary
    raise AssertionError(canary.verdict_reason)


def raise_proposal(history, agent="fd-noisy"):
    with history.at_once():
        for _ in range(5):
            history.clock.shift(8 * 3600)
            history.session({agent: [3], "fd-peer": [2]}, [(agent, "agent_wrong")])
    return Proposal.objects.get(project=history.project, name=agent, status="open")


def every_page(canary, proposal):
    """The address of each page of the console."""
    project, latest = canary.project_id, Finding.objects.filter(agent=proposal.agent).latest("id")
    return [
        *map(reverse, ("dashboard", "canaries", "agents", "agents_csv", "reviews", "findings", "signals")),
        reverse("canary", args=[canary.pk]),
        reverse("proposal", args=[proposal.pk]),
        reverse("agent", args=[project, canary.modification.agent]),
        reverse("agent", args=[project, proposal.agent]),
        reverse("review", args=[latest.run.review_id]),
        *(reverse("agent", args=[project, proposal.agent], query={"kind": kind}) for kind in ("model", "guidance")),
        reverse("review", args=[project, latest.run.session_id]),
    ]


def finding(title, severity=1, **fields):
    return {"severity": severity, "title": title} | fields


def store_review(history, reports, *, session=None, fates=(), model=PRICED_MODEL, source="local", **run_fields):
    """An hour later, one review. `reports` gives each reviewer's findings, and `fates` a fate and basis by title.

    After the basis may come the fate's evidence.
    """
    history.clock.shift(3600)
    session, now = session or f"session-{uuid.uuid4().hex}", time.time()
    records = [session_record(session, now - 120, "started", str(history.root)) | {"source": source}]
    for agent, findings in reports.items():
        usage = {model: dict.fromkeys(TOKEN_KINDS, 0) | {"output_tokens": 100_000}}
        fields = {"job": "review", "model": model, "usage": usage} | run_fields
        run, verdict = run_records(session, agent, [], at=now - 90, tokens=100_000, **fields)
        known = [
            {"position": place, "title": each["title"]} | dict(zip(("fate", "basis", "evidence"), seen, strict=False))
            for place, each in enumerate(findings or [])
            for title, seen in dict(fates).items()
            if title == each["title"]
        ]
        ids = {name: run[name] for name in ("session", "run_id", "tool_use_id")}
        records += [run] if findings is None else [run, verdict | {"findings": findings}]
        records += [{"kind": "fates", "at": now - 10, "findings": known} | ids] if known else []
    history.store([*records, session_record(session, now, "ended")])
    return Review.objects.order_by("id").last()
