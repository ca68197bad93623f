"""Routing overrides, and the canaries that watch them."""
