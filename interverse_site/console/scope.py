"""The project and the period that a page is asked about."""

from __future__ import annotations

from dataclasses import dataclass

from django.http import Http404, HttpRequest

from evidence.models import Project

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "1 year", "all": "All time"}
DEFAULT_PERIOD = "90"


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
    choices = PERIODS

    @property
    def days(self) -> int | None:
        return int(self.key) if self.key.isdecimal() else None


def project_choice(request: HttpRequest) -> ProjectChoice:
    known, asked = list(Project.objects.all()), request.GET.get("project")
    chosen = next((project for project in known if str(project.pk) == asked), None)
    if asked and not chosen:
        raise Http404
    return ProjectChoice(known, chosen)


def period_choice(request: HttpRequest) -> Period:
    asked = request.GET.get("days", "")
    return Period(asked if asked in PERIODS else DEFAULT_PERIOD)
