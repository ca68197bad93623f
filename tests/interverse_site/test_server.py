import re
import time

import pytest

from tests.support.server import Server


@pytest.mark.slow
def test_under_systemd_the_first_password_is_in_a_private_file_and_not_in_the_journal(sandbox):
    sandbox.env["JOURNAL_STREAM"] = "8:1234"
    with Server(sandbox) as server:
        while not (named := re.search(r"password in (.+)\. Then", server.output.read_text())):
            assert server.process.poll() is None
            time.sleep(0.02)
        file = sandbox.home / "first-password"
        password = file.read_text().strip()
        assert named[1] == str(file) and file.stat().st_mode & 0o777 == 0o600
        assert password not in server.output.read_text()
        server.get("/admin/login/")
        assert server.submit("/admin/login/", username="admin", password=password).status == 302
