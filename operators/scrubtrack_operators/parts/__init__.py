"""Pictorial structures on colour and depth (Kadkhodamohammadi et al., MICCAI 2015)."""
