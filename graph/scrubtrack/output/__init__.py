"""OUT: where results lie, who may replace them, and what is remembered between runs."""
