from hooks.api.backend import Backend
from hooks.backends import backend_for
from interverse_site.cli.command import JSON
from interverse_site.cli.project_command import ALL, PROJECT, ProjectCommand
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Work out every derived figure again from what is stored. Ids, marks and closed canaries' outcomes stay."
    arguments = [PROJECT, ALL, JSON]

    def run(self) -> None:
        listed = self.backend.call("projects")
        if listed.get("record_only"):  # the server lists no project for such a token
            raise Refusal(f"The token {listed['token']} can only send records, so it cannot rebuild.")
        rebuilt = []
        for known in listed["projects"]:
            sessions = _rebuild(backend_for(known["key"], self.backend.server, self.backend.actor))
            rebuilt.append({"project": known["label"], "project_key": known["key"], "sessions": sessions})
            if not self.options.json:
                self.say(f"Rebuilt {counted(sessions, 'session')} of {known['label']} ({known['key']}).")
        self.show({"projects": rebuilt}, [] if rebuilt else ["Nothing is stored yet, so there is nothing to rebuild."])


def _rebuild(backend: Backend) -> int:
    """In steps, each of which a server answers well within a request's time."""
    sessions, after = 0, 0
    while after is not None:
        step = backend.call("rebuild", after=after)
        sessions, after = sessions + step["sessions"], step["next"]
    return sessions
