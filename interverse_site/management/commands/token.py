from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from hooks.models import Token
from hooks.team.tokens import create_token, owner_named, revoke_token
from interverse_site.cli.project_command import current_user, use_own_database
from signals.base.command import InterverseCommand, add_json_option
from signals.base.refusal import Refusal
from signals.base.text import printable


class Command(InterverseCommand):
    help = "On the team's server: create, list and revoke the tokens that laptops sign in with."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=("create", "list", "revoke"))
        parser.add_argument("name", nargs="?", metavar="NAME", help="whose it is")
        new = parser.add_argument_group("with create")
        new.add_argument("--project", action="append", default=[], help="bind it to this checkout, origin URL or name")
        new.add_argument("--owner", metavar="USERNAME", help="it stops working when this person is deactivated")
        new.add_argument("--record-only", action="store_true", help="for CI: it can neither decide nor read reports")
        add_json_option(parser)

    def handle(self, *args: Any, action: str, name: str | None, project: list[str], **options: Any) -> None:
        use_own_database("token")
        if action == "list":
            self._list(as_json=options["json"])
        elif not name:
            raise Refusal(f"Name the token: `token {action} NAME`.")
        elif action == "create":
            self._create(name, project, options["owner"], record_only=options["record_only"])
        else:
            revoke_token(name)
            self.say(f"Revoked the token {name}.")

    def _create(self, name: str, projects: list[str], username: str | None, *, record_only: bool) -> None:
        owner = owner_named(username) if username else None
        token, secret = create_token(name, projects, created_by=current_user(), owner=owner, record_only=record_only)
        self.stdout.write(secret)
        scope = printable(", ".join(token.projects)) or "every project"
        purpose = "only sends records, for" if record_only else "is for"
        self.stderr.write(f"It {purpose} {scope}. Keep it now: only its hash is stored.", style_func=str)

    def _list(self, *, as_json: bool) -> None:
        tokens = list(Token.objects.select_related("owner").order_by("name", "id"))
        if as_json:
            self.print_json({"tokens": [_as_json(token) for token in tokens]})
        elif tokens:
            headers = ["Name", "Owner", "Projects", "May", "Created", "Last seen", "Revoked"]
            self.print_table(headers, map(_as_row, tokens))
        else:
            self.say("No tokens. `token create NAME` makes one.")


def _as_json(token: Token) -> dict[str, object]:
    stored = {name: getattr(token, name) for name in ("name", "projects", "record_only")}
    times = {name: _time(getattr(token, name)) for name in ("created_at", "last_seen_at", "revoked_at")}
    return stored | times | {"owner": token.owner and token.owner.username, "works": not token.why_refused}


def _as_row(token: Token) -> list[object]:
    owner = f"{token.owner} (deactivated)" if token.owner and not token.owner.is_active else token.owner or ""
    may = "only record" if token.record_only else "record, read, decide"
    times = [_time(token.created_at), _time(token.last_seen_at) or "never", _time(token.revoked_at) or ""]
    return [token.name, owner, ", ".join(token.projects) or "all", may, *times]


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
