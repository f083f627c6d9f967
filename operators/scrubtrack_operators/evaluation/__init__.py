"""Scores of a result against truth or against its own detections."""
