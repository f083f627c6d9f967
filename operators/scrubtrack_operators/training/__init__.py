"""Training the detector and the pose model on labelled pictures."""
