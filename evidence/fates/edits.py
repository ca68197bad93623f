"""The edits that a tool call makes: Edit, Write and their kin, and shell commands that change a file."""

from __future__ import annotations

import re
from itertools import groupby

from evidence.fates.events import Edit, Hunk
from evidence.transcripts.lines import Line
from signals.base.fastjson import as_dict, as_list, as_number, as_text

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
MAX_COMMAND = 20_000
MAX_SHELL_PATHS = 20

# What follows perl's -I and -M is a name, and no list of flags.
_IN_PLACE = re.compile(r"\b(?:g?sed|perl)\s[^\n|;&]{0,200}?(?<=\s)(?:-(?![IM])[a-zA-Z\d]{0,6}i|--in-place)")
_SCRIPTED = re.compile(r"write_text\(|writeFile(?:Sync)?\(|\.write\(|\bgit apply\b|\bapply_patch\b|\bpatch -p\d")
_REMOVAL = re.compile(r"(?:^|[;&\n])\s{0,9}(?:git\s)?(?:rm|mv)\s([^\n|;&]{1,500})")
_REDIRECT = re.compile(r"(?:(?<![-=\d&>])>>?|\btee(?: -a)?\s)\s?[\"']?([\w./-]{1,300}\.[A-Za-z]\w{0,9})(?![\w(])")
_PATH = re.compile(r"(?<![\w./-])[\w./-]{0,300}\w\.[A-Za-z]\w{0,9}(?![\w(./])")
_SED_LINES = re.compile(r"[\s\"'](\d{1,7})(?:,(\d{1,7}))?\s?[sdcia]\b")


def edits_of_call(at: float, tool: str, given: Line, result: Line) -> list[Edit]:
    """`result` is the call's `toolUseResult`, which a subagent's transcript lacks."""
    if tool == "Bash":
        return _shell_edits(at, as_text(given.get("command")))
    path = as_text(given.get("file_path") or given.get("notebook_path") or result.get("filePath")).replace("\\", "/")
    if patch := as_list(result.get("structuredPatch")):
        return [_from_patch(at, path, patch)]
    if tool == "Write":
        return [Edit(at, path, as_text(given.get("content")), is_new_file=result.get("type") != "update")]
    changed, around = [as_text(given.get("new_source"))], []
    for replacement in map(as_dict, as_list(given.get("edits")) or [given]):
        old = set(as_text(replacement.get("old_string")).splitlines())
        new = set(as_text(replacement.get("new_string")).splitlines())
        changed += sorted(old ^ new)
        around += sorted(old & new)
    return [Edit(at, path, "\n".join(changed), "\n".join(around))]


def may_edit(command: str) -> bool:
    return bool(_shell_edits(0, command))


def _from_patch(at: float, path: str, patch: list[object]) -> Edit:
    """Each part of a patch is a piece of a unified diff, in which unchanged lines may lie between the changes."""
    hunks, changed, around = [], [], []
    for part in map(as_dict, patch):
        number = int(as_number(part.get("oldStart")) or 0)
        # A backslash begins the note that a file has no newline at its end.
        lines = [line for line in map(as_text, as_list(part.get("lines"))) if not line.startswith("\\")]
        for is_change, group in groupby(lines, key=lambda line: line.startswith(("-", "+"))):
            adjacent = list(group)
            if is_change:
                removed = sum(line.startswith("-") for line in adjacent)
                hunks.append(Hunk(number, removed, added=len(adjacent) - removed))
                changed += [line[1:] for line in adjacent]
                number += removed
            else:
                around += adjacent
                number += len(adjacent)
    return Edit(at, path, "\n".join(changed), "\n".join(around), tuple(hunks))


def _shell_edits(at: float, command: str) -> list[Edit]:
    """What a command changes cannot be told from what it reads, so the whole of it stands for the change."""
    # The message of a commit or a pull request may quote anything.
    command = command[:MAX_COMMAND].partition("git commit")[0].partition("gh pr ")[0]
    paths = []
    if "cat " in command or "echo " in command or "printf " in command:
        paths += _REDIRECT.findall(command)
    for removal in _REMOVAL.findall(command):
        paths += _PATH.findall(removal)
    is_in_place = _IN_PLACE.search(command) is not None
    if is_in_place or _SCRIPTED.search(command):
        paths += _PATH.findall(command)
    hunks = _sed_hunks(command) if is_in_place else ()
    kept = [path for path in dict.fromkeys(paths) if not _is_scratch(path)]
    return [Edit(at, path, command, hunks=hunks, is_new_file=not is_in_place) for path in kept[:MAX_SHELL_PATHS]]


def _sed_hunks(command: str) -> tuple[Hunk, ...]:
    hunks = []
    for first, last in _SED_LINES.findall(command):
        count = max(int(last or first) - int(first) + 1, 1)
        hunks.append(Hunk(int(first), count, count))
    return tuple(hunks)


def _is_scratch(path: str) -> bool:
    """A project may itself be in a folder of /tmp."""
    return path.startswith(("/tmp/", "/dev/")) and path.count("/") == 2
