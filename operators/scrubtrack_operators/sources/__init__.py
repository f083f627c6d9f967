"""Readers of what users bring: video, keypoints and calibrations."""
