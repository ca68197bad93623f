import os

import pytest

# `run_client` skips too, but only after the test has built its history.
needs_client = pytest.mark.skipif(
    not os.environ.get("INTERVERSE_TEST_CLIENT"),
    reason="needs INTERVERSE_TEST_CLIENT, the path of a scratch install of Claude Code",
)
