"""For the authors of plugins: checking a graph against their manifests, and starting a manifest."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from signals.base.fastjson import as_dict, as_text, loads
from signals.base.files import list_folder, read_bytes, read_object, write_atomic
from signals.base.refusal import Refusal
from signals.companions.ecosystem import (
    GRAPH_PATH,
    MANIFEST,
    OWN_MANIFEST_PATH,
    OWN_NAME,
    PROGRAMS,
    RANKS,
    companions,
    is_plugin_name,
)

RELATIONSHIPS = ("enhances", "requires-for-feature")
Text = Annotated[str, Field(pattern=r"\S")]


class Feature(BaseModel):
    feature: Text
    requires: Text
    fallback: Text = "none"


class Manifest(BaseModel, strict=True):
    """Published manifests leave out any of these. An error asks for a field's description."""

    ecosystem: str = Field(default=OWN_NAME, pattern=f"^{OWN_NAME}$", description=f'"{OWN_NAME}"')
    interbase_min_version: str = Field(default="1.0.0", pattern=r"^\d+\.\d+\.\d+$", description='like "1.0.0"')
    ecosystem_only: bool = Field(default=False, description="true or false")
    standalone_features: list[Text] = Field(default=[], description="a list of texts")
    integrated_features: list[Feature] = Field(default=[], description='a list of {"feature": TEXT, "requires": TEXT}')
    companions: dict[str, Any] = Field(default={}, description="an object")


def check(graph_path: Path | None, plugins: Path | None) -> dict[str, Any]:
    """`edges`, a count, and `errors`. Without a graph or a folder, those that come with Interverse."""
    graph = _read(graph_path or Path(GRAPH_PATH))
    if not isinstance(graph.get("edges"), list):
        raise Refusal(f'{graph_path} is not a companion graph: it needs a list named "edges".')
    folders = _plugin_folders(plugins) if plugins else {}
    paths = {name: folder / MANIFEST for name, folder in folders.items() if os.path.lexists(folder / MANIFEST)}
    if not (graph_path or plugins):
        paths = {OWN_NAME: Path(OWN_MANIFEST_PATH)}
    known = {*as_dict(graph.get("plugins")), *(folders if plugins else read_object(GRAPH_PATH)["plugins"]), *PROGRAMS}
    errors, wanted = list[str](), list[tuple[str, str]]()
    for name, path in paths.items():
        try:
            errors += manifest_errors(name, manifest := _read(path))
            wanted += [(name, companion) for companion in companions(manifest, *RANKS) if companion != name]
        except Refusal as refusal:
            errors.append(f"{name}: {refusal}")
    return {"edges": len(graph["edges"]), "errors": [*errors, *graph_errors(graph["edges"], known, wanted)]}


def init_manifest(folder: Path, recommended: list[str], optional: list[str], features: list[str]) -> Path:
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the plugin's own folder.")
    path, others = folder / MANIFEST, [name for name in dict.fromkeys(optional) if name not in recommended]
    ranked = {"recommended": list(dict.fromkeys(recommended)), "optional": others}
    manifest = Manifest().model_dump() | {"standalone_features": features, "companions": ranked}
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


def _plugin_folders(plugins: Path) -> dict[str, Path]:
    """The plugins in a folder, or the folder itself if it is one."""
    if not plugins.is_dir():
        raise Refusal(f"{plugins} is not a folder. Name the folder that holds the plugins, one to a subfolder.")
    is_plugin = (plugins / MANIFEST).exists() or (plugins / MANIFEST).with_name("plugin.json").exists()
    folders = [plugins.resolve()] if is_plugin else [plugins / name for name in list_folder(str(plugins))]
    return {_plugin_name(folder): folder for folder in folders if folder.is_dir()}


def _plugin_name(folder: Path) -> str:
    return as_text(read_object(str((folder / MANIFEST).with_name("plugin.json"))).get("name")) or folder.name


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


def manifest_errors(plugin: str, manifest: dict[str, Any]) -> Iterator[str]:
    try:
        Manifest.model_validate(manifest)
    except ValidationError as error:
        for key in dict.fromkeys(str(fault["loc"][0]) for fault in error.errors()):
            yield f'{plugin}: "{key}" must be {Manifest.model_fields[key].description}'
    for rank, names in as_dict(manifest.get("companions")).items():
        if rank not in RANKS:
            yield f'{plugin}: "companions" takes "recommended" and "optional", not "{rank}"'
        elif not (isinstance(names, list) and all(map(is_plugin_name, names))):
            yield f'{plugin}: "companions.{rank}" must be a list of plugin names'
    if plugin in companions(manifest, *RANKS):
        yield f"{plugin}: it names itself as a companion"


def graph_errors(edges: list[Any], known: set[str], wanted: list[tuple[str, str]]) -> Iterator[str]:
    """`wanted` are the edges that manifests call for."""
    pairs = set()
    for number, edge in enumerate(map(as_dict, edges), 1):
        pair = plugin, companion = as_text(edge.get("from")), as_text(edge.get("to"))
        if not all(map(is_plugin_name, pair)):
            yield f'edge {number}: "from" and "to" must be plugin names'
            continue
        label = f"edge {plugin} -> {companion}"
        yield from (f"{label}: unknown plugin {name}" for name in dict.fromkeys(pair) if name not in known)
        if plugin == companion:
            yield f"{label}: a plugin cannot be its own companion"
        if pair in pairs:
            yield f"{label}: it is listed twice"
        if edge.get("relationship") not in RELATIONSHIPS:
            yield f'{label}: "relationship" must be {" or ".join(RELATIONSHIPS)}'
        if not as_text(edge.get("benefit")).strip():
            yield f'{label}: "benefit" must say what is gained'
        pairs.add(pair)
    for plugin, companion in wanted:
        if (plugin, companion) not in pairs:
            yield f"{plugin}: its companion {companion} has no edge {plugin} -> {companion} in the graph"
