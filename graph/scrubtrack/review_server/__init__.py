"""The server behind `scrubtrack review`."""
