"""A request, read into the words that tell its job and its role. On the fast path."""

BREAK = "|"
AND = "and"
MAX_DESCRIPTION = 300
# A prompt says who the agent is at its start. What follows is often a diff, whose words mean nothing here.
OPENING_LENGTH = 500
MAX_PROMPT = 6000
# How the text of a guidance override begins. It is no part of what the run was asked.
GUIDANCE_OPENINGS = ("Guidance from this project's team:", "End your report with a list of all your findings, one on")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


REVIEWERS = word_set("reviewer reviewers auditor critic finder hunter inspector")
REVIEWING = REVIEWERS | word_set("review reviews reviewing rereview audit auditing critique")
# These name a review only beside an aspect: "Bug scan", but not "Scan the logs".
LOOKING = word_set(
    "check checks checker scan scanner sweep hunt analysis analyze analyse analyzer analyst assess assessment evaluate "
    "evaluation inspect inspection examine pass verify verification validate validation expert specialist agent "
    "identification detection"
)
ANGLES = word_set("angle lens perspective persona dimension focus")

LINKS = word_set("of for on in against from to with as about after across via vs re per")
FILLER = word_set(
    "a an the this that my our all any only one two three code final first second third fourth last initial full quick "
    "deep shallow thorough fresh independent parallel senior expert specialist specialized staff principal strict "
    "careful focused comprehensive holistic overall general meticulous rigorous experienced skeptical run perform do "
    "conduct launch dispatch request retry redo rerun again round pass iteration wave batch cycle attempt task tasks "
    "phase step part chunk agent subagent teammate issue issues problem problems concern concerns risk risks gap gaps "
    "opportunities violations guidance compliance adherence conformance alignment potential obvious follow up post pre "
    "whole entire you are re act b c d e f g h"
)
SUBJECTS = word_set(
    "pr mr pull diff diffs change changes changed commit commits branch patch fix fixes implementation impl work file "
    "files feature story ticket new recent latest uncommitted staged codebase repo project merge document module"
)

# What a reviewer looks for, and the one name of each. Two words win over one.
_ASPECTS = (
    "reuse|duplication|quality|efficiency|altitude|correctness|safety|reliability|concurrency|consistency|"
    "completeness|robustness|resilience|privacy|style|logic|clarity|complexity|naming|coherence|feasibility|scope|"
    "adversarial|design|plan|ux,usability|integrity|dead code|error handling|data integrity|api contract|"
    "removed behavior,removed behaviour|simplification,simplify,simplicity,simplifications,simplifier|"
    "security,vulnerability,vulnerabilities|performance,perf|architecture,architectural,architect,arch|"
    "accessibility,a11y|i18n|spec,specs,specification|bugs,bug|conventions,convention|standards|guidelines|"
    "requirements|regressions,regression|test,tests,testing|test coverage,coverage|test quality|"
    "docs,documentation,doc|comments,comment|types,type design,type safety|silent failures,silent failure|"
    "edge cases,edge case|best practices|claude md,claude.md,agents.md|"
    "history,git history,git blame,blame,git history context,history context,historical context|"
    "line by line,line scan|cross file|"
    "previous prs,previous pr comments,prior pr comments,past pr comments,previous pr,"
    "prior pr,prior prs,past pr,past prs"
)
ASPECTS: dict[str, str] = {}
for _entry in _ASPECTS.split("|"):
    _spellings = _entry.split(",")
    ASPECTS.update(dict.fromkeys(_spellings, _spellings[0].replace(" ", "-")))

_PUNCTUATION = str.maketrans(
    dict.fromkeys(":;()[]{}<>|\n!?\u2013\u2014", f" {BREAK} ")
    | dict.fromkeys("+&,", f" {AND} ")
    | dict.fromkeys('*`"#\u201c\u201d', " ")
    | {"\u2019": "'"}
)


def words_of(text: str) -> list[str]:
    """Lower-case words, with BREAK for punctuation that ends a phrase. A path or a file's name stays one word."""
    words: list[str] = []
    for token in text.lower().translate(_PUNCTUATION).split():
        if token.isalpha():
            words.append(token)
            continue
        word = token.strip(".'")
        parts = word.split("/")
        is_ticket = word.count("-") == 1 and word.rpartition("-")[2].isdigit()
        if not word.strip("-"):
            words.append(BREAK)
        elif len(parts) > 1 and all(part in ASPECTS for part in parts):
            words += f" {AND} ".join(parts).split()
        elif "." in word or len(parts) > 1 or word.startswith("fd-") or is_ticket:
            words.append(word)
        else:
            words += word.replace("-", " ").replace("_", " ").replace("'", " ").split()
        if token.endswith("."):
            words.append(BREAK)
    return words


def is_telling(word: str) -> bool:
    """Not filler, nor a number, an id or a file's name, which only tell one task from the next."""
    return word not in FILLER and (word.isalpha() or word in ASPECTS or word == BREAK)


def ends_a_phrase(words: list[str], index: int) -> bool:
    following = words[index + 1] if index + 1 < len(words) else BREAK
    return following in (BREAK, AND, "who") or following in LINKS or following in SUBJECTS or not is_telling(following)


def leading_word(words: list[str]) -> str:
    """The first word that says something: "implement" in "Task 3: implement search"."""
    for word in words:
        if is_telling(word) and word not in (BREAK, AND):
            return word
    return ""


def phrases_of(words: list[str]) -> list[list[str]]:
    """The stretches between punctuation and words such as "of" and "for"."""
    phrases: list[list[str]] = [[]]
    for word in words:
        if word == BREAK or word in LINKS:
            phrases.append([])
        else:
            phrases[-1].append(word)
    return [phrase for phrase in phrases if phrase]


def has_phrase(words: list[str], phrase: str) -> bool:
    return f" {phrase} " in f" {' '.join(words)} "


class Request:
    def __init__(self, description: str, prompt: str) -> None:
        self.description = words_of(description[:MAX_DESCRIPTION])
        self.lead = leading_word(self.description)
        for opening in GUIDANCE_OPENINGS:
            prompt = prompt.partition("\n\n" + opening)[0]
        self.prompt = prompt[:MAX_PROMPT].lower()
        self._sentences: list[list[str]] | None = None  # many descriptions tell all, and then it is not read

    def sentences(self, count: int) -> list[list[str]]:
        """The first few of the prompt, where a heading or a label counts as one."""
        if self._sentences is None:
            opening = " ".join(words_of(self.prompt.lstrip()[:OPENING_LENGTH]))
            self._sentences = [sentence.split() for sentence in opening.split(BREAK) if sentence.strip()]
        return self._sentences[:count]

    @property
    def opening(self) -> list[str]:
        return next(iter(self.sentences(1)), [])

    def mentions(self, *texts: str) -> int:
        """How many of these the prompt holds."""
        return sum(text in self.prompt for text in texts)
