import pytest

from hooks.team import endpoint
from hooks.team.endpoint import Throttle
from tests.hooks.team.quick import QuietLaptop, ServerInThisProcess
from tests.support.sandbox import Sandbox
from tests.support.server import Server

ORIGIN = "https://git.example.invalid/acme/shop.git"  # never contacted
SHOP = "git.example.invalid/acme/shop"


@pytest.fixture
def server(transactional_db, monkeypatch):
    monkeypatch.setattr(endpoint, "throttle", Throttle())
    with ServerInThisProcess() as running:
        yield running


@pytest.fixture
def real_server(sandbox):
    """`serve`, in a process of its own."""
    with Server(sandbox) as running:
        yield running


@pytest.fixture
def new_laptop(tmp_path):
    """Makes a machine with its own home and its own clone of the shop."""
    made = []

    def make(name):
        made.append(Sandbox(tmp_path / name, ORIGIN))
        return made[-1]

    yield make
    for laptop in made:
        laptop.wait_for_worker()


@pytest.fixture
def north(tmp_path):
    laptop = QuietLaptop(tmp_path / "north", ORIGIN)
    yield laptop
    Sandbox.wait_for_worker(laptop)


def enrol(laptop, server, token, *options):
    agreed = [] if "--project" in options or hasattr(laptop, "release") else ["--yes"]
    return laptop.run("install", "--server", server.url, *options, *agreed, env={"INTERVERSE_TOKEN": token})


def settings_for(server, token):
    return {"INTERVERSE_SERVER": server.url, "INTERVERSE_TOKEN": token}


def count(server, rows):
    return server.rows(f"SELECT count(*) FROM {rows}")[0][0]


def files_in(laptop, folder):
    return sorted((laptop.home / folder).glob("[!.]*"))


def has_database(laptop):
    return (laptop.home / "interverse.db").exists()
