"""Loads a model and runs it: one interface, two back ends."""
