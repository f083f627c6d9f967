"""A result against the sheets that people keep while they watch its video."""
