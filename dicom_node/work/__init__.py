"""Runs due jobs in worker processes."""
