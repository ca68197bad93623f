"""`hooks.transcripts.run` as it was released, when an agent had only one run."""

from __future__ import annotations

from hooks.transcripts.lines import LineReader
from hooks.transcripts.runs import Run
from hooks.transcripts.subagents import agent_id_of, read_turns
from hooks.transcripts.turns import HANDBACK_TOOL, KEPT_ENDINGS, KEPT_FILES

__all__ = ["HANDBACK_TOOL", "KEPT_ENDINGS", "KEPT_FILES", "Run", "read_run"]


def read_run(path: str, reading: LineReader) -> Run:
    """The agent's first run. Empty but for its id if there is no transcript."""
    runs = read_turns(path, reading)
    return runs[0] if runs else Run(run_id=agent_id_of(path))
