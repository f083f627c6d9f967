"""From one camera's pictures to people in 2D: detect, track, estimate pose."""
