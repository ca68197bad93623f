"""Reads what bots wrote on a pull request. Nothing here needs Django or the network."""
