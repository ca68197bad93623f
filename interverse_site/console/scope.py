"""The project, the period and the source that a page is asked about."""

from dataclasses import dataclass

from django.http import Http404, HttpRequest

from evidence.models import Project, Source

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "1 year", "all": "All time"}
SOURCES = {"": "Anywhere", Source.LOCAL.value: "Local", Source.CI.value: "CI", Source.PR.value: "Pull requests"}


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


class Period(Switch):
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
    """All time unless another is asked for, as in the commands, so that all give the same figures."""
    return Period("days", "Period", PERIODS, switch(request, "days", "Period", PERIODS, "all").key)


def source_choice(request: HttpRequest) -> Switch:
    return switch(request, "source", "Where the reviews ran", SOURCES)


def switch(request: HttpRequest, parameter: str, label: str, choices: dict[str, str], default: str = "") -> Switch:
    """A value that is not among the choices gives the default, or the first choice if there is no default."""
    key = request.GET.get(parameter, default).lower()
    if key not in choices:
        key = default if default in choices else next(iter(choices))
    return Switch(parameter, label, choices, key)
