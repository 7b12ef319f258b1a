"""Parsers for what archives send and store."""
