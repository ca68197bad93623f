"""What an override would have saved and lost, had it been in force lately."""

from collections import Counter

from canaries.kinds import EXCLUDE, MODEL
from canaries.models import PROPOSAL_DAYS
from evidence.costs import dollars, prices_for
from evidence.costs.prices import listed_models
from evidence.costs.rates import newest_of
from evidence.models import Project, SpendDay
from evidence.quality import AgentQuality, agent_quality, period_start
from evidence.wire.fields import Record
from signals.base.text import counted

PERIOD = f"Over the last {PROPOSAL_DAYS} days"
WATCHED = "The canary compares its findings with its peers'."
# A figure that is not known, or does not apply to the kind, stays None.
FIGURES = ("tokens_saved", "dollars_saved", "serious_lost", "findings_lost")


def override_preview(project: Project, agent: str, kind: str = EXCLUDE.name, change: Record | None = None) -> Record:
    found = agent_quality([project], PROPOSAL_DAYS, agent)
    return preview_from(project, found[0] if found else None, kind, change or {})


def preview_from(project: Project, quality: AgentQuality | None, kind: str, change: Record) -> Record:
    preview: Record = {"runs": quality.totals["runs"] if quality else 0, **dict.fromkeys(FIGURES)}
    if not quality or not preview["runs"]:
        saves = f"It has reviewed nothing in the last {PROPOSAL_DAYS} days, so the saving is not known."
        return preview | {"saves": saves, "loses": "What would be lost is not known either."}
    if kind == EXCLUDE.name:
        return preview | _of_exclusion(quality)
    if kind == MODEL.name:
        return preview | _of_model_change(project, quality, change["model"])
    return preview | _of_guidance(quality.totals, change)


def _of_exclusion(quality: AgentQuality) -> Record:
    totals, tokens, cost = quality.totals, quality.tokens, quality.cost_usd
    runs = counted(totals["runs"], "run")
    if tokens is None:
        saved = f"{runs}, whose tokens are not known"
    elif cost is None:
        at_least = "at least " if totals["costed_runs"] < totals["runs"] else ""
        saved = f"{at_least}{tokens:,} tokens in {runs}, whose price is not known"
    else:
        at_least = "at least " if quality.unpriced_runs else ""
        saved = f"{at_least}{dollars(cost)} and {tokens:,} tokens in {runs}"
    preview: Record = {"saves": f"{PERIOD} it would have saved {saved}.", "loses": _lost(totals)}
    preview["tokens_saved"], preview["dollars_saved"] = tokens, cost
    if totals["readable"]:
        preview["findings_lost"], preview["serious_lost"] = totals["lost"], totals["lost_serious"]
    return preview


def _lost(totals: Counter[str]) -> str:
    if not totals["readable"]:
        return "What it would have lost is not known: none of the reviewer's reports could be read."
    if totals["lost"]:
        lost = f"{counted(totals['lost'], 'finding')} that only it made, {totals['lost_serious']:,} of them serious"
        sentence = f"It would have lost {lost}. Each was useful, or is serious and still open."
    else:
        sentence = "No finding that only it made is known to be useful, or serious and still open."
    if unread := totals["unread"]:
        sentence += f" It may have lost more: {unread:,} of its {counted(totals['runs'], 'report')} went unread."
    return sentence


def _of_model_change(project: Project, quality: AgentQuality, family: str) -> Record:
    loses = f"Its findings may get worse on another model. {WATCHED}"
    model, cost = _model_meant(project, family), quality.cost_usd
    then = prices_for(project).cost(quality.spend.usage, instead=model)
    if cost is None or then is None:
        return {"saves": "What it would have saved is not known, for want of tokens or of a price.", "loses": loses}
    verb = "saved" if then <= cost else "added"
    compared = f"the same tokens cost {dollars(then)} on {model}, against {dollars(cost)}"
    saves = f"{PERIOD} it would have {verb} about {dollars(abs(cost - then))}: {compared}."
    return {"saves": saves, "loses": loses, "dollars_saved": round(cost - then, 8)}


def _model_meant(project: Project, family: str) -> str:
    """The client turns a family into the newest model that it knows, so one that it has used lately comes first."""
    lately = SpendDay.objects.filter(project=project, day__gte=period_start(PROPOSAL_DAYS).date())
    used = lately.values_list("billed_model", flat=True).distinct()
    return newest_of(family, used) or newest_of(family, listed_models())


def _of_guidance(totals: Counter[str], change: Record) -> Record:
    facts = []
    if change.get("text") or not change.get("findings_index"):  # a page shows it before any text is typed
        dismissed = f"{totals['rated_dismissed']:,} of its {counted(totals['rated_findings'], 'finding')}"
        unknown = "none of its findings was read, so it is not known how many"
        facts.append(f"{dismissed if totals['rated_findings'] else unknown} had to be dismissed")
    if change.get("findings_index"):
        unread = totals["runs"] - totals["unfinished"] - totals["readable"]
        facts.append(f"{max(unread, 0):,} of its {counted(totals['runs'], 'report')} could not be read")
    saves = f"It saves attention, not money. {PERIOD} {' and '.join(facts)}."
    return {"saves": saves, "loses": f"It may hold back useful findings too. {WATCHED}"}
