"""Which projects on this laptop report to which server, and with what token."""

import os
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel

from evidence.wire.fields import BadRecord, Record, checked
from signals.base.env_file import read_env_file
from signals.base.files import Lock, read_settings, write_object
from signals.base.home import home_path
from signals.base.notices import read_notices
from signals.base.origins import canonical_key
from signals.base.refusal import Refusal

EVERY_PROJECT = "*"


class Setting(BaseModel):
    server: str
    token: str = ""


class Enrolment(BaseModel, extra="forbid"):
    """`team.json` in the home folder, and the `.env` beside it."""

    # By project, or `*`: what was given to `install`. No server keeps the project out.
    enrolled: dict[str, Setting] = {}
    # By project: the server in its last session's environment, so that a plain terminal asks the same one.
    seen: dict[str, str] = {}
    # By server and project: the last token that a session gave, since its records may outlast it.
    session_tokens: dict[str, dict[str, str]] = {}
    _loaded: Record
    _environment: Setting
    _env_file: Setting

    @classmethod
    def load(cls) -> Self:
        """Refuses damaged files, so that records wait rather than go to the wrong place."""
        try:
            enrolment = checked(cls, read_settings(home_path("team.json")))
        except BadRecord as error:
            raise Refusal(f"{home_path('team.json')} cannot be read: {error}.") from None
        enrolment._loaded = enrolment.model_dump()
        enrolment._environment, enrolment._env_file = _setting(os.environ), _setting(read_env_file())
        return enrolment

    def save(self) -> None:
        """Only the part that changed, since `install` and the worker may both be at work."""
        if changed := {name: part for name, part in self.model_dump().items() if part != self._loaded[name]}:
            with Lock(home_path("locks", "team"), 10):
                write_object(home_path("team.json"), read_settings(home_path("team.json")) | changed, durable=True)

    @property
    def server_in_settings(self) -> str:
        """INTERVERSE_SERVER, as this process sees it."""
        return self._environment.server or self._env_file.server

    def enrol(self, project: str, server: str, token: str) -> None:
        self.enrolled[self._spelling(project)] = Setting(server=server, token=token)
        self.seen.pop(project, None)

    def withdraw(self, project: str | None) -> None:
        """With None, all projects. A project that is named stays out, even where the environment names a server."""
        if project:
            self.enrol(project, "", "")
        else:
            self.enrolled = {key: setting for key, setting in self.enrolled.items() if not setting.server}
            self.seen, self.session_tokens = {}, {}

    def keeps_out(self, project: str) -> bool:
        own = self._own_setting(project)
        return own is not None and not own.server

    def enrolled_with(self, server: str) -> list[str]:
        return sorted(key for key, setting in self.enrolled.items() if setting.server == server)

    def server_for_session(self, project: str, env: Mapping[str, str]) -> str:
        """Never from the worker's own environment, which is that of whichever session started it."""
        setting = _setting(env)
        if setting.server and not self.keeps_out(project):
            self.seen[project] = setting.server
        else:
            self.seen.pop(project, None)
        if (server := self.server_of(project)) and setting.token:
            self.session_tokens.setdefault(server, {})[project] = setting.token
        return server

    def server_for_command(self, project: str) -> str:
        return "" if self.keeps_out(project) else self._environment.server or self.server_of(project)

    def server_for_import(self, project: str, *, is_here: bool, is_named: bool) -> str | None:
        """An import meets many projects, and INTERVERSE_SERVER may have been set for this one alone.

        It covers another only if a person named the folder with its transcripts, and this machine has not been keeping
        that project to itself. None where nothing says where the project belongs.
        """
        if is_here or not self._environment.server:
            return self.server_for_command(project)
        if (own := self.server_of(project)) or self.keeps_out(project) or read_notices(project):
            return own
        return self.server_for_command(project) if is_named and not self.enrolled else None

    def server_of(self, project: str) -> str:
        """By what is stored, whatever this process has in its environment."""
        if self.keeps_out(project):
            return ""
        standing = self._own_setting(project) or self.enrolled.get(EVERY_PROJECT) or self._env_file
        return self.seen.get(project) or standing.server

    def servers(self) -> list[str]:
        settings = (self._environment, self._env_file, *self.enrolled.values())
        return sorted({*(setting.server for setting in settings), *self.seen.values()} - {""})

    def tokens(self, server: str, project: str) -> list[str]:
        """Every token known for that server, likeliest first, so that a mended one is found wherever it was put."""
        named = (server, "") if self.servers() in ([], [server]) else (server,)
        of_sessions = self.session_tokens.get(server, {})
        of_last_session = Setting(server=server, token=of_sessions.get(project, ""))
        settings = [self._environment, of_last_session, self._own_setting(project), self._env_file]
        found = [given.token for given in [*settings, *self.enrolled.values()] if given and given.server in named]
        return list(filter(None, dict.fromkeys([*found, *of_sessions.values()])))

    def _own_setting(self, project: str) -> Setting | None:
        return self.enrolled.get(self._spelling(project))

    def _spelling(self, project: str) -> str:
        """The key under which the project is enrolled, which may be another address of the same repository."""
        if project in self.enrolled:
            return project
        wanted = canonical_key(project)
        return next((key for key in self.enrolled if canonical_key(key) == wanted), project)


def server_url(text: str) -> str:
    return text.strip().rstrip("/")


def _setting(env: Mapping[str, str]) -> Setting:
    return Setting(server=server_url(env.get("INTERVERSE_SERVER", "")), token=env.get("INTERVERSE_TOKEN", "").strip())
