"""Empties the outbox, each destination by itself."""
