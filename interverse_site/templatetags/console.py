"""Times, numbers and commands, as every page shows them."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.html import format_html, format_html_join
from django.utils.timesince import timesince

from canaries.judge.figures import figure as judge_figure
from canaries.watch.outcome import outcome_sentence
from hooks.cli.quality_text import short_count
from signals.base.home import command_line
from signals.base.text import counted

UNKNOWN = "–"
ACTION_LABELS = {
    "alert": "Alert raised",
    "applied": "Excluded",
    "approved": "Proposal approved",
    "expired_unused": "Closed as unused",
    "inconclusive": "Closed as inconclusive",
}

register = template.Library()
register.filter(counted)
register.filter(outcome_sentence)


@register.simple_tag
def is_demo() -> bool:
    """A tag and not a context processor, since the error page is rendered without a request."""
    return bool(settings.INTERVERSE_DEMO)


@register.simple_tag
def command(*arguments: str) -> str:
    return format_html('<code class="command">{}</code>', command_line(*arguments))


@register.filter
def ago(at: datetime) -> str:
    is_now = timezone.now() - at < timedelta(minutes=1)
    return _time(at, "just now" if is_now else f"{timesince(at, depth=1)} ago")


@register.filter
def day(at: datetime) -> str:
    return _time(at, _day(at))


@register.filter
def moment(at: datetime) -> str:
    return _time(at, f"{_day(at)}, {at:%H:%M}")


@register.filter
def figure(value: float | None) -> str:
    return UNKNOWN if value is None else judge_figure(value)


@register.filter
def short(count: int | None) -> str:
    return UNKNOWN if count is None else short_count(count)


@register.filter
def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"


@register.filter
def signed(change_pct: float) -> str:
    return f"{round(change_pct):+,d}%"


@register.filter
def minutes(span: timedelta) -> str:
    return counted(span // timedelta(minutes=1), "minute")


@register.filter
def action_label(action: str) -> str:
    return ACTION_LABELS.get(action, action.capitalize())


@register.filter
def label_of(choices: Iterable[tuple[str, str]], value: str) -> str:
    return dict(choices).get(value, value)


@register.filter
def with_code(message: object) -> str:
    """Messages are written for a terminal, with commands in backticks."""
    parts = enumerate(str(message).split("`"))
    return format_html_join("", "{}", ((format_html("<code>{}</code>", text) if n % 2 else text,) for n, text in parts))


@register.filter
def short_id(session_id: str) -> str:
    """The client's ids are UUIDs, which their first group tells apart."""
    return session_id[:8] if len(session_id) == 36 and session_id.count("-") == 4 else session_id


def _day(at: datetime) -> str:
    return format_date(at, "j M" if at.year == timezone.now().year else "j M Y")


def _time(at: datetime, text: str) -> str:
    return format_html('<time datetime="{}" title="{} UTC">{}</time>', at.isoformat(), f"{at:%Y-%m-%d %H:%M}", text)
