"""The console and its JSON API: parse, call, show."""
