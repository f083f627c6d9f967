"""The files in which other tools store one camera's keypoints. `table` lists them."""
