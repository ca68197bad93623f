"""A GitHub on loopback for the real `gh`. It pages, limits and fails as GitHub's docs say."""

import json
import shutil
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from graphql import InlineFragmentNode, parse, value_from_ast_untyped

HOST = "github.localhost"  # the one host that gh asks without TLS
ORIGIN = f"https://{HOST}/acme/shop.git"
TOKEN = "made-up-token"
NEWER_FIELDS = ("resolutionReason", "copilotCodeReviewSeverity")
RATE_LIMITED = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}]}
TIMED_OUT = {"data": None, "errors": [{"message": "Something went wrong while executing your query."}]}


def when(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def post(login, body="", kind="Bot", **fields):
    return {"author": {"__typename": kind, "login": login}, "body": body, **fields}


def person(body):
    return post("dana", body, "User")


def thread(*comments, path="cart.py", line=10, **fields):
    return {"path": path, "line": line, "originalLine": line, "comments": list(comments), **fields}


def pull(number, at, *threads, reviews=(), comments=(), reactions=(), **fields):
    """Everything gets an id. A bot's threads are one review, unless they name theirs."""
    node = {"id": f"PR_{number}", "number": number, "state": "MERGED", "headRefName": f"change-{number}"}
    node |= {"createdAt": when(at - 3600), "updatedAt": when(at), "author": {"__typename": "User", "login": "dana"}}

    def named(items, prefix):
        defaults = {"createdAt": when(at - 1800), "url": f"https://{HOST}/acme/shop/pull/{number}#{prefix}"}
        return [defaults | {"id": f"{prefix}_{number}_{index}"} | item for index, item in enumerate(items)]

    threads = named(threads, "T")
    for index, one in enumerate(threads):
        review = {"pullRequestReview": {"id": f"R_{number}_{one['comments'][0]['author']['login']}"}}
        one["comments"] = named([review | comment for comment in one["comments"]], f"C{index}")
    lists = {"reviews": named([{"state": "COMMENTED"} | review for review in reviews], "R")}
    lists |= {"comments": named(comments, "I"), "reactions": named(reactions, "U"), "reviewThreads": threads}
    return node | lists | fields


class GitHub:
    def __init__(self):
        self.nodes, self.pulls, self.queries = {}, {}, []
        self.lacks = ()  # fields that its schema does not have
        self.intercept = lambda query: None  # may give (status, headers, body) in place of the answer

    def add(self, *pulls):
        for one in pulls:
            self.pulls[one["id"]] = one
            self.nodes |= {node["id"]: node for node in (one, *one["reviewThreads"])}

    def answer(self, query, variables):
        self.queries.append(query)
        if refusal := self.intercept(query):
            return refusal
        if unknown := [field for field in self.lacks if field in query]:
            return 200, {}, {"errors": [{"message": f"Field '{unknown[0]}' doesn't exist on type 'Node'"}]}
        if variables.get("name", "shop") != "shop":
            error = {"type": "NOT_FOUND", "message": "Could not resolve to a Repository with that name."}
            return 200, {}, {"data": {"repository": None}, "errors": [error]}
        return 200, {}, {"data": self._select({}, parse(query).definitions[0].selection_set, variables)}

    def _select(self, node, selections, variables):
        if isinstance(node, list):
            return [self._select(item, selections, variables) for item in node]
        if node is None or selections is None:
            return node
        answer = {}
        for field in selections.selections:
            if isinstance(field, InlineFragmentNode):
                answer |= self._select(node, field.selection_set, variables)
                continue
            arguments = {a.name.value: value_from_ast_untyped(a.value, variables) for a in field.arguments or ()}
            value = self._resolve(node, field.name.value, arguments)
            answer[(field.alias or field.name).value] = self._select(value, field.selection_set, variables)
        return answer

    def _resolve(self, node, name, arguments):
        if name == "repository":
            return {"pullRequests": sorted(self.pulls.values(), key=lambda one: one["updatedAt"], reverse=True)}
        if "id" in arguments:
            return self.nodes.get(arguments["id"])
        if "ids" in arguments:
            return [self.nodes.get(one) for one in arguments["ids"]]
        if "first" not in arguments:
            return node.get(name)
        assert 1 <= arguments["first"] <= 100
        start = int(arguments.get("after") or 0)
        end = start + arguments["first"]
        page = {"hasNextPage": end < len(node[name]), "endCursor": str(end)}
        return {"nodes": node[name][start:end], "pageInfo": page}


@contextmanager
def serving(github):
    """Gives the environment in which `gh` asks it."""
    if not shutil.which("gh"):
        pytest.skip("needs GitHub's gh")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, headers, body = 401, {}, {"message": "Bad credentials"}
            if self.headers["Authorization"] == f"token {TOKEN}":
                status, headers, body = github.answer(request["query"], request.get("variables") or {})
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {"GH_HOST": HOST, "GH_TOKEN": TOKEN, "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        finally:
            server.shutdown()
