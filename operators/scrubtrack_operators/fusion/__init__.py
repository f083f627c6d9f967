"""From people in 2D, seen by several cameras, to people in 3D."""
