"""Routing overrides, and the canaries that watch them."""

import signals  # noqa: F401 -- it keeps released import paths working
