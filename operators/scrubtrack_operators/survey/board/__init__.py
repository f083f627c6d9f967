"""Lenses and poses from a printed board that is shown to the cameras."""
