from tests.support.databases import query
from tests.support.server import Server


def test_health_needs_no_login_and_follows_the_database(sandbox):
    sandbox.env["INTERVERSE_URL"] = "https://reviews.example.invalid"
    database = sandbox.env.get("DATABASE_URL") or sandbox.home / "interverse.db"
    with Server(sandbox) as server:
        reply = server.get("/health")
        assert (reply.status, reply.json) == (200, {"status": "ok"})
        assert "no-store" in reply.headers["Cache-Control"]
        assert "Set-Cookie" not in reply.headers
        assert server.request("HEAD", "/health/").status == 200
        query(database, "ALTER TABLE projects RENAME TO away")
        reply = server.get("/health")
        assert (reply.status, reply.json) == (503, {"status": "the database cannot be read"})
        query(database, "ALTER TABLE away RENAME TO projects")
        assert server.get("/health").status == 200
