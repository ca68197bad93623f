"""The status line's layers, colours and labels, as `interline.json` sets them. On the fast path."""

from __future__ import annotations

import os

from signals.base.fastjson import as_dict, as_number, as_text, loads
from signals.base.files import read_bytes
from signals.base.home import client_config_path
from signals.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GREY, YELLOW, ORANGE, RED = 245, 220, 208, 196
RESET = "\x1b[0m"


class Style:
    """A setting of the wrong type takes its default."""

    def __init__(self, config: dict[str, Any], *, coloured: bool, fault: str = "") -> None:
        self.config, self.coloured, self.fault = config, coloured, fault
        self.separator = self.text("format", "separator", " | ")

    def shows(self, layer: str) -> bool:
        return self._get("layers", layer) is not False

    def paint(self, text: str, name: str, default: int | None = None) -> str:
        """`text` must be printable already."""
        chosen = self._get("colors", name)
        if isinstance(chosen, str) and chosen.isdecimal() and len(chosen) <= 3:
            chosen = int(chosen)
        colour = chosen if type(chosen) is int and 0 <= chosen <= 255 else default
        return f"\x1b[38;5;{colour}m{text}{RESET}" if text and self.coloured and colour is not None else text

    def text(self, section: str, name: str, default: str) -> str:
        """Spaces are kept, since a separator needs them."""
        chosen = as_text(self._get(section, name))[:40]
        return " ".join(map(printable, chosen.split(" "))) or default

    def number(self, section: str, name: str, default: int) -> float:
        chosen = as_number(self._get(section, name))
        return default if chosen is None else chosen

    def _get(self, section: str, name: str) -> object:
        return as_dict(self.config.get(section)).get(name)


def load_style() -> Style:
    coloured = not os.environ.get("NO_COLOR")
    # interline itself never looks in CLAUDE_CONFIG_DIR.
    paths = (client_config_path("interline.json"), os.path.expanduser("~/.claude/interline.json"))
    path = next(filter(os.path.exists, paths), "")
    try:
        return Style(as_dict(loads((read_bytes(path) if path else b"") or b"{}")), coloured=coloured)
    except (OSError, ValueError) as error:
        return Style({}, coloured=coloured, fault=printable(f"interline.json ignored: {error}", 120))
