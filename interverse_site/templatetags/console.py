"""Times, numbers, bars and commands, as every page shows them."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import unquote

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.dateparse import parse_datetime
from django.utils.html import conditional_escape, format_html
from django.utils.http import urlencode
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from canaries.admin.feedback import ENTERED
from canaries.judge import MetricChange
from canaries.judge.figures import figure
from canaries.kinds import EXCLUDE
from canaries.models import Decision
from canaries.watch.outcome import outcome_sentence
from evidence.advice import Action
from evidence.costs import LIST_PRICE_NOTE, dollars
from evidence.models import Fate
from evidence.wire.fields import Record
from interverse_site.cli import quality_text
from interverse_site.cli.lists import short_count
from interverse_site.cli.pages import UNKNOWN as UNKNOWN_IN_A_TERMINAL
from interverse_site.console.query import Switch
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
BARS = {
    "severity": {"p0": "P0", "p1": "P1", "p2": "P2", "p3": "P3", "unranked": "unranked"},
    "fate": dict(Fate.choices),
}
# As in Markdown, two backticks can enclose one.
CODE_SPAN = re.compile(r"(?<!`)(``?)(?!`)(.+?)(?<!`)\1(?!`)")

register = template.Library()
register.filter(counted)
register.filter(outcome_sentence)
register.filter(parse_datetime)
# The commands' own words, so that a page and a terminal agree.
for name in ("fixed_sentence", "folded_sentence", "advice_sentence", "not_counted_sentences", "one_of_each_fault"):
    register.filter(getattr(quality_text, name))


def figure_filter(name: str, words: Callable[[Any], str]) -> Callable[[Any], str]:
    """Registers a filter that words a figure as the commands do, with a page's dash where it is unknown."""

    @register.filter(name)
    def worded(value: Any) -> str:
        return UNKNOWN if value is None or (text := words(value)) == UNKNOWN_IN_A_TERMINAL else text

    return worded


percent = figure_filter("percent", "{:.0%}".format)
plain_figure = figure_filter("figure", figure)
figure_filter("short", short_count)
figure_filter("dollars", dollars)
for name in ("fixes_per_run", "share_fixed", "cost_per_fix"):  # these take a row of the quality report
    figure_filter(name, getattr(quality_text, name))


@register.simple_tag
def is_demo() -> bool:
    """A tag and not a context processor, since the error page is rendered without a request."""
    return bool(settings.INTERVERSE_DEMO)


@register.simple_tag
def command(*arguments: str) -> str:
    return format_html('<code class="command">{}</code>', command_line(*arguments))


@register.simple_tag
def price_note() -> str:
    return LIST_PRICE_NOTE


@register.simple_tag(takes_context=True)
def entered(context: template.RequestContext, action: str) -> dict[str, str]:
    """What was in the form with this address when it was sent back. It is shown once."""
    session = context.request.session
    return session.pop(ENTERED)[1] if session.get(ENTERED, [""])[0] == unquote(action) else {}


@register.inclusion_tag("console/parts/switch.html", takes_context=True)
def switch(context: template.RequestContext, switch: Switch[Any], anchor: str = "") -> Record:
    """Each link keeps the rest of the query, and goes back to the first page."""
    query = context.request.GET.dict()
    query.pop("page", None)
    links = [(key, label, urlencode(query | {switch.name: key})) for key, (label, _) in switch.choices.items()]
    return {"switch": switch, "links": links, "anchor": anchor}


@register.inclusion_tag("console/parts/score.html")
def score_bar(row: Record) -> Record:
    low, high = row["score_low"], row["score_high"]
    return {"x": f"{low:.1%}", "width": f"{high - low:.1%}", "value": f"{row['score']:.1%}"}


@register.filter
def bar(counts: Record, by: str) -> list[Record]:
    """The parts of a bar of findings by severity or by fate, with their positions in percent."""
    present = {rank: counts[rank] for rank in BARS[by] if counts[rank]}
    total, start, parts = sum(present.values()), 0, []
    for rank, count in present.items():
        place = {"x": f"{start / total:.1%}", "width": f"{count / total:.1%}"}
        parts.append(place | {"rank": rank, "label": BARS[by][rank], "findings": count})
        start += count
    return parts


@register.filter
def cost_per_run(row: Record) -> float | None:
    return None if row["cost_usd"] is None else row["cost_usd"] / (row["runs"] - row["unpriced_runs"])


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
def amount(value: float | None, metric: MetricChange) -> str:
    return percent(value) if metric.is_share else plain_figure(value)


@register.filter
def magnitude(amount: float | None) -> float | None:
    return None if amount is None else abs(amount)


@register.filter
def signed(change_pct: float) -> str:
    return f"{round(change_pct):+,d}%"


@register.filter
def decision_label(decision: Decision) -> str:
    override = decision.modification
    if decision.action == "applied" and override and override.kind != EXCLUDE.name:
        return override.words.done
    return ACTION_LABELS.get(decision.action, decision.action.capitalize())


@register.filter
def advice_label(action: str) -> str:
    return Action(action).label


@register.filter
def item(mapping: Mapping[object, object] | None, key: object) -> object:
    return mapping.get(key) if mapping else None


@register.filter
def with_code(message: object) -> str:
    """What stands in backticks is code. All else is plain text, whatever markup it resembles."""
    text = conditional_escape(message if isinstance(message, str) else str(message))
    return mark_safe(CODE_SPAN.sub(lambda span: f"<code>{span[2].strip()}</code>", text))


@register.filter
def breakable(name: str) -> str:
    """A narrow column may break it after a colon."""
    return mark_safe(conditional_escape(name).replace(":", ":<wbr>"))


@register.filter
def short_id(session_id: str) -> str:
    """The client's ids are UUIDs, which their first group tells apart."""
    return session_id[:8] if len(session_id) == 36 and session_id.count("-") == 4 else session_id


def _day(at: datetime) -> str:
    return format_date(at, "j M" if at.year == timezone.now().year else "j M Y")


def _time(at: datetime, text: str) -> str:
    return format_html('<time datetime="{}" title="{} UTC">{}</time>', at.isoformat(), f"{at:%Y-%m-%d %H:%M}", text)
