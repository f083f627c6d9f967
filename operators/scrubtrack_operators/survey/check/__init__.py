"""A given calibration compared with what the people show, and corrected where they differ."""
