"""The data that operators pass to each other, and its tables."""
