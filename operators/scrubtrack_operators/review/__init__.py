"""A reviewer's edits: what they are, and what each does to the files that users can also type."""
