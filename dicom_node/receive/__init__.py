"""Accepts objects, makes them durable and acknowledges them. Never decodes pixels."""
