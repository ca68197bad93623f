"""Signals of running sessions: interband files, context pressure and the token budget."""
