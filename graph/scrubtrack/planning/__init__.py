"""What is left to do, and what may be replaced."""
