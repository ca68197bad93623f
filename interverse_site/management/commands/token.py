from datetime import datetime

from evidence.wire.fields import Record
from hooks.models import Token
from hooks.team.tokens import create_token, owner_named, revoke_token
from interverse_site.cli.command import JSON, SiteCommand, flag, option
from interverse_site.cli.project_command import current_user, use_own_database
from signals.base.refusal import Refusal
from signals.base.text import printable


class Command(SiteCommand):
    help = "On the team's server: create, list and revoke the tokens that laptops sign in with."
    arguments = [
        option("action", choices=("create", "list", "revoke")),
        option("name", nargs="?", metavar="NAME", help="whose it is"),
        option("--project", action="append", help="with create: bind it to this checkout, origin URL or name"),
        option("--owner", metavar="USERNAME", help="with create: it stops working when this person is deactivated"),
        flag("--record-only", "with create, for CI: it can neither decide nor read reports"),
        JSON,
    ]

    def run(self) -> None:
        use_own_database("token")
        action, name = self.options.action, self.options.name
        if action == "list":
            tokens = Token.objects.select_related("owner").order_by("name", "id")
            table = list(map(_cells, tokens)) or "No tokens. `token create NAME` makes one."
            self.show({"tokens": list(map(_as_json, tokens))}, [table])
        elif not name:
            raise Refusal(f"Name the token: `token {action} NAME`.")
        elif action == "create":
            self._create(name, self.options.project or [], record_only=self.options.record_only)
        else:
            revoke_token(name)
            self.say(f"Revoked the token {name}.")

    def _create(self, name: str, projects: list[str], *, record_only: bool) -> None:
        owner = owner_named(self.options.owner) if self.options.owner else None
        token, secret = create_token(name, projects, created_by=current_user(), owner=owner, record_only=record_only)
        self.stdout.write(secret)
        scope = printable(", ".join(token.projects)) or "every project"
        purpose = "only sends records, for" if record_only else "is for"
        self.stderr.write(f"It {purpose} {scope}. Keep it now: only its hash is stored.", style_func=str)


def _as_json(token: Token) -> Record:
    stored = {name: getattr(token, name) for name in ("name", "projects", "record_only")}
    times = {name: _time(getattr(token, name)) for name in ("created_at", "last_seen_at", "revoked_at")}
    return stored | times | {"owner": token.owner and token.owner.username, "works": not token.why_refused}


def _cells(token: Token) -> Record:
    return {
        "Name": token.name,
        "Owner": f"{token.owner} (deactivated)" if token.owner and not token.owner.is_active else token.owner or "",
        "Projects": ", ".join(token.projects) or "all",
        "May": "only record" if token.record_only else "record, read, decide",
        "Created": _time(token.created_at),
        "Last seen": _time(token.last_seen_at) or "never",
        "Revoked": _time(token.revoked_at) or "",
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
