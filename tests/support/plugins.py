"""Plugins as the client leaves them in its cache."""

import json


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n")
    return path


def cache_plugin(user_home, name, recommended=None, *, version="1.0.0", **manifest):
    folder = user_home / ".claude/plugins/cache/market" / name / version
    write_json(folder / ".claude-plugin/plugin.json", {"name": name})
    if recommended is not None:
        write_json(folder / ".claude-plugin/integration.json", {"companions": {"recommended": recommended}} | manifest)
    return folder
