"""Stores a revert that was made while the ledger was away."""

from canaries.deciding.decisions import store_revert

__all__ = ["store_revert"]
