"""The project, the period and the source that a page is asked about."""

from __future__ import annotations

from dataclasses import dataclass

from django.http import Http404, HttpRequest

from evidence.models import AgentDay, Project, Source
from evidence.quality import period_start

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "1 year", "all": "All time"}
DEFAULT_PERIOD = "90"
SOURCES = {"": "Local and CI", Source.LOCAL.value: "Local", Source.CI.value: "CI"}


@dataclass(frozen=True)
class ProjectChoice:
    known: list[Project]
    chosen: Project | None

    @property
    def projects(self) -> list[Project]:
        return [self.chosen] if self.chosen else self.known

    @property
    def lookup(self) -> dict[str, Project]:
        return {"project": self.chosen} if self.chosen else {}


@dataclass(frozen=True)
class Period:
    key: str

    @property
    def days(self) -> int | None:
        return int(self.key) if self.key.isdecimal() else None

    @property
    def switch(self) -> Switch:
        return Switch("days", "Period", PERIODS, self.key)


@dataclass(frozen=True)
class Switch:
    """One query parameter with a few values, which a page shows as a row of links."""

    parameter: str
    label: str
    choices: dict[str, str]
    key: str

    @property
    def value(self) -> str | None:
        return self.key or None

    @property
    def lookup(self) -> dict[str, str]:
        return {self.parameter: self.key} if self.key else {}


def project_choice(request: HttpRequest) -> ProjectChoice:
    known, asked = list(Project.objects.all()), request.GET.get("project")
    chosen = next((project for project in known if str(project.pk) == asked), None)
    if asked and not chosen:
        raise Http404
    return ProjectChoice(known, chosen)


def period_choice(request: HttpRequest) -> Period:
    asked = request.GET.get("days", "")
    return Period(asked if asked in PERIODS else DEFAULT_PERIOD)


def period_with_reviews(request: HttpRequest, **lookup: object) -> Period:
    """The period that is asked for, else the default. If that has no review, as after an old import, all time."""
    period = period_choice(request)
    if "days" in request.GET or period.days is None:
        return period
    recent = AgentDay.objects.filter(day__gte=period_start(period.days).date(), runs__gt=0, **lookup)
    return period if recent.exists() else Period("all")


def source_choice(request: HttpRequest) -> Switch:
    return switch(request, "source", "Where the reviews ran", SOURCES)


def switch(request: HttpRequest, parameter: str, label: str, choices: dict[str, str], default: str = "") -> Switch:
    """A value that is not among the choices gives the default, or the first choice if there is no default."""
    key = request.GET.get(parameter, "").lower()
    if key not in choices:
        key = default if default in choices else next(iter(choices))
    return Switch(parameter, label, choices, key)
