import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from interverse_site.importing.interspect import open_tables
from signals.base.refusal import Refusal
from tests.support.databases import embedded_only, query

pytestmark = embedded_only


def rows_in(path):
    with open_tables(str(path)) as tables:
        return len(list(tables.rows("evidence")))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("is_read_only", [False, True])
@pytest.mark.parametrize("in_wal", [False, True])
def test_every_row_is_read_and_the_folder_is_left_as_it_was(old, tmp_path, in_wal, is_read_only):
    old.evidence()
    if not in_wal:
        old.close()
    folder = shutil.copytree(old.path.parent, tmp_path / "left #1", ignore=shutil.ignore_patterns("*-shm"))
    before = contents(folder)
    for path in [*folder.iterdir(), folder] if is_read_only else ():
        path.chmod(0o555)
    with open_tables(str(folder / "interspect.db")) as tables:
        assert tables.count("evidence") == 1
        assert contents(folder) == before
    assert contents(folder) == before
    assert ("interspect.db-wal" in before) == in_wal


def test_the_wal_is_found_through_a_link(old, tmp_path):
    old.evidence()
    (tmp_path / "link.db").symlink_to(old.path)
    assert rows_in(tmp_path / "link.db") == 1


def test_a_database_in_use_is_read_at_the_end_of_a_transaction(old):
    def write_pairs():
        with closing(sqlite3.connect(old.path, timeout=60)) as database:
            database.executescript("PRAGMA wal_autocheckpoint=100; PRAGMA synchronous=OFF")
            for _ in range(200):
                with database:
                    database.executemany("INSERT INTO evidence (context) VALUES (?)", [["x" * 3000]] * 2)
                time.sleep(0.002)

    writer, counts = threading.Thread(target=write_pairs), []
    writer.start()
    while writer.is_alive():
        counts.append(rows_in(old.path))
    assert rows_in(old.path) == 400
    assert counts == sorted(counts)
    assert not any(count % 2 for count in counts)


def truncate(path, old):
    for _ in range(300):
        old.evidence()
    path.write_bytes(old.close().read_bytes()[:-10000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path, old: None, "does not exist"),
        (lambda path, old: path.mkdir(), "is a folder"),
        (lambda path, old: os.mkfifo(path), "is not a file"),
        (lambda path, old: path.touch(), "is empty"),
        (lambda path, old: path.write_text("evidence\n" * 99), "is not a SQLite database"),
        (lambda path, old: path.write_bytes(b"SQLite format 3\0" + b"?" * 5000), "is damaged"),
        (truncate, "is damaged or cut short"),
        (lambda path, old: query(path, "CREATE TABLE songs (title)"), "has no evidence table"),
        (lambda path, old: query(path, "CREATE TABLE evidence (ts, source, event)"), "lacks context, session_id"),
    ],
)
def test_any_other_file_is_refused_with_the_cause(tmp_path, old, make, cause):
    make(tmp_path / "given", old)
    with pytest.raises(Refusal, match=cause):
        rows_in(tmp_path / "given")


def test_the_command_refuses_before_it_creates_anything_and_knows_our_own_database(sandbox):
    refused = sandbox.run("import_interspect", "cart.py", check=False)
    assert (refused.returncode, refused.stderr) == (1, "CommandError: cart.py is not a SQLite database.\n")
    assert not sandbox.home.exists()
    sandbox.run("status")
    assert "Interverse itself" in sandbox.run("import_interspect", sandbox.home / "interverse.db", check=False).stderr
