"""The same as in pyproject.toml, which an installed package does not have."""

VERSION = "0.3.0"
