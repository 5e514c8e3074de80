"""Legged policies that other projects trained: from their files to a contract and an artifact."""
