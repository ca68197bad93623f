"""The edits that a tool call makes: Edit, Write and their kin, and shell commands that change a file."""

from __future__ import annotations

import re

from hooks.fates.events import Edit, Hunk
from hooks.transcripts.lines import Line
from signals.base.fastjson import as_dict, as_list, as_number, as_text

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
MAX_COMMAND = 20_000
MAX_SHELL_PATHS = 20

_IN_PLACE = re.compile(r"\b(?:g?sed|perl)\s[^\n|;&]{0,200}?(?<=\s)(?:-[a-zA-Z]{0,4}i|--in-place)")
_SCRIPTED = re.compile(r"write_text\(|writeFile(?:Sync)?\(|\.write\(|\bgit apply\b|\bapply_patch\b|\bpatch -p\d")
_REMOVAL = re.compile(r"(?:^|[;&\n])\s{0,9}(?:git\s)?(?:rm|mv)\s([^\n|;&]{1,500})")
_REDIRECT = re.compile(r"(?:(?<![-=\d&>])>>?|\btee(?: -a)?\s)\s?[\"']?([\w./-]{1,300}\.[A-Za-z]\w{0,9})(?![\w(])")
_PATH = re.compile(r"(?<![\w./-])[\w./-]{0,300}\w\.[A-Za-z]\w{0,9}(?![\w(./])")
_SED_LINES = re.compile(r"[\s\"'](\d{1,7})(?:,(\d{1,7}))?\s?[sdcia]\b")


def edits_of_call(at: float, tool: str, given: Line, result: Line) -> list[Edit]:
    """`result` is the call's `toolUseResult`, which a subagent's transcript lacks."""
    if tool == "Bash":
        return _shell_edits(at, as_text(given.get("command"))[:MAX_COMMAND])
    path = as_text(given.get("file_path") or given.get("notebook_path") or result.get("filePath")).replace("\\", "/")
    if patch := as_list(result.get("structuredPatch")):
        return [_from_patch(at, path, patch)]
    if tool == "Write":
        return [Edit(at, path, as_text(given.get("content")), is_new_file=result.get("type") != "update")]
    changed, around = [as_text(given.get("new_source"))], []
    for replacement in map(as_dict, as_list(given.get("edits")) or [given]):
        old, new = (set(as_text(replacement.get(key)).splitlines()) for key in ("old_string", "new_string"))
        changed += sorted(old ^ new)
        around += sorted(old & new)
    return [Edit(at, path, "\n".join(changed), "\n".join(around))]


def may_edit(command: str) -> bool:
    return bool(_shell_edits(0, command[:MAX_COMMAND]))


def _from_patch(at: float, path: str, patch: list[object]) -> Edit:
    hunks, changed, around = [], [], []
    for part in map(as_dict, patch):
        number, removed, added = int(as_number(part.get("oldStart")) or 0), 0, 0
        for line in map(as_text, [*as_list(part.get("lines")), " "]):
            if line.startswith(("-", "+")):
                changed.append(line[1:])
                removed += line[0] == "-"
                added += line[0] == "+"
            elif not line.startswith("\\"):
                around.append(line)
                if removed or added:
                    hunks.append(Hunk(number, removed, added))
                number, removed, added = number + removed + 1, 0, 0
    return Edit(at, path, "\n".join(changed), "\n".join(around), tuple(hunks))


def _shell_edits(at: float, command: str) -> list[Edit]:
    if "git commit" in command or "gh pr " in command:
        command = command.partition("git commit")[0].partition("gh pr ")[0]  # their messages quote anything
    paths = _REDIRECT.findall(command) if any(word in command for word in ("cat ", "echo ", "printf ")) else []
    for removal in _REMOVAL.findall(command):
        paths += _PATH.findall(removal)
    hunks = []
    is_in_place = _IN_PLACE.search(command) is not None
    if is_in_place:
        paths += _PATH.findall(command)
        for first, last in _SED_LINES.findall(command):
            count = max(int(last or first) - int(first) + 1, 1)
            hunks.append(Hunk(int(first), count, count))
    elif _SCRIPTED.search(command):
        paths += _PATH.findall(command)
    kept = [path for path in dict.fromkeys(paths) if not path.startswith(("/tmp/", "/dev/")) or path.count("/") > 2]
    return [Edit(at, path, command, hunks=tuple(hunks), is_new_file=not is_in_place) for path in kept[:MAX_SHELL_PATHS]]
