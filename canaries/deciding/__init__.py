"""Proposals, people's decisions, and what forbids one."""
