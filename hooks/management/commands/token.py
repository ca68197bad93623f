from typing import Any

from django.core.management.base import CommandParser

from hooks.cli.lookups import current_user, use_own_database
from hooks.models import Token
from hooks.team.tokens import create_token, revoke_token
from signals.base.command import InterverseCommand, add_json_option
from signals.base.refusal import Refusal
from signals.base.text import printable


class Command(InterverseCommand):
    help = "On the team's server: create, list and revoke the tokens that laptops sign in with."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=("create", "list", "revoke"))
        parser.add_argument("name", nargs="?", metavar="NAME", help="whose it is")
        parser.add_argument(
            "--project",
            action="append",
            default=[],
            metavar="PROJECT",
            help="with create: bind it to this checkout, origin URL or project name; may be repeated",
        )
        add_json_option(parser)

    def handle(self, *args: Any, action: str, name: str | None, project: list[str], **options: Any) -> None:
        use_own_database("token")
        if action == "list":
            self._list(as_json=options["json"])
        elif not name:
            raise Refusal(f"Name the token: `token {action} NAME`.")
        elif action == "create":
            token, secret = create_token(name, project, current_user())
            self.stdout.write(secret)
            scope = printable(", ".join(token.projects)) or "every project"
            self.stderr.write(f"It is for {scope}. Keep it now: only its hash is stored.", style_func=str)
        else:
            revoke_token(name)
            self.say(f"Revoked the token {name}.")

    def _list(self, *, as_json: bool) -> None:
        times = ("created_at", "last_seen_at", "revoked_at")
        rows = [
            row | {name: row[name] and row[name].isoformat(timespec="seconds") for name in times}
            for row in map(dict[str, Any], Token.objects.order_by("name", "id").values("name", "projects", *times))
        ]
        if as_json:
            self.print_json({"tokens": rows})
        elif rows:
            self.print_table(
                ["Name", "Projects", "Created", "Last seen", "Revoked"],
                [
                    (
                        r["name"],
                        ", ".join(r["projects"]) or "all",
                        r["created_at"],
                        r["last_seen_at"] or "never",
                        r["revoked_at"] or "",
                    )
                    for r in rows
                ],
            )
        else:
            self.say("No tokens. `token create NAME` makes one.")
