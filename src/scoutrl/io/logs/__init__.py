"""Logged steps: from a table's rows to episodes with known ends."""
