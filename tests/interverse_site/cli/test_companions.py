import io
import json

import pytest
from django.core.management import CommandError, call_command

from signals.base.refusal import Refusal
from signals.companions.authoring import check
from signals.companions.greeting import session_greeting
from tests.support.paths import FIXTURES, shared
from tests.support.plugins import cache_plugin, write_json

PLANNED = FIXTURES / "companions/planned"
EDGE = {"from": "a", "to": "b", "relationship": "enhances", "benefit": "more"}


def companions(*arguments):
    output = io.StringIO()
    call_command("companions", *map(str, arguments), stdout=output)
    return output.getvalue()


@pytest.fixture
def errors(tmp_path):
    def run(edges, manifest=None):
        write_json(tmp_path / "plugins/a/.claude-plugin/integration.json", {} if manifest is None else manifest)
        write_json(tmp_path / "plugins/b-main/.claude-plugin/plugin.json", {"name": "b"})
        return check(write_json(tmp_path / "graph.json", {"edges": edges}), tmp_path / "plugins")["errors"]

    return run


def test_the_planned_graph_has_twelve_edges_and_three_errors(sandbox):
    files = ["--graph", PLANNED / "companion-graph.json", "--plugins", PLANNED / "plugins"]
    done = sandbox.run("companions", "check", *files, "--json", check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["edges"], len(report["errors"])) == (1, 12, 3)
    pairs = ["intersynth -> interphase", "intertest -> intercheck", "tool-time -> interstat"]
    assert all(pair in error for pair, error in zip(pairs, report["errors"], strict=True))


def test_the_shipped_graph_passes_alone_and_covers_the_planned_plugins():
    assert companions("check").endswith(" 0 errors.\n")
    assert check(None, PLANNED / "plugins")["errors"] == []


def test_the_shipped_graph_covers_the_published_manifests():
    assert check(None, shared("data", "companions", "real", "plugins"))["errors"] == []


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ([EDGE | {"to": "c"}], "unknown plugin c"),
        ([EDGE | {"to": "a"}], "its own companion"),
        ([EDGE, EDGE], "listed twice"),
        ([EDGE | {"relationship": ["likes"]}], '"relationship"'),
        ([EDGE | {"benefit": " "}], '"benefit"'),
        ([EDGE, 7], "edge 2"),
    ],
)
def test_each_fault_of_a_graph_is_named(errors, edges, expected):
    (error,) = errors(edges)
    assert expected in error


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ([], "JSON object"),
        ({"ecosystem": "other"}, '"ecosystem"'),
        ({"interbase_min_version": 1}, '"interbase_min_version"'),
        ({"ecosystem_only": "no"}, '"ecosystem_only"'),
        ({"standalone_features": "all"}, '"standalone_features"'),
        ({"integrated_features": [{"feature": "x"}]}, '"integrated_features"'),
        ({"companions": ["b"]}, '"companions"'),
        ({"companions": {"recomended": ["b"]}}, "recomended"),
        ({"companions": {"optional": "b"}}, '"companions.optional"'),
        ({"companions": {"optional": ["a"]}}, "names itself"),
        ({"companions": {"optional": ["c"], "recommended": ["c"]}}, "no edge a -> c"),
    ],
)
def test_each_fault_of_a_manifest_is_named(errors, manifest, expected):
    (error,) = errors([EDGE], manifest)
    assert expected in error


@pytest.mark.parametrize(("content", "cause"), [(None, "Cannot read"), ("{", "not valid JSON"), ("{}", '"edges"')])
def test_a_file_that_is_no_graph_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "graph.json").write_text(content)
    with pytest.raises(Refusal, match=cause):
        check(tmp_path / "graph.json", None)


def test_init_writes_a_manifest_that_passes_and_never_overwrites_one(tmp_path):
    folder = tmp_path / "intermem"
    folder.mkdir()
    with pytest.raises(CommandError, match="plugin names"):
        companions("init", folder, "--recommended", "a b")
    companions("init", folder, "--recommended", "interwatch", "--optional", "intercheck", "--feature", "Remembers")
    manifest = json.loads((folder / ".claude-plugin/integration.json").read_text())
    assert manifest["companions"] == {"recommended": ["interwatch"], "optional": ["intercheck"]}
    assert check(None, folder)["errors"] == []
    with pytest.raises(CommandError, match="exists already"):
        companions("init", folder)


def test_list_says_what_is_there_what_is_missing_and_why_it_would_help(user_home):
    cache_plugin(user_home, "interflux", ["interwatch", "novel"])
    nodes = {node["name"]: node for node in json.loads(companions("list", "--json"))["nodes"]}
    statuses = [nodes[name]["status"] for name in ("interflux", "interspect", "interwatch", "novel")]
    assert statuses == ["installed", "provided", "missing", "missing"]
    assert nodes["interwatch"]["wanted_by"] == ["interflux"]
    assert "recommended for interflux: a document that has gone stale" in companions("list")
    assert "internext" not in companions("list") and "internext" in companions("list", "--all")


@pytest.mark.parametrize("which", ["InterWatch", "--all"])
def test_dismiss_stops_a_tip_until_it_is_undone(user_home, which):
    cache_plugin(user_home, "interflux", ["interwatch"])
    assert len(session_greeting("first", 0)) == 2
    companions("dismiss", which)
    assert len(session_greeting("second", 0)) == 1
    state = json.loads((user_home / ".config/interverse/nudge-state.json").read_text())
    assert state["unknown:interwatch"]["dismissed"] and state["interflux:interwatch"]["dismissed"]
    companions("dismiss", which, "--undo")
    assert len(session_greeting("third", 0)) == 2


@pytest.mark.parametrize(("arguments", "cause"), [([], "--all"), (["interwtach"], "No companion is named")])
def test_dismiss_refuses_a_missing_or_unknown_name(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        companions("dismiss", *arguments)
