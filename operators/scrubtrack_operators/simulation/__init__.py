"""A simulated cath lab with complete truth."""
