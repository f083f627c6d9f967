"""Poses, lenses and clocks from the people in view, starting from a calibration or from nothing."""
