from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from evidence.db.database import database_errors, has_database
from evidence.wire.fields import Record
from hooks.team.enrolment import Enrolment
from hooks.wiring.installer import existing_folder
from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.doctor import machine, routing, storage
from interverse_site.doctor.results import ERROR, OK, WARNING, Result
from signals.base.checkout import Checkout, find_checkout
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Check the installation, and give a remedy for each problem. Exits 1 if something is not working."
    arguments = [option("--project", metavar="DIR", help="the checkout to check (default: this folder)"), JSON]

    def run(self) -> None:
        if self.options.project is not None:
            self.options.project = str(existing_folder(Path(self.options.project)))
        self.checks: list[Record] = []
        self._examine(find_checkout(self.options.project or "."))
        levels, page = Counter(check["level"] for check in self.checks), []
        for check in self.checks:
            level = "ERROR" if check["level"] == ERROR else check["level"]
            page.append(f"[{level}] {check['check']}: {check['message']}")
            if check["remedy"]:
                page.append(f"    {check['remedy']}")
        page += ["", f"{counted(levels[ERROR], 'error')}, {counted(levels[WARNING], 'warning')}."]
        self.show({"ok": not levels[ERROR], "checks": self.checks}, page)
        if levels[ERROR]:
            raise SystemExit(1)

    def _examine(self, checkout: Checkout) -> None:
        try:
            enrolment = Enrolment.load()
        except Refusal:
            # It is not known where the data is. The check of the settings names the damaged file.
            self._check("wiring", machine.check_wiring(checkout, has_data=False))
        else:
            self._examine_project(checkout, enrolment)
        self._check("backlog", machine.check_backlog(), "Nothing waits in the spool or the outbox.")
        self._check("set aside", machine.check_set_aside(), "Nothing has been set aside.")
        self._check("hook errors", machine.check_log(), f"None in the last {machine.LOG_DAYS} days.")
        self._check("home folder", machine.check_home())
        valid = "Every settings file that exists can be read, and its values are valid."
        self._check("settings", machine.check_settings(checkout), valid)
        self._check("reader", machine.check_reading())
        self._check("companions", machine.check_companions(), "No recommended one is missing.")

    def _examine_project(self, checkout: Checkout, enrolment: Enrolment) -> None:
        """The backend is asked only where that creates no database."""
        server = enrolment.server_for_command(checkout.project_key)
        has_data = self._check("database", storage.check_database(enrolment.servers())) == {OK} and has_database()
        levels = {}
        for each in enrolment.servers():
            own = checkout if each == server and checkout.git_folder else None
            levels[each] = self._check("team server", storage.check_server(each, own))
        can_ask = ERROR not in levels[server] if server else has_data
        self._check("project", storage.check_project(checkout, enrolment, has_data=has_data))
        self._check("wiring", machine.check_wiring(checkout, has_data=has_data))
        self._check("last event", machine.check_last_event(checkout, has_data=has_data and not server))
        self._check("reviews", machine.check_unseen(checkout, has_data=has_data and not server))
        self._check("routing file", routing.check_routing(checkout, self._ask if can_ask else None))
        self._check("notifications", storage.check_notifications(has_data=has_data))

    def _ask(self, operation: str) -> Record:
        return self.backend.call(operation)

    def _check(self, name: str, results: Iterator[Result], if_none: str = "") -> set[str]:
        """Returns the levels found. A check that cannot be made is itself reported, and the others go on."""
        found: list[Result] = []
        try:
            with database_errors():
                for result in results:
                    found.append(result)
        except (Refusal, OSError) as error:
            found.append(Result(ERROR, f"It cannot be checked: {error}", "Mend that, and run doctor again."))
        if if_none and not found:
            found.append(Result(OK, if_none))
        self.checks += [{"check": name, **result._asdict()} for result in found]
        return {result.level for result in found}
