"""For the authors of plugins: checking a graph against a folder of them, and starting a manifest."""

import json
import os
from pathlib import Path
from typing import Any

from signals.base.fastjson import as_dict, as_text, loads
from signals.base.files import list_folder, read_bytes, read_object, write_atomic
from signals.base.refusal import Refusal
from signals.companions.ecosystem import GRAPH_PATH, MANIFEST, OWN_MANIFEST_PATH
from signals.companions.plugins import OWN_NAME
from signals.companions.validation import graph_errors, manifest_errors


def check(graph_path: Path | None, plugins: Path | None) -> dict[str, Any]:
    """`edges`, a count, and `errors`. Without a graph or a folder, those that come with Interverse."""
    graph = _read_graph(graph_path or Path(GRAPH_PATH))
    folders = _plugin_folders(plugins) if plugins else {}
    paths = {name: folder / MANIFEST for name, folder in folders.items() if os.path.lexists(folder / MANIFEST)}
    manifests, errors = _read_manifests(paths if graph_path or plugins else {OWN_NAME: Path(OWN_MANIFEST_PATH)})
    known = {*as_dict(graph.get("plugins")), *(folders if plugins else read_object(GRAPH_PATH)["plugins"])}
    return {"edges": len(graph["edges"]), "errors": [*errors, *graph_errors(graph["edges"], known, manifests)]}


def init_manifest(folder: Path, recommended: list[str], optional: list[str], features: list[str]) -> Path:
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the plugin's own folder.")
    path, manifest = folder / MANIFEST, _new_manifest(recommended, optional, features)
    if os.path.lexists(path):
        raise Refusal(f"{path} exists already, and was left alone. Edit it, or delete it to start again.")
    if errors := list(manifest_errors(_plugin_name(folder.resolve()), manifest)):
        raise Refusal("; ".join(errors))
    try:
        path.parent.mkdir(exist_ok=True)
        write_atomic(str(path), json.dumps(manifest, indent=2).encode() + b"\n", mode=0o644)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}") from error
    return path


def _new_manifest(recommended: list[str], optional: list[str], features: list[str]) -> dict[str, Any]:
    return {
        "ecosystem": OWN_NAME,
        "interbase_min_version": "1.0.0",
        "ecosystem_only": False,
        "standalone_features": features,
        "integrated_features": [],
        "companions": {
            "recommended": list(dict.fromkeys(recommended)),
            "optional": [name for name in dict.fromkeys(optional) if name not in recommended],
        },
    }


def _plugin_folders(plugins: Path) -> dict[str, Path]:
    """The plugins in a folder, or the folder itself if it is one."""
    if not plugins.is_dir():
        raise Refusal(f"{plugins} is not a folder. Name the folder that holds the plugins, one to a subfolder.")
    is_plugin = (plugins / MANIFEST).exists() or (plugins / MANIFEST).with_name("plugin.json").exists()
    folders = [plugins.resolve()] if is_plugin else [plugins / name for name in list_folder(str(plugins))]
    return {_plugin_name(folder): folder for folder in folders if folder.is_dir()}


def _plugin_name(folder: Path) -> str:
    return as_text(read_object(str((folder / MANIFEST).with_name("plugin.json"))).get("name")) or folder.name


def _read_manifests(paths: dict[str, Path]) -> tuple[dict[str, dict[str, Any]], list[str]]:
    manifests, errors = {}, []
    for name, path in paths.items():
        try:
            manifests[name] = _read(path)
            errors += list(manifest_errors(name, manifests[name]))
        except Refusal as refusal:
            errors.append(f"{name}: {refusal}")
    return manifests, errors


def _read_graph(path: Path) -> dict[str, Any]:
    graph = _read(path)
    if not isinstance(graph.get("edges"), list):
        raise Refusal(f'{path} is not a companion graph: it needs a list named "edges".')
    return graph


def _read(path: Path) -> dict[str, Any]:
    try:
        value = loads(read_bytes(str(path)))
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror or error}") from error
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise Refusal(f"{path} must hold a JSON object")
    return value
