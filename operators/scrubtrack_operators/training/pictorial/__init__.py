"""Training and validating a flexible mixture of parts."""
