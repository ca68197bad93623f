"""What this machine remembers of its commits to one routing file. Losing it costs only a question or a search."""

from __future__ import annotations

from contextlib import suppress

from signals.base.fastjson import as_dict, as_text
from signals.base.files import file_name, read_object, write_object
from signals.base.home import home_path


class CommitNotes:
    """Use it with the routing file locked."""

    def __init__(self, routing_file: str) -> None:
        self._path = home_path("routing", file_name(routing_file) + ".json")
        stored = read_object(self._path)
        # The checksum of the file as we left it uncommitted, which tells our change from the user's.
        self.written = as_text(stored.get("written"))
        self.refusal = as_text(stored.get("refusal"))
        # The commit that brought each entry, so that history is searched once for an entry and not at every event.
        self.commits: dict[str, str] = as_dict(stored.get("commits"))

    def save(self) -> None:
        with suppress(OSError):
            write_object(self._path, {"written": self.written, "refusal": self.refusal, "commits": self.commits})
