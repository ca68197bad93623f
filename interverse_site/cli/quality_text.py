"""The quality report and the one-page report in words. The console uses the same cells and sentences."""

from collections.abc import Iterator, Sequence

from canaries.kinds import KINDS
from evidence.advice import CHANGES, Action
from evidence.costs import LIST_PRICE_NOTE, dollars
from evidence.quality import SPLITS
from evidence.wire.fields import Record
from interverse_site.cli.lists import finding_cells, place_of, short_count, some_names, table_of
from interverse_site.cli.pages import UNKNOWN, Block, Heading, Item
from signals.base.home import command_line
from signals.base.text import counted, printable

PAGE_WIDTH, NAME_WIDTH = 100, 38
ALWAYS_SHOWN = 3  # reviewers, however little is known of them
REVIEWERS_ON_A_PAGE, FINDINGS_ON_A_PAGE = 4, 3
_LEGEND = (
    "A share fixed is of settled findings whose fates were read, stated or marked. Only it: faults that no peer in "
    f"the review found. A dash is unknown. {LIST_PRICE_NOTE}"
)


def quality_page(report: Record, *, is_of_one_project: bool = False) -> Iterator[Block]:
    if not report["agents"]:
        yield from (*_nothing_yet(is_of_one_project), *_other_runs(report))
        return
    projects: dict[tuple[str, str], list[Record]] = {}
    for agent in report["agents"]:
        projects.setdefault((agent["project"] or "all projects", agent["project_key"]), []).append(agent)
    for (name, key), agents in sorted(projects.items()):
        shown, folded = fold(agents)
        yield Heading(f"Reviewers in {name} ({key})" if key else f"Reviewers in {name}")
        yield list(map(_cells, shown))
        if folded:
            yield folded_sentence(folded)
        yield from ("", *_advice(agents))
    if "not_counted" in report:
        yield from (cost_sentence(report["totals"]), fixed_sentence(report["totals"]), *_other_runs(report))
        yield from not_counted_sentences(report["not_counted"])
    yield _LEGEND
    if report["proposals"]:
        yield f"To see what each proposal saves and loses: {command_line('override', 'propose')}"
    if findings := report.get("findings"):
        yield from ("", table_of(findings, finding_cells))


def report_page(report: Record, *, is_of_one_project: bool = False) -> Iterator[Block]:
    """It fits one screen."""
    if not report["runs"]:
        yield from _nothing_yet(is_of_one_project, report["days"])
        return
    agents = report["agents"]
    names, reviewers = {agent["project"] for agent in agents}, {agent["agent"].lower() for agent in agents}
    place = counted(len(names), "project") if len(names) > 1 else min(names)
    extent = f"{counted(report['reviews'], 'review')} by {counted(len(reviewers), 'reviewer')}"
    yield Heading(f"{place}: {extent} since {report['since']}")
    yield from (cost_sentence(report), fixed_sentence(report), "")
    header = "Busiest reviewers" if len(agents) > REVIEWERS_ON_A_PAGE else "Reviewer"
    yield [{header: _short_name(agent, len(names) > 1)} | _leading(agent) for agent in busiest(agents)]
    yield from ("", unresolved_sentence(report))
    for row in one_of_each_fault(report["unresolved"])[:FINDINGS_ON_A_PAGE]:
        yield _finding_item(row, printable(row["project"], 16) if len(names) > 1 else row["fate"])
    if later := report["caught_later"]:
        count = counted(report["caught_later_count"], "fixed finding")
        yield f"Caught later: {count} that a local review had missed. `findings --caught-later`"
        yield from (_finding_item(row, f"after review {row['missed_by']}") for row in one_of_each_fault(later)[:2])
    yield from ("", advice_sentence(report))
    if (advice := report["advice"]) and advice["proposal"]:
        yield f"To make it: {command_line('override', 'approve', advice['agent'], '--project', advice['project_key'])}"
    yield from not_counted_sentences(report["not_counted"])


def busiest(agents: Sequence[Record], most: int = REVIEWERS_ON_A_PAGE) -> list[Record]:
    """In the order in which they are given."""
    chosen = sorted(agents, key=lambda agent: -agent["runs"])[:most]
    return [agent for agent in agents if agent in chosen]


def fold(agents: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Those that get a row, and those that share a line because next to nothing is known of them."""
    always = busiest(agents, ALWAYS_SHOWN)
    shown: list[Record] = []
    folded: list[Record] = []
    for agent in agents:
        stands_out = agent in always or agent["override"] or agent["proposal"] or agent["advice"] in CHANGES
        is_split = any(name in agent for name in SPLITS)
        (folded if agent["has_little_evidence"] and not stands_out and not is_split else shown).append(agent)
    return (shown, folded) if len(folded) > 1 else (list(agents), [])


def folded_sentence(folded: Sequence[Record]) -> str:
    names = some_names([agent["agent"] for agent in folded], 5)
    runs = sum(agent["runs"] for agent in folded)
    return f"{len(folded):,} more have too few runs to rank, {runs:,} in all: {names}."


def fixes_per_run(row: Record) -> str:
    if not row["fixed_is_floor"]:
        return UNKNOWN if row["fixes_per_run"] is None else f"{row['fixes_per_run']:.1f}"
    tenths = int(10 * (row["fixes_per_run"] or 0))
    return f"at least {tenths / 10}" if tenths else UNKNOWN


def share_fixed(row: Record) -> str:
    if row["fix_rate"] is not None:
        return f"{row['fix_rate']:.0%} ({100 * row['fix_rate_low']:.0f}-{row['fix_rate_high']:.0%})"
    return _floor(row, f"{row['fixed']:,} of {row['findings']:,}") if row["findings"] else UNKNOWN


def cost_per_fix(row: Record) -> str:
    if row["cost_per_fix"] is None:
        is_wasted = row["cost_usd"] and row["fixed"] == 0 and not row["fixed_is_floor"] and not row["open"]
        return "none fixed" if is_wasted else UNKNOWN
    return ("at most " if row["fixed_is_floor"] else "") + dollars(row["cost_per_fix"])


def cost_sentence(totals: Record) -> str:
    runs, unpriced = totals["runs"], totals["unpriced_runs"]
    if totals["cost_usd"] is None:
        said = f"Cost: not known, for want of tokens or prices in {counted(runs, 'run')}."
    else:
        priced = f"the {runs - unpriced:,} of {runs:,} runs with a known price" if unpriced else counted(runs, "run")
        per_fix = f", or {cost_per_fix(totals)} per fix" if totals["cost_per_fix"] else ""
        said = f"Cost: {dollars(totals['cost_usd'])} at list prices for {priced}{per_fix}."
    return f"{said} Reading has cost {dollars(totals['reading_cost_usd'])}." if totals["reading_cost_usd"] else said


def fixed_sentence(totals: Record) -> str:
    if not totals["findings"]:
        return "Fixed: no finding was made." if totals["findings"] == 0 else "Fixed: no report could be read."
    said = f"Fixed: {_floor(totals, format(totals['fixed'], ','))} of {counted(totals['findings'], 'finding')}"
    if totals["fix_rate"] is None:
        return f"{said}. There is no fix rate until reviews are read or findings are marked."
    if totals["fixed_is_floor"]:
        return f"{said}, and {share_fixed(totals)} of the {totals['settled']:,} settled in read or marked runs."
    others = f"{totals['dismissed']:,} dismissed, {totals['left']:,} left, {totals['open']:,} open"
    return f"{said} ({others}): {share_fixed(totals)} of the settled."


def unresolved_sentence(report: Record) -> str:
    count, left = report["unresolved_count"], report["unresolved_left"]
    if not count:
        return "Serious and unresolved: none that is known."
    kinds = f"{left:,} left, {count - left:,} unknown" if left else "fates unknown"
    return f"Serious and unresolved: {count:,} ({kinds}). `findings --severity P0,P1 --fate left,open`"


def advice_sentence(report: Record) -> str:
    if advice := report["advice"]:
        where = f" in {advice['project']}" if len(report["projects"]) > 1 else ""
        return f"The change most worth making: {advice['order']}{where}. {advice['reason']} {advice['saves'] or ''}"
    early, reviewers = sum(row["advice"] == Action.TOO_FEW_RUNS for row in report["agents"]), len(report["agents"])
    if early == reviewers:
        return "There is too little to go on for a change: no reviewer has enough settled findings."
    return "No change is worth making." + (f" For {early} of {reviewers} reviewers it is too early." if early else "")


def not_counted_sentences(not_counted: Record) -> list[str]:
    lines = []
    if unread := not_counted["unread_reviews"]:
        cost = dollars(not_counted["cost_to_read_usd"])
        lines.append(f"Not read by a model: {counted(unread, 'review')}. `read` would do so for about {cost}.")
    lost = []
    if unreadable := not_counted["unreadable_runs"]:
        lost.append(f"{counted(unreadable, 'report')} that could not be read")
    if unfinished := not_counted["unfinished_runs"]:
        lost.append(f"{counted(unfinished, 'run')} that did not finish")
    if lost:
        lines.append(f"Not counted: the findings of {' and of '.join(lost)}.")
    return [*lines, f"Not seen: {', and '.join(not_counted['not_seen'])}."]


def _floor(row: Record, figure: str) -> str:
    return f"at least {figure}" if row["fixed_is_floor"] else figure


def _nothing_yet(is_of_one_project: bool, days: int | None = None) -> Iterator[str]:
    when = f"in the last {counted(days, 'day')}" if days else "yet"
    yield f"No review is recorded {when}. To bring in past sessions: {command_line('import_transcripts')}"
    if is_of_one_project:
        yield "`--all` looks in every project."


def _leading(agent: Record) -> Record:
    fixes = {"Fixes per run": fixes_per_run(agent), "Fixed (95%)": share_fixed(agent)}
    return {"Runs": agent["runs"], **fixes, "Cost per fix": cost_per_fix(agent)}


def _cells(agent: Record) -> Record:
    return {
        "Reviewer": _name(agent),
        **{name.replace("_", " ").capitalize(): agent[name] or UNKNOWN for name in SPLITS if name in agent},
        **_leading(agent),
        "Cost": dollars(agent["cost_usd"], f"{short_count(agent['tokens'])} tokens" if agent["tokens"] else UNKNOWN),
        "P0/P1/P2/P3": _severities(agent),
        "Only it": _only_it(agent),
        "Score (95%)": _score(agent),
        "Advice": UNKNOWN if agent["excluded"] else Action(agent["advice"]).label,
    }


def _name(agent: Record) -> str:
    if agent["override"]:
        return f"{agent['agent']} ({'excluded' if agent['excluded'] else KINDS[agent['override']].noun})"
    return f"{agent['agent']} (proposed)" if agent["proposal"] else str(agent["agent"])


def _short_name(agent: Record, with_project: bool) -> str:
    """A name's end tells most."""
    name, where = _name(agent), f" in {printable(agent['project'], 12)}" if with_project else ""
    room = NAME_WIDTH - len(where)
    return (name if len(name) <= room else f"…{name[1 - room :]}") + where


def _only_it(agent: Record) -> str:
    if agent["unique_findings"] is None:
        return UNKNOWN
    among = f" in {counted(agent['peered_runs'], 'run')}" if agent["peered_runs"] < agent["readable"] else ""
    return f"{agent['unique_findings']:,}{among}"


def _severities(agent: Record) -> str:
    if agent["findings"] is None:
        return UNKNOWN
    ranks = "/".join(str(agent[f"p{rank}"]) for rank in range(4))
    return f"{ranks} +{agent['unranked']}" if agent["unranked"] else ranks


def _score(agent: Record) -> str:
    if agent["score"] is None:
        return UNKNOWN
    score = f"{agent['score']:.2f} ({agent['score_low']:.2f}-{agent['score_high']:.2f})"
    return f"{score} {agent['trend']}" if agent["trend"] in ("rising", "falling") else score


def _advice(agents: Sequence[Record]) -> list[str]:
    """The reason for each change that is advised and not made; for a lone reviewer, whatever the advice is."""
    is_alone = len({agent["agent"] for agent in agents}) == 1
    lines = {}
    for agent in agents:
        if is_alone or (agent["advice"] in CHANGES and not agent["excluded"]):
            label = Action(agent["advice"]).label.lower()
            lines[agent["agent"]] = f"Advice for {agent['agent']}: {label}. {agent['advice_reason']}"
    return [*lines.values(), ""] if lines else []


def _other_runs(report: Record) -> list[str]:
    others = report["other_runs"]
    if not others or not others["runs"]:
        return []
    cost = dollars(others["cost_usd"], "an unknown amount")
    at_least = "at least " if others["cost_usd"] and others["unpriced_runs"] else ""
    return [f"{counted(others['runs'], 'other run')}, such as checks and implementers, cost {at_least}{cost}."]


def one_of_each_fault(findings: Sequence[Record]) -> list[Record]:
    faults: dict[tuple[int, int], Record] = {}
    for row in findings:
        faults.setdefault((row["review"], row["fault"]), row)
    return list(faults.values())


def _finding_item(row: Record, note: str) -> Item:
    place = printable(place_of(row["file"].rpartition("/")[2], row["line"]), 30)
    facts = f"({', '.join(filter(None, [place, row['ts'][:10], note]))})"
    start = f"{row['id']} {row['severity']}"
    title = printable(row["title"], PAGE_WIDTH - len(start) - len(facts) - 6)
    return Item(f"{start} {title} {facts}", row["url"] or "")
