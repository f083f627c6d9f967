"""Time: each camera's clips laid out in order, and the cameras on one clock."""
