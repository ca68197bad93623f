"""Which projects on this laptop report to which server, and with what token."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping

from evidence.wire.fields import Record
from signals.base.env_file import read_env_file
from signals.base.fastjson import as_dict, as_text
from signals.base.files import Lock, read_settings, write_object
from signals.base.home import home_path
from signals.base.notices import read_notices
from signals.base.origins import canonical_key
from signals.base.refusal import Refusal

EVERY_PROJECT = "*"
PARTS = ("enrolled", "seen", "session_tokens")


class Enrolment:
    """`team.json` in the home folder, and the `.env` beside it.

    `enrolled` maps a project, or `*`, to the server and token given to `install`; no server keeps the project out.
    `seen` maps a project to the server in its last session's environment, so that a plain terminal asks the same one.
    `session_tokens` has the last token that a session gave, by server and project, since its records may outlast it.
    """

    def __init__(self, stored: Record, env_file: Mapping[str, str]) -> None:
        self.enrolled, self.seen, self.session_tokens = (as_dict(stored.get(part)) for part in PARTS)
        self._loaded = copy.deepcopy({part: getattr(self, part) for part in PARTS})
        self._environment, self._env_file = _setting(os.environ), _setting(env_file)

    @classmethod
    def load(cls) -> Enrolment:
        """Refuses damaged files, so that records wait rather than go to the wrong place."""
        return cls(_read_team_file(), read_env_file())

    def save(self) -> None:
        """Only the part that changed, since `install` and the worker may both be at work."""
        changed = {part: getattr(self, part) for part, old in self._loaded.items() if getattr(self, part) != old}
        if changed:
            with Lock(home_path("locks", "team"), 10):
                write_object(home_path("team.json"), _read_team_file() | changed, durable=True)

    @property
    def server_in_settings(self) -> str:
        """INTERVERSE_SERVER, as this process sees it."""
        return self._environment["server"] or self._env_file["server"]

    def enrol(self, project: str, server: str, token: str) -> None:
        self.enrolled[self._spelling(project)] = {"server": server, "token": token}
        self.seen.pop(project, None)

    def withdraw(self, project: str | None) -> None:
        """With None, all projects. A project that is named stays out, even where the environment names a server."""
        if project:
            self.enrol(project, "", "")
        else:
            self.enrolled = {key: setting for key, setting in self.enrolled.items() if self.keeps_out(key)}
            self.seen, self.session_tokens = {}, {}

    def keeps_out(self, project: str) -> bool:
        own = self._own_setting(project)
        return own is not None and not _field(own, "server")

    def enrolled_with(self, server: str) -> list[str]:
        return sorted(key for key, setting in self.enrolled.items() if _field(setting, "server") == server)

    def server_for_session(self, project: str, env: Mapping[str, str]) -> str:
        """Never from the worker's own environment, which is that of whichever session started it."""
        setting = _setting(env)
        if setting["server"] and not self.keeps_out(project):
            self.seen[project] = setting["server"]
        else:
            self.seen.pop(project, None)
        if (server := self.server_of(project)) and setting["token"]:
            self.session_tokens[server] = as_dict(self.session_tokens.get(server)) | {project: setting["token"]}
        return server

    def server_for_command(self, project: str) -> str:
        return "" if self.keeps_out(project) else self._environment["server"] or self.server_of(project)

    def server_for_import(self, project: str, *, is_here: bool, is_named: bool) -> str | None:
        """An import meets many projects, and INTERVERSE_SERVER may have been set for this one alone.

        It covers another only if a person named the folder with its transcripts, and this machine has not been keeping
        that project to itself. None where nothing says where the project belongs.
        """
        if is_here or not self._environment["server"]:
            return self.server_for_command(project)
        if (own := self.server_of(project)) or self.keeps_out(project) or read_notices(project):
            return own
        return self.server_for_command(project) if is_named and not self.enrolled else None

    def server_of(self, project: str) -> str:
        """By what is stored, whatever this process has in its environment."""
        if self.keeps_out(project):
            return ""
        standing = self._own_setting(project) or self.enrolled.get(EVERY_PROJECT) or self._env_file
        return as_text(self.seen.get(project)) or _field(standing, "server")

    def servers(self) -> list[str]:
        settings = (self._environment, self._env_file, *self.enrolled.values())
        return sorted({*(_field(setting, "server") for setting in settings), *map(as_text, self.seen.values())} - {""})

    def tokens(self, server: str, project: str) -> list[str]:
        """Every token known for that server, likeliest first, so that a mended one is found wherever it was put."""
        is_the_only_one = self.servers() in ([], [server])

        def meant_for_it(setting: object) -> str:
            named = _field(setting, "server")
            return _field(setting, "token") if named == server or (is_the_only_one and not named) else ""

        of_sessions = as_dict(self.session_tokens.get(server))
        found = [
            meant_for_it(self._environment),
            of_sessions.get(project),
            *map(meant_for_it, (self._own_setting(project), self._env_file, *self.enrolled.values())),
            *of_sessions.values(),
        ]
        return [token for token in dict.fromkeys(map(as_text, found)) if token]

    def _own_setting(self, project: str) -> object:
        return self.enrolled.get(self._spelling(project))

    def _spelling(self, project: str) -> str:
        """The key under which the project is enrolled, which may be another address of the same repository."""
        if project in self.enrolled:
            return project
        wanted = canonical_key(project)
        return next((key for key in self.enrolled if canonical_key(key) == wanted), project)


def server_url(text: str) -> str:
    return text.strip().rstrip("/")


def _read_team_file() -> Record:
    path = home_path("team.json")
    stored = read_settings(path)
    for part, value in stored.items():
        if part not in PARTS or not isinstance(value, dict):
            raise Refusal(f"{path} cannot be read: it may only hold the objects {', '.join(PARTS)}.")
    for project, setting in stored.get("enrolled", {}).items():
        if not isinstance(as_dict(setting).get("server"), str):
            raise Refusal(f'{path} cannot be read: the entry of {project} must have text as its "server".')
    if not all(isinstance(server, str) for server in stored.get("seen", {}).values()):
        raise Refusal(f'{path} cannot be read: each entry of "seen" must be a server\'s address.')
    return stored


def _setting(env: Mapping[str, str]) -> dict[str, str]:
    return {"server": server_url(env.get("INTERVERSE_SERVER", "")), "token": env.get("INTERVERSE_TOKEN", "").strip()}


def _field(setting: object, name: str) -> str:
    return as_text(as_dict(setting).get(name))
