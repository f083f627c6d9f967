"""One module for each command: what it does, as typed functions that print nothing."""
