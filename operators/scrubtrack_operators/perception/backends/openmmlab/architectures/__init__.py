"""The kinds of detector and pose model: one file each, and one line in `table`."""
