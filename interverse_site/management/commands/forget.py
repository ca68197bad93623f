import os

from canaries.upkeep.deleting import delete_project, let_in
from evidence.ingest.projects import key_of_project_named, project_for
from evidence.models import DeletedProject, Project
from hooks.team.enrolment import Enrolment
from interverse_site.cli.command import SiteCommand, flag, option
from interverse_site.cli.project_command import use_own_database
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(SiteCommand):
    help = "Delete all that is stored of a project, and keep it out until it is let in again. Its reverts hold."
    arguments = [
        option("--project", metavar="DIR", default=".", help="a checkout, or a project's name"),
        flag("--yes", "delete its sessions without asking"),
        flag("--undo", "let it in again"),
    ]

    def run(self) -> None:
        project, undo = self.options.project, self.options.undo
        use_own_database("forget")
        if os.path.isdir(project):
            key = find_checkout(project).project_key
            if server := Enrolment.load().server_for_command(key):
                raise Refusal(f"{key} reports to {server}. Run `forget` there, or delete it in that server's admin.")
        else:
            known = [*Project.objects.all(), *DeletedProject.objects.all()]
            key = key_of_project_named(project, [{"key": one.key, "name": one.name} for one in known])
        deleted = DeletedProject.objects.known_as(key)
        if deleted and undo:
            let_in(deleted)
            self.say(f"{deleted.name} is recorded again. `import_transcripts` brings back its past sessions.")
        elif deleted or undo:
            self.say(deleted.refusal if deleted else f"{key} is not kept out.")
        else:
            self._delete(project_for(key))

    def _delete(self, project: Project) -> None:
        sessions = counted(count := project.session_set.count(), "session")
        if count and not self.options.yes:
            raise Refusal(f"This deletes {project} ({project.key}) with its {sessions}, for good. Add --yes to go on.")
        delete_project(project)
        self.say(f"Deleted {project} with its {sessions}. Nothing of it is recorded until `forget --undo`.")
