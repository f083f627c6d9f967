"""A regular package, since sleap-io installs a `tests` of its own that would otherwise hide it."""
