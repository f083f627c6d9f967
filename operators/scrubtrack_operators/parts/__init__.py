"""The public names for using a parts model from Python."""
