"""Which projects on this laptop report to which server, and with what token."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping

from evidence.fields import Record
from signals.env_file import read_env_file
from signals.fastjson import as_dict, as_text
from signals.files import Lock, read_object, write_object
from signals.home import home_path
from signals.notices import read_notices

EVERY_PROJECT = "*"


class Enrolment:
    """`team.json` in the home folder, and the `.env` beside it.

    `enrolled` maps a project, or `*`, to the server and token given to `install`. `seen` does the same for what the
    project's last session had in its environment, so that commands in a plain terminal ask the same server.
    """

    def __init__(self, stored: Record, env_file: Mapping[str, str]) -> None:
        self.enrolled, self.seen = as_dict(stored.get("enrolled")), as_dict(stored.get("seen"))
        self._loaded = copy.deepcopy({"enrolled": self.enrolled, "seen": self.seen})
        self._machine_wide = _setting(env_file)

    @classmethod
    def load(cls) -> Enrolment:
        return cls(read_object(home_path("team.json")), read_env_file())

    def save(self) -> None:
        """Only the part that changed, since `install` and the worker may both be at work."""
        changed = {part: getattr(self, part) for part, old in self._loaded.items() if getattr(self, part) != old}
        if changed:
            with Lock(home_path("locks", "team"), 10):
                write_object(home_path("team.json"), read_object(home_path("team.json")) | changed, durable=True)

    def enrol(self, project: str, server: str, token: str) -> None:
        self.enrolled[project] = {"server": server, "token": token}

    def withdraw(self, project: str | None) -> None:
        """One project, which then also stays out of an enrolment of the whole machine; or all."""
        if project:
            self.enrol(project, "", "")
            self.seen.pop(project, None)
        else:
            self.enrolled, self.seen = {}, {}

    def server_for_session(self, project: str, env: Mapping[str, str]) -> str:
        """Never from the worker's own environment, which is that of whichever session started it."""
        if setting := _setting(env):
            self.seen[project] = setting
        elif env.get("INTERVERSE_TOKEN") and (server := self._standing(project)):
            self.seen[project] = {"server": server, "token": env["INTERVERSE_TOKEN"].strip()}
        else:
            self.seen.pop(project, None)
        return as_text(setting.get("server")) or self._standing(project)

    def server_for_command(self, project: str) -> str:
        setting = _setting(os.environ) or as_dict(self.seen.get(project))
        return as_text(setting.get("server")) or self._standing(project)

    def server_for_import(self, project: str, *, is_here: bool, is_named: bool) -> str | None:
        """An import meets many projects, and INTERVERSE_SERVER may have been set for this one alone.

        It covers another only if a person named the folder with its transcripts, and this machine has not been keeping
        that project to itself. None where nothing says where the project belongs.
        """
        if is_here or not _setting(os.environ):
            return self.server_for_command(project)
        own = as_text(as_dict(self.seen.get(project)).get("server")) or self._standing(project)
        if own or project in self.enrolled or read_notices(project):
            return own
        return self.server_for_command(project) if is_named and not self.enrolled else None

    def servers(self) -> list[str]:
        return sorted({server for setting in self._settings("") if (server := as_text(setting.get("server")))})

    def tokens(self, server: str, project: str) -> list[str]:
        """Every token known for that server, likeliest first, so that a mended one is found wherever it was put."""
        given = os.environ.get("INTERVERSE_TOKEN", "").strip()
        is_meant_for_it = not _setting(os.environ) and self.servers() == [server]
        found = [
            as_text(setting.get("token")) for setting in self._settings(project) if setting.get("server") == server
        ]
        return [token for token in dict.fromkeys([given if is_meant_for_it else "", *found]) if token]

    def _standing(self, project: str) -> str:
        setting = self.enrolled.get(project) or self.enrolled.get(EVERY_PROJECT) or self._machine_wide
        return as_text(as_dict(setting).get("server"))

    def _settings(self, project: str) -> list[Record]:
        own = [_setting(os.environ), self.seen.get(project), self.enrolled.get(project), self._machine_wide]
        return [as_dict(setting) for setting in (*own, *self.enrolled.values(), *self.seen.values())]


def server_url(text: str) -> str:
    return text.strip().rstrip("/")


def _setting(env: Mapping[str, str]) -> Record:
    server = server_url(env.get("INTERVERSE_SERVER", ""))
    return {"server": server, "token": env.get("INTERVERSE_TOKEN", "").strip()} if server else {}
